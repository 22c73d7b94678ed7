#include "sparse/kernels/entries.h"

#include "core/entry.h"

KEEL_INLINE void check_offsets(const keel__entries_args *a, const keel__shape *shape, int64_t row,
                               keel__part *part)
{
    if (keel__offset(a->offsets, row + 1) < keel__offset(a->offsets, row))
        keel__atomic_min(&a->found->bad_row, (uint32_t)row);
}
KEEL__KERNEL(check_offsets, KEEL__LIGHT)

KEEL_INLINE void take_entries(const keel__entries_args *a, const keel__shape *shape, int64_t k,
                              keel__part *part)
{
    const keel__entries *e = &a->e;
    int64_t col = keel__offset(a->columns, k);
    if (a->offsets.at) e->row[k] = (int32_t)keel__next_range_of(a->offsets, e->rows, k, part);
    if (a->columns.wide) e->col[k] = (int32_t)col;
    if (e->row[k] < 0 || e->row[k] >= e->rows || col < 0 || col >= e->cols)
        keel__atomic_min(&a->found->bad_entry, (uint32_t)k);
}
KEEL__KERNEL(take_entries, KEEL__LIGHT)

KEEL_INLINE void check_entry_order(const keel__entries_args *a, const keel__shape *shape, int64_t k,
                                   keel__part *part)
{
    const keel__entries *e = &a->e;
    if (k > 0 &&
        (e->row[k] == e->row[k - 1] ? e->col[k] <= e->col[k - 1] : e->row[k] < e->row[k - 1]))
        keel__atomic_min(&a->found->out_of_order, 0);
}
KEEL__KERNEL(check_entry_order, KEEL__LIGHT)

KEEL_INLINE void row_starts(const keel__entries_args *a, const keel__shape *shape, int64_t row,
                            keel__part *part)
{
    a->e.start[row] =
        (int32_t)keel__next_count_below(keel__narrow(a->e.row), a->e.count, row, part);
}
KEEL__KERNEL(row_starts, KEEL__MEDIUM)

KEEL_INLINE void mark_places(const keel__merge_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    int32_t here = a->merging.order[i], before = a->merging.order[i > 0 ? i - 1 : 0];
    a->is_first[i] = i == 0 || a->from.row[here] != a->from.row[before] ||
                     a->from.col[here] != a->from.col[before];
}
KEEL__KERNEL(mark_places, KEEL__LIGHT)

KEEL_INLINE int64_t first_of(const keel__merging *m, int64_t k)
{
    return k == m->stored ? m->given : m->first ? m->first[k] : k;
}

KEEL_INLINE void merge_places(const keel__merge_args *a, const keel__shape *shape, int64_t k,
                              keel__part *part)
{
    int32_t given = a->merging.order[first_of(&a->merging, k)];
    a->to.row[k] = a->from.row[given];
    a->to.col[k] = a->from.col[given];
}
KEEL__KERNEL(merge_places, KEEL__LIGHT)

KEEL_INLINE void merge_values(const keel__merge_args *a, const keel__shape *shape, int64_t k,
                              keel__part *part)
{
    const keel__merging *m = &a->merging;
    int64_t i = first_of(m, k);
    double sum = keel__real(a->given, m->order[i]);
    while (++i < first_of(m, k + 1)) sum += keel__real(a->given, m->order[i]);
    keel__set_real(a->stored, k, sum);
}
KEEL__KERNEL(merge_values, KEEL__LIGHT)

KEEL_INLINE void unmerge_values(const keel__merge_args *a, const keel__shape *shape, int64_t k,
                                keel__part *part)
{
    const keel__merging *m = &a->merging;
    int64_t i = first_of(m, k);
    keel__set_real(a->given, m->order[i], keel__real(a->stored, k));
    while (++i < first_of(m, k + 1)) keel__set_real(a->given, m->order[i], 0);
}
KEEL__KERNEL(unmerge_values, KEEL__LIGHT)

KEEL_INLINE void detect_joins(const keel__detect_args *a, const keel__shape *shape, int64_t k,
                              keel__part *part)
{
    const keel__entries *e = &a->e;
    int32_t row = e->row[k], col = e->col[k], start = e->start[row], end = e->start[row + 1];
    keel__atomic_min(&a->col_state[col], k > start && e->col[k - 1] == col - 1);
    if (col + 1 < e->cols && !(k + 1 < end && e->col[k + 1] == col + 1))
        keel__atomic_min(&a->col_state[col + 1], KEEL__APART);
    keel__atomic_min(&a->row_state[row], row > 0 && start - e->start[row - 1] == end - start &&
                                             e->col[k - (end - start)] == col);
}
KEEL__KERNEL(detect_joins, KEEL__LIGHT)

KEEL_INLINE void detect_corners(const keel__detect_args *a, const keel__shape *shape, int64_t k,
                                keel__part *part)
{
    a->is_corner[k] =
        a->row_state[a->e.row[k]] != KEEL__JOINED && a->col_state[a->e.col[k]] != KEEL__JOINED;
}
KEEL__KERNEL(detect_corners, KEEL__LIGHT)

KEEL_INLINE void detect_cells(const keel__detect_args *a, const keel__shape *shape, int64_t cell,
                              keel__part *part)
{
    a->cell_block[cell] = (int32_t)keel__count_below(keel__narrow(a->col_start), a->col_blocks,
                                                     a->e.col[a->corner[cell]]);
}
KEEL__KERNEL(detect_cells, KEEL__MEDIUM)

KEEL_INLINE void detect_rows(const keel__detect_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    a->first_cell[i] = (int32_t)keel__next_count_below(keel__narrow(a->corner), a->cells,
                                                       a->e.start[a->row_start[i]], part);
}
KEEL__KERNEL(detect_rows, KEEL__MEDIUM)
