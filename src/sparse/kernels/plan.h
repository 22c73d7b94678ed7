/* The steps that place a row group's row blocks in tiles. */
#ifndef KEEL_SPARSE_KERNELS_PLAN_H
#define KEEL_SPARSE_KERNELS_PLAN_H

#include "sparse/kernels/tiles.h"

enum { KEEL__PACK_CHUNK = 256 }; /* E blocks that one thread packs */

/* The first row block with each kind of fault; all bits set if there is none. */
typedef struct keel__plan_faults {
    uint32_t invalid, unsorted;
} keel__plan_faults;

typedef struct keel__plan_args {
    int64_t count;
    int cells, e_cell;
    int set[KEEL__MAX_CELLS];
    int64_t limit[KEEL__MAX_CELLS];
    int32_t *block[KEEL__MAX_CELLS];
    keel__plan_faults *faults;

    int64_t e_blocks;
    const int32_t *e_block; /* of each row block */
    int32_t *order;         /* row blocks by E block; NULL if they came that way */
    /* For each E block: */
    int32_t *begin, *end; /* its row blocks in that order */
    int32_t *groups;      /* how many groups use it */
    int32_t *slot;        /* in its chunk's tiles, or -1 - the slot among the chunk's split rows */
    /* For each chunk, counts that are then scanned: */
    int32_t *chunk_tiles, *chunk_split_rows;

    keel__tiles tiles;
} keel__plan_args;
KEEL__DECLARE_KERNEL(plan_check, keel__plan_args);
KEEL__DECLARE_KERNEL(plan_runs, keel__plan_args);
KEEL__DECLARE_KERNEL(plan_pack, keel__plan_args);
KEEL__DECLARE_KERNEL(plan_place, keel__plan_args);

/* y = alpha (the sum of the copies, from `first` on) + beta y + weight x. Zeroes what it read. */
typedef struct keel__fold_args {
    keel__sums sums;
    int64_t first;
    double alpha, beta;
    const double *weight, *x; /* NULL for no such term */
    double *y;
} keel__fold_args;
KEEL__DECLARE_KERNEL(fold, keel__fold_args);

#endif
