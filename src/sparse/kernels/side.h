/* The column blocks of E or of F. Each side numbers its blocks and columns from 0. */
#ifndef KEEL_SPARSE_KERNELS_SIDE_H
#define KEEL_SPARSE_KERNELS_SIDE_H

#include "core/kernel.h"

typedef struct keel__side {
    int64_t blocks, columns;
    int64_t triangles; /* values in the lower triangles of its diagonal blocks */
    int width;         /* of every block; 0 if they differ, and only then are there tables */
    int widest;
    int32_t *start, *block_of;
    int64_t *triangle;
} keel__side;

typedef struct keel__column_block {
    int64_t start, width, triangle;
} keel__column_block;

KEEL_INLINE int64_t keel__triangle_values(int64_t width)
{
    return width * (width + 1) / 2;
}

KEEL_INLINE keel__column_block keel__block_at(const keel__side *side, int64_t b)
{
    keel__column_block block = {b * side->width, side->width,
                                b * keel__triangle_values(side->width)};
    if (side->width) return block;
    block.start = side->start[b];
    block.width = side->start[b + 1] - block.start;
    block.triangle = side->triangle[b];
    return block;
}

KEEL_INLINE keel__column_block keel__block_holding(const keel__side *side, int32_t column)
{
    return keel__block_at(side, side->width ? column / side->width : side->block_of[column]);
}

#endif
