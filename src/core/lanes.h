/* A tile kernel works on 32 row blocks at once, one in each lane. A keel__lanes holds one number
 * for every lane that the thread owns: all 32 on the CPU, where loops over them become vector
 * instructions, and one on a GPU, where a warp shares the tile. */
#ifndef KEEL_CORE_LANES_H
#define KEEL_CORE_LANES_H

#include "core/sums.h"

#ifdef __CUDACC_RTC__
#define KEEL__OWN_LANES 1
#else
#define KEEL__OWN_LANES KEEL__TILE
#endif

#define KEEL__EACH_LANE(l) KEEL__UNROLLED (l, KEEL__OWN_LANES)

typedef struct keel__lanes {
    double at[KEEL__OWN_LANES];
} keel__lanes;

/* Where each lane's block starts in an array; -1 in a lane that is padding. */
typedef struct keel__indices {
    int32_t at[KEEL__OWN_LANES];
    /* What the CPU prefetches, bit by bit, while it follows them: this much for every four lanes.
     */
    uintptr_t ahead;
    int ahead_bytes;
#ifndef __CUDACC_RTC__
    uint32_t run_starts; /* from keel__lanes_total_runs(): a bit for each lane */
#endif
} keel__indices;

/* Each back end supplies these. A run is a stretch of adjacent lanes with the same index.
 *
 * KEEL__EACH_CELL()         run a statement for each cell k of the shape
 * keel__lane(l)             the place in the tile of the thread's lane l
 * keel__lanes_load()        a tile's n values, in `buffer` or where they lie
 * keel__lanes_gather()      read each lane's block of n values; padding reads zeros
 * keel__lanes_add()         add each lane's values to its block of the sums
 * keel__lanes_total_runs()  total each run in its first lane, and return each lane's first
 * KEEL__EACH_RUN(l, first)  run a statement for the first lane of each run
 * keel__lanes_spread()      give each lane the values of the lane that `from` names */
#ifdef __CUDACC_RTC__
#include "cuda/kernels/lanes.h"
#else
#include "cpu/kernels/lanes.h"
#endif

KEEL_INLINE keel__indices keel__indices_load(const int32_t *from)
{
    keel__indices index = {};

    KEEL__EACH_LANE (l) index.at[l] = from[keel__lane(l)];
    return index;
}

KEEL_INLINE void keel__lanes_clear(keel__lanes *x, int n)
{
    KEEL__UNROLLED (j, n) {
        KEEL__EACH_LANE (l) x[j].at[l] = 0;
    }
}

/* out = keep * out + scale * (a[0] b[0] + a[a_step] b[b_step] + ...), in each lane, with `keep` 0
 * or 1. `out` may be one of the terms. */
KEEL_INLINE void keel__lanes_dot(keel__lanes *out, bool keep, double scale, int n,
                                 const keel__lanes *a, int a_step, const keel__lanes *b, int b_step)
{
    keel__lanes sum;
    KEEL__EACH_LANE (l) sum.at[l] = a->at[l] * b->at[l];
    KEEL_UNROLL
    for (int64_t k = 1; k < n; k++) {
        KEEL__EACH_LANE (l) sum.at[l] += a[k * a_step].at[l] * b[k * b_step].at[l];
    }
    KEEL__EACH_LANE (l) out->at[l] = keep ? out->at[l] + scale * sum.at[l] : scale * sum.at[l];
}

#endif
