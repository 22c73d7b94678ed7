/* How a group of row blocks of one shape is stored.
 *
 * Row blocks sit in tiles of 32, one to a lane, with their values interleaved so that the lanes
 * read adjacent addresses. The row blocks of one E block fill adjacent lanes of one tile, which
 * then "owns" it: sums over it stay within the tile. An E block that is too long for that, or that
 * rows outside the group use, is "split": its row blocks go in the first tiles, and its sums take a
 * pass of their own. */
#ifndef KEEL_SPARSE_KERNELS_TILES_H
#define KEEL_SPARSE_KERNELS_TILES_H

#include "core/kernel.h"

/* A slot is a lane of a tile. Padding has columns and a row of -1, and values of 0. */
typedef struct keel__tiles {
    int64_t count, split_count;
    void *values;     /* [tile][row][column across the cells][lane] */
    int32_t *columns; /* [tile][cell][lane]: the cell's first, within its side */
    int32_t *rows;    /* [tile][lane]: the row block's first */
    /* Like `columns`: where each cell is among the caller's values. NULL if the group is one
     * stretch of rows and of values, which start here: */
    keel__offsets source;
    int64_t first_row, first_value;
} keel__tiles;

enum { KEEL__MAX_SLOT_VALUES = KEEL__MAX_HEIGHT * KEEL__MAX_CELLS * KEEL__MAX_WIDTH };

/* Where cell k starts across the row block. */
KEEL_INLINE int keel__cell_offset(const keel__shape *shape, int k)
{
    /* Not a loop: NVRTC must see the result as a constant before it unrolls the loops over it. */
    const int *w = shape->width;
    return (k > 0) * w[0] + (k > 1) * w[1] + (k > 2) * w[2];
}

KEEL_INLINE int keel__side_of_cell(const keel__shape *shape, int k)
{
    return k == shape->e_cell ? KEEL__E : KEEL__F;
}

KEEL_INLINE int keel__slot_values(const keel__shape *shape)
{
    return shape->height * keel__total_width(shape);
}

/* Item j of the n that each slot has. */
KEEL_INLINE int64_t keel__slot_item(int64_t slot, int j, int n)
{
    return ((slot >> 5) * n + j) * KEEL__TILE + (slot & 31);
}

/* Where entry (r, c) of cell k is among the tiles' values. */
KEEL_INLINE int64_t keel__slot_entry(const keel__shape *shape, int64_t slot, int k, int r, int c)
{
    return keel__slot_item(slot, r * keel__total_width(shape) + keel__cell_offset(shape, k) + c,
                           keel__slot_values(shape));
}

#endif
