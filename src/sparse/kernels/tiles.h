/* How a row group is stored.
 *
 * Row blocks sit in tiles of 32, one to a lane, with their values interleaved so that the lanes
 * read adjacent addresses. The row blocks of one E block fill adjacent lanes of one tile, so sums
 * over them stay within the tile. An E block that is too long for that, or that several groups
 * use, is "split": its row blocks go in the first tiles, and its sums take a pass of their own. */
#ifndef KEEL_SPARSE_KERNELS_TILES_H
#define KEEL_SPARSE_KERNELS_TILES_H

#include "core/kernel.h"

/* Where a column set starts. E and F are each also numbered alone, as a "side". */
typedef struct keel__place {
    int64_t column;   /* among all columns */
    int64_t side;     /* among its side's columns */
    int64_t triangle; /* in its side's block diagonal, stored as triangles */
} keel__place;

typedef struct keel__tiles {
    int64_t count, split_count;
    int64_t first_row;
    void *values;    /* [tile][value][lane] */
    int32_t *blocks; /* [tile][cell][lane]; -1 for padding */
    int32_t *rows;   /* [tile][lane]: the row block's number in its group; -1 for padding */
    keel__place place[KEEL__MAX_CELLS];
} keel__tiles;

enum { KEEL__MAX_ROW_VALUES = KEEL__MAX_HEIGHT * KEEL__MAX_CELLS * KEEL__MAX_WIDTH };

/* Where cell k starts among a row block's values; for k = shape->cells, their number. */
KEEL_INLINE int keel__cell_start(const keel__shape *shape, int k)
{
    /* Not a loop: NVRTC must see the result as a constant before it unrolls the loops over it. */
    const int *w = shape->width;
    return shape->height * ((k > 0) * w[0] + (k > 1) * w[1] + (k > 2) * w[2] + (k > 3) * w[3]);
}

/* A slot is a lane of a tile. This is item j of the n that each slot has. */
KEEL_INLINE int64_t keel__slot_item(int64_t slot, int j, int n)
{
    return ((slot >> 5) * n + j) * KEEL__TILE + (slot & 31);
}

KEEL_INLINE int64_t keel__slot_bytes(const keel__shape *shape)
{
    return keel__cell_start(shape, shape->cells) *
           (int64_t)(shape->f32 ? sizeof(float) : sizeof(double));
}

/* A row block's values, cell after cell. */
KEEL_INLINE void keel__slot_store(const keel__tiles *tiles, const keel__shape *shape, int64_t slot,
                                  const double *values)
{
    int n = keel__cell_start(shape, shape->cells);
    int64_t first = keel__slot_item(slot, 0, n);
    KEEL_UNROLL
    for (int64_t j = 0; j < n; j++) {
        if (shape->f32)
            ((float *)tiles->values)[first + j * KEEL__TILE] = (float)values[j];
        else
            ((double *)tiles->values)[first + j * KEEL__TILE] = values[j];
    }
}

KEEL_INLINE void keel__slot_load(const keel__tiles *tiles, const keel__shape *shape, int64_t slot,
                                 double *values)
{
    int n = keel__cell_start(shape, shape->cells);
    int64_t first = keel__slot_item(slot, 0, n);
    KEEL_UNROLL
    for (int64_t j = 0; j < n; j++)
        values[j] = shape->f32 ? ((const float *)tiles->values)[first + j * KEEL__TILE]
                               : ((const double *)tiles->values)[first + j * KEEL__TILE];
}

KEEL_INLINE double *keel__sums_of(const keel__sums *sums, const keel__part *part)
{
    return part->resident ? part->resident : sums->values + part->index % sums->copies * sums->size;
}

#endif
