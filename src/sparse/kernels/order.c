#include "sparse/kernels/order.h"

#include "core/entry.h"

KEEL_INLINE void scan_totals(const keel__scan_args *a, const keel__shape *shape, int64_t c,
                             keel__part *part)
{
    int64_t total = 0;
    for (int64_t i = c * a->chunk; i < keel__min(a->count, (c + 1) * a->chunk); i++)
        total += keel__offset(a->values, i);
    keel__set_offset(a->of_chunk, c, total);
}
KEEL__KERNEL(scan_totals, KEEL__MEDIUM)

KEEL_INLINE void scan_chunks(const keel__scan_args *a, const keel__shape *shape, int64_t c,
                             keel__part *part)
{
    int64_t before = a->of_chunk.at ? keel__offset(a->of_chunk, c) : 0;
    for (int64_t i = c * a->chunk; i < keel__min(a->count, (c + 1) * a->chunk); i++) {
        int64_t value = keel__offset(a->values, i);
        keel__set_offset(a->values, i, before);
        before += value;
    }
}
KEEL__KERNEL(scan_chunks, KEEL__MEDIUM)

KEEL_INLINE void select_chunks(const keel__select_args *a, const keel__shape *shape, int64_t c,
                               keel__part *part)
{
    int32_t next = a->list ? a->of_chunk[c] : 0;
    for (int64_t i = c * a->chunk; i < keel__min(a->count, (c + 1) * a->chunk); i++) {
        if ((a->key[i] == a->value) != a->equal) continue;
        if (a->list) a->list[next] = (int32_t)i;
        next++;
    }
    if (!a->list) a->of_chunk[c] = next;
}
KEEL__KERNEL(select_chunks, KEEL__MEDIUM)

/* Here an item is an element. */
KEEL_INLINE void sort_start(const keel__sort_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    int32_t element = a->order ? a->order[i] : (int32_t)i;
    a->next_order[i] = element;
    a->next_key[i] = a->key[element];
}
KEEL__KERNEL(sort_start, KEEL__LIGHT)

KEEL_INLINE int32_t *counter_of(const keel__sort_args *a, int32_t key, int64_t c)
{
    return &a->counter[(key >> a->shift & ((1 << a->bits) - 1)) * a->chunks + c];
}

KEEL_INLINE void sort_count(const keel__sort_args *a, const keel__shape *shape, int64_t c,
                            keel__part *part)
{
    for (int64_t i = c * a->chunk; i < keel__min(a->count, (c + 1) * a->chunk); i++)
        ++*counter_of(a, a->key[i], c);
}
KEEL__KERNEL(sort_count, 64)

KEEL_INLINE void sort_move(const keel__sort_args *a, const keel__shape *shape, int64_t c,
                           keel__part *part)
{
    for (int64_t i = c * a->chunk; i < keel__min(a->count, (c + 1) * a->chunk); i++) {
        int32_t to = (*counter_of(a, a->key[i], c))++;
        a->next_key[to] = a->key[i];
        a->next_order[to] = a->order[i];
    }
}
KEEL__KERNEL(sort_move, 64)
