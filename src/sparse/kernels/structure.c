#include "sparse/kernels/structure.h"

#include "core/entry.h"

enum { NEIGHBOURS = 8 }; /* cells of a row block that are compared pair by pair */

KEEL_INLINE void note(bool found, uint32_t *first, int64_t i)
{
    if (found) keel__atomic_min(first, (uint32_t)i);
}

KEEL_INLINE void check_rows(const keel__structure_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    const keel__structure *s = &a->s;
    int64_t expected = i > 0 ? (int64_t)s->rows[i - 1].position + s->rows[i - 1].size : 0;
    note(s->rows[i].size < 0 || s->rows[i].position != expected ||
             expected + s->rows[i].size > 0x7fffffff || s->first_cell[i + 1] < s->first_cell[i],
         &a->found->bad_row, i);
    s->e_cell[i] = KEEL__NONE;
}
KEEL__KERNEL(check_rows, KEEL__LIGHT)

KEEL_INLINE int64_t cell_size(const keel__structure *s, int64_t cell)
{
    return s->rows[s->row_of[cell]].size * keel__block_of_cell(s, cell).width;
}

KEEL_INLINE void check_cells(const keel__structure_args *a, const keel__shape *shape, int64_t cell,
                             keel__part *part)
{
    const keel__structure *s = &a->s;
    int64_t row = keel__next_range_of(keel__narrow(s->first_cell), s->row_blocks, cell, part);
    s->row_of[cell] = (int32_t)row;
    if (s->block[cell] < 0 || s->block[cell] >= s->side[KEEL__E].blocks + s->side[KEEL__F].blocks) {
        note(true, &a->found->bad_block, cell);
        return;
    }
    s->strip[cell] = keel__block_of_cell(s, cell).width;
    note(keel__cell_in_e(s, cell), &s->e_cell[row], cell);
    if (a->positions_given)
        note(s->position[cell] < 0 || s->position[cell] > s->value_count - cell_size(s, cell),
             &a->found->bad_position, cell);
}
KEEL__KERNEL(check_cells, KEEL__LIGHT)

KEEL_INLINE void count_entries(const keel__structure_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    const keel__structure *s = &a->s;
    int32_t first = s->first_cell[i], end = s->first_cell[i + 1];
    /* Only repeated blocks, which are refused later, make a row wider than this. */
    s->entry[i] = s->rows[i].size * keel__min(s->strip[end] - s->strip[first], 0x7fffffff);
    note(s->rows[i].size > 1 && end - first > 1, &a->found->not_crs, i);
}
KEEL__KERNEL(count_entries, KEEL__LIGHT)

/* The last cell of a side before this one, or -1. */
KEEL_INLINE int64_t cell_before(const keel__structure *s, int64_t cell, bool in_e)
{
    if (in_e && s->side[KEEL__E].blocks == 0) return -1;
    do cell--;
    while (cell >= 0 && keel__cell_in_e(s, cell) != in_e);
    return cell;
}

KEEL_INLINE void check_neighbours(const keel__structure_args *a, const keel__shape *shape,
                                  int64_t cell, keel__part *part)
{
    const keel__structure *s = &a->s;
    int64_t row = s->row_of[cell], first = s->first_cell[row];
    bool in_e = keel__cell_in_e(s, cell);
    note(in_e && s->e_cell[row] != cell, &a->found->second_in_e, cell);
    for (int64_t other = keel__max(first, cell - NEIGHBOURS); other < cell; other++)
        note(s->block[other] == s->block[cell], &a->found->repeated_block, cell);
    note(cell > first && s->block[cell] < s->block[cell - 1] &&
             s->first_cell[row + 1] - first > NEIGHBOURS,
         &a->found->long_and_unsorted, cell);

    int64_t in_sequence =
        s->entry[row] + s->rows[row].size * keel__min(s->strip[cell] - s->strip[first], 0x7fffffff);
    if (!a->positions_given) {
        s->position[cell] = in_sequence;
        return;
    }
    note(s->position[cell] != in_sequence, &a->found->not_sequential, cell);
    /* The other common order is all of E, and then all of F. */
    int64_t before = cell_before(s, cell, in_e);
    if (before < 0 && !in_e) before = cell_before(s, s->cells, true);
    note(before >= 0 && s->position[cell] < s->position[before] + cell_size(s, before),
         &a->found->not_rising, cell);
}
KEEL__KERNEL(check_neighbours, KEEL__LIGHT)

KEEL_INLINE void check_sorted_blocks(const keel__structure_args *a, const keel__shape *shape,
                                     int64_t i, keel__part *part)
{
    int32_t cell = a->order[i], before = a->order[i > 0 ? i - 1 : 0];
    note(i > 0 && a->s.block[cell] == a->s.block[before] &&
             a->s.row_of[cell] == a->s.row_of[before],
         &a->found->repeated_block, cell);
}
KEEL__KERNEL(check_sorted_blocks, KEEL__LIGHT)

/* Cells without entries go last, where they hide no overlap. */
KEEL_INLINE int64_t position_key(const keel__structure *s, int64_t cell)
{
    return cell_size(s, cell) > 0 ? s->position[cell] : s->value_count;
}

KEEL_INLINE void position_keys(const keel__structure_args *a, const keel__shape *shape,
                               int64_t cell, keel__part *part)
{
    int64_t key = position_key(&a->s, cell);
    a->low[cell] = (int32_t)(key & ((1 << KEEL__LOW_KEY_BITS) - 1));
    a->high[cell] = (int32_t)(key >> KEEL__LOW_KEY_BITS);
}
KEEL__KERNEL(position_keys, KEEL__LIGHT)

KEEL_INLINE void check_sorted_positions(const keel__structure_args *a, const keel__shape *shape,
                                        int64_t i, keel__part *part)
{
    int32_t cell = a->order[i], before = a->order[i > 0 ? i - 1 : 0];
    note(i > 0 &&
             position_key(&a->s, cell) < position_key(&a->s, before) + cell_size(&a->s, before),
         &a->found->overlapping, cell);
}
KEEL__KERNEL(check_sorted_positions, KEEL__LIGHT)

KEEL_INLINE void number_columns(const keel__side *side, const keel__shape *shape, int64_t column,
                                keel__part *part)
{
    side->block_of[column] =
        (int32_t)keel__next_range_of(keel__narrow(side->start), side->blocks, column, part);
}
KEEL__KERNEL(number_columns, KEEL__LIGHT)
