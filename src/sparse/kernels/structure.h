/* A keel_structure on the device, and the kernels that check it. */
#ifndef KEEL_SPARSE_KERNELS_STRUCTURE_H
#define KEEL_SPARSE_KERNELS_STRUCTURE_H

#include "sparse/kernels/side.h"

#define KEEL__NONE 0xffffffffu

typedef struct keel__row_block {
    int32_t size, position;
} keel__row_block;

typedef struct keel__structure {
    int64_t row_blocks, cells, value_count;
    keel__side side[KEEL__SIDES];
    keel__row_block *rows;
    int32_t *first_cell, *block;
    int64_t *position;
    bool by_rows; /* a cell's rows lie a whole row apart among the values */

    int32_t *row_of;  /* each cell */
    uint32_t *e_cell; /* of each row block, or KEEL__NONE */
    int64_t *strip;   /* the width of all the cells before each, and of all */
    int64_t *entry;   /* the entries of all the row blocks before each, and of all */
} keel__structure;

KEEL_INLINE bool keel__cell_in_e(const keel__structure *s, int64_t cell)
{
    return s->block[cell] < s->side[KEEL__E].blocks;
}

/* Numbered within the cell's side. */
KEEL_INLINE keel__column_block keel__block_of_cell(const keel__structure *s, int64_t cell)
{
    return keel__cell_in_e(s, cell)
               ? keel__block_at(&s->side[KEEL__E], s->block[cell])
               : keel__block_at(&s->side[KEEL__F], s->block[cell] - s->side[KEEL__E].blocks);
}

/* The first row block or cell of each kind, or KEEL__NONE. */
typedef struct keel__structure_findings {
    uint32_t bad_row;
    uint32_t bad_block, bad_position, second_in_e, repeated_block, overlapping;
    uint32_t long_and_unsorted; /* only a sort can tell whether it repeats a block */
    uint32_t not_rising;        /* only a sort can tell whether it overlaps another */
    uint32_t not_sequential, not_crs;
} keel__structure_findings;

typedef struct keel__structure_args {
    keel__structure s;
    bool positions_given;
    keel__structure_findings *found;
    int32_t *low, *high; /* the bits of each cell's position, as keys */
    const int32_t *order;
} keel__structure_args;
/* Over row blocks: */
KEEL__DECLARE_KERNEL(check_rows, keel__structure_args);
KEEL__DECLARE_KERNEL(count_entries, keel__structure_args);
/* Over cells: */
KEEL__DECLARE_KERNEL(check_cells, keel__structure_args);
KEEL__DECLARE_KERNEL(check_neighbours, keel__structure_args);
KEEL__DECLARE_KERNEL(check_sorted_blocks, keel__structure_args);
KEEL__DECLARE_KERNEL(position_keys, keel__structure_args);
KEEL__DECLARE_KERNEL(check_sorted_positions, keel__structure_args);

enum { KEEL__LOW_KEY_BITS = 30 };

/* Sets block_of. */
KEEL__DECLARE_KERNEL(number_columns, keel__side);

#endif
