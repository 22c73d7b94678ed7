#include "io/table.h"

#include "cpu/cpu.h"
#include "runtime/runtime.h"

keel_status keel__table_check(const keel_table *table, int64_t count)
{
    KEEL__REQUIRE(table && table->what, "the table or its name is NULL");
    KEEL__REQUIRE(count >= 0 && table->width >= 1 && table->width <= KEEL_MAX_FIELDS,
                  "%" PRId64 " rows of %d fields; a row has 1 to %d", count, table->width,
                  KEEL_MAX_FIELDS);
    for (const keel_field *f = table->fields; f < table->fields + table->width; f++) {
        KEEL__REQUIRE(f->what && (count == 0 || !f->values != !f->indices),
                      "a field of the %s needs a name, and either values or indices", table->what);
        KEEL__REQUIRE(f->least >= INT32_MIN && f->least <= INT32_MAX &&
                          f->most <= f->least + INT32_MAX,
                      "%s has a range that 32 bits cannot hold", f->what);
    }
    return KEEL_OK;
}

typedef struct pieces {
    atomic_int next;
    int count;
    void (*work)(void *context, int i);
    void *context;
} pieces;

static void take_pieces(void *context, int, int64_t, int64_t)
{
    pieces *p = context;
    for (int i; (i = p->next++) < p->count;) p->work(p->context, i);
}

keel_status keel__for_each_piece(int count, void (*work)(void *context, int i), void *context)
{
    keel_stream *cpu;
    KEEL_PASS(keel_stream_default(KEEL_CPU, &cpu));
    keel__cpu_share(&cpu->queue, count, 1, take_pieces, &(pieces){0, count, work, context});
    return KEEL_OK;
}
