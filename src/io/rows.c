/* Reads the rows of a table. Each block of text is cut at line ends, and threads try the pieces as
 * if each began with a row. Those up to the first failure were right. The rest of the block goes
 * through the same code on one thread, which so gives every error its true line. */
#include "io/reader.h"
#include "io/table.h"

enum { MOST_PIECES = 80, FEWEST_ROWS = KEEL__PIECE_BYTES / 64 + 1 /* that repay a trial */ };

/* *found is false if the text ends before the row. */
static KEEL_FORCE_INLINE keel_status read_row(keel_reader *r, const keel_table *t, double *row,
                                              bool *found)
{
    int next;
    KEEL_PASS(t->by_lines ? keel__reader_skip_comments(r, '%', &next)
                          : keel__reader_peek(r, true, &next));
    *found = next != KEEL__END;
    if (!*found) return KEEL_OK;
    for (int k = 0; k < t->width; k++) {
        const keel_field *f = &t->fields[k];
        int64_t index;
        if (k > 0)
            KEEL_PASS(t->by_lines ? keel__reader_within_line(r, f->what)
                                  : keel__reader_peek(r, true, &next));
        KEEL_PASS(f->values ? keel__reader_real(r, f->what, &row[k])
                            : keel__reader_integer(r, f->what, f->least, f->most, &index));
        if (!f->values) row[k] = (double)index;
    }
    if (t->by_lines) KEEL_PASS(keel__reader_end_line(r));
    return t->check ? t->check(t->context, r, row) : KEEL_OK;
}

static void store_rows(const keel_table *t, const double *rows, int64_t first, int64_t count)
{
    for (int k = 0; k < t->width; k++) {
        const keel_field f = t->fields[k];
        for (int64_t i = 0; f.values && i < count; i++)
            f.values[keel__field_at(&f, first + i)] = rows[i * t->width + k];
        for (int64_t i = 0; f.indices && i < count; i++)
            f.indices[keel__field_at(&f, first + i)] =
                (int32_t)(rows[i * t->width + k] - (double)f.least);
    }
}

typedef struct piece {
    keel_reader cursor;
    double *rows;
    int64_t count; /* -1 if it failed */
    int64_t first;
} piece;

typedef struct trial {
    const keel_table *table;
    keel__text *text;

    int ahead_tasks;
    piece pieces[MOST_PIECES];
} trial;

/* The first tasks read the next block meanwhile. */
static void try_piece(void *context, int task)
{
    trial *t = context;
    if (task < t->ahead_tasks) {
        keel__text_run_ahead(t->text, task);
        return;
    }
    piece p = t->pieces[task - t->ahead_tasks];
    for (bool found = true; found && p.count >= 0;) {
        double *row = p.rows + p.count * t->table->width;
        p.count = read_row(&p.cursor, t->table, row, &found) == KEEL_OK ? p.count + found : -1;
    }
    t->pieces[task - t->ahead_tasks] = p;
}

static void store_piece(void *context, int i)
{
    const trial *t = context;
    store_rows(t->table, t->pieces[i].rows, t->pieces[i].first, t->pieces[i].count);
}

static int cut_into_pieces(const keel_reader *r, trial *t)
{
    int count = 0;
    const char *last = r->end;
    while (last > r->at && !keel__is_line_end(last[-1])) last--;
    for (const char *at = r->at, *end; at < last; at = end, count++) {
        end = at + keel__min(KEEL__PIECE_BYTES, last - at);
        while (!keel__is_line_end(end[-1])) end++;
        t->pieces[count] = (piece){{at, end, .line = 1, .last_block = true},
                                   t->text->scratch + (at - r->at) / 2 + 2L * count};
    }
    return count;
}

/* Takes as many pieces of the block as it can, and adds their rows to *got. */
static keel_status try_block(keel_reader *r, trial *t, int64_t wanted, int64_t *got)
{
    int count = cut_into_pieces(r, t), taken = 0;
    if (count < 2) return KEEL_OK;
    t->ahead_tasks = keel__text_ahead_tasks(t->text);
    KEEL_PASS(keel__for_each_piece(t->ahead_tasks + count, try_piece, t));
    keel__text_read_ahead(t->text);
    for (piece *p = t->pieces; taken < count && p->count >= 0 && p->count <= wanted - *got;
         p++, taken++) {
        if (p->cursor.word_line) r->word_line = r->line + p->cursor.word_line - 1;
        r->line += p->cursor.line - 1;
        r->at = p->cursor.end;
        p->first = *got;
        *got += p->count;
    }
    return keel__for_each_piece(taken, store_piece, t);
}

static keel_status read_rows(keel_reader *r, trial *t, int64_t done, int64_t count)
{
    const keel_table *table = t->table;
    for (int64_t got = 0; got < count;) {
        int64_t block = r->text->taken_bytes;
        if (count - got >= FEWEST_ROWS) KEEL_PASS(try_block(r, t, count, &got));
        for (bool found; got < count && block == r->text->taken_bytes; got++) {
            double row[KEEL_MAX_FIELDS];
            KEEL_PASS(read_row(r, table, row, &found));
            if (!found)
                return keel_reader_fail(r,
                                        "the file is cut off after %" PRId64 " of %" PRId64 " %s",
                                        done + got, table->rows, table->what);
            store_rows(table, row, got, 1);
        }
    }
    return KEEL_OK;
}

keel_status keel_reader_rows(keel_reader *reader, const keel_table *table, int64_t done,
                             int64_t count)
{
    KEEL__NOT_NULL(reader);
    KEEL_PASS(keel__table_check(table, count));
    keel__text *text = reader->text;
    int64_t numbers = (text->block_bytes + KEEL__LONGEST_WORD) / 2 + 2L * MOST_PIECES;
    if (count >= FEWEST_ROWS && !text->scratch &&
        !(text->scratch = malloc((size_t)numbers * sizeof *text->scratch)))
        return keel__out_of_host_memory(__func__);
    trial t;
    t.table = table, t.text = text;
    return read_rows(reader, &t, done, count);
}
