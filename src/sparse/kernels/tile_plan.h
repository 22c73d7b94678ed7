/* The steps that place a group's row blocks in tiles. */
#ifndef KEEL_SPARSE_KERNELS_TILE_PLAN_H
#define KEEL_SPARSE_KERNELS_TILE_PLAN_H

#include "sparse/kernels/structure.h"
#include "sparse/kernels/tiles.h"

enum {
    KEEL__PACK_CHUNK = 256, /* E blocks that one thread packs */
    KEEL__MAX_GROUPS = 6    /* of a matrix that could go in bands; each costs a compilation */
};

/* A group's row blocks. Cell k of member i is in block first_block[k] + block[k][i] of its side. */
typedef struct keel__members {
    int64_t count;
    keel__shape shape;
    int32_t *block[KEEL__MAX_CELLS];
    int32_t first_block[KEEL__MAX_CELLS];
    int32_t *row_block; /* of each in the structure; NULL if there is none */
} keel__members;

/* Over a structure's row blocks: the number of each one's shape, or -1. */
typedef struct keel__classify_args {
    keel__structure s;
    int shape_count;
    keel__shape shapes[KEEL__MAX_GROUPS];
    int32_t *group;
} keel__classify_args;
KEEL__DECLARE_KERNEL(classify_rows, keel__classify_args);

typedef struct keel__members_args {
    keel__members members;
    keel__structure s;
    int64_t limit[KEEL__MAX_CELLS];
    uint32_t *invalid;
} keel__members_args;
/* Fills `block` from the structure. */
KEEL__DECLARE_KERNEL(gather_members, keel__members_args);
/* Finds the first member with a block outside its limit, or two cells in one block. */
KEEL__DECLARE_KERNEL(check_members, keel__members_args);

typedef struct keel__tile_plan_args {
    keel__members members;
    keel__structure s; /* only its sides, if the members have no row blocks */
    const int32_t *e_block;
    int32_t first_e_block;
    uint32_t *unsorted;
    int32_t *order; /* members by E block; NULL if they came that way */
    int longest;    /* of the E blocks that a tile may own */
    /* For each E block: */
    int32_t *begin, *end; /* its members in that order */
    uint32_t *users;      /* how many groups use it, and 2 more for bands */
    int32_t *owned;
    int32_t *slot; /* in its chunk's tiles, or -1 - the slot among the chunk's split rows */
    /* For each chunk, counts that are then scanned: */
    int32_t *chunk_tiles, *chunk_split_rows;

    keel__tiles tiles;
} keel__tile_plan_args;
KEEL__DECLARE_KERNEL(plan_order, keel__tile_plan_args);
KEEL__DECLARE_KERNEL(plan_runs, keel__tile_plan_args);
KEEL__DECLARE_KERNEL(plan_pack, keel__tile_plan_args);
KEEL__DECLARE_KERNEL(plan_place, keel__tile_plan_args);

#endif
