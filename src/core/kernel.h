/* What host code and kernels both know about a kernel. docs/architecture.md shows how one kernel
 * source serves both back ends. */
#ifndef KEEL_CORE_KERNEL_H
#define KEEL_CORE_KERNEL_H

#include "core/numbers.h"

enum {
    KEEL__TILE = 32, /* row blocks in a tile: one for each lane of a warp */
    KEEL__MAX_CELLS = 4,
    KEEL__MAX_HEIGHT = 8,
    KEEL__MAX_WIDTH = 16,
    KEEL__MAX_SUMS = 4,
    KEEL__MAX_ARGS_BYTES = 2048,
    KEEL__MAX_PARTS = 2048,    /* of a launch that sums */
    KEEL__BLOCK_THREADS = 128, /* on a GPU */
    KEEL__RESIDENT_THREADS = 512
};

/* The two sides of a matrix A = [E F]. */
enum { KEEL__E, KEEL__F, KEEL__SIDES };

/* What a kernel is specialised by. A GPU compiles it in; the CPU reads it at run time. */
typedef struct keel__shape {
    int height, cells;
    int width[KEEL__MAX_CELLS];
    int e_cell;   /* the cell in E, or -1 */
    int f32;      /* values are stored as float */
    int f32_x;    /* so is the vector that is multiplied */
    int exact;    /* sums do not depend on the order of their terms: see core/sums.h */
    int left_out; /* bit s is set if the cells of side s are passed over */
} keel__shape;

KEEL_INLINE int keel__total_width(const keel__shape *shape)
{
    return shape->width[0] + shape->width[1] + shape->width[2] + shape->width[3];
}

KEEL_INLINE int keel__widest(const keel__shape *shape)
{
    const int *w = shape->width;
    return (int)keel__max(keel__max(w[0], w[1]), keel__max(w[2], w[3]));
}

/* The doubles of shared memory through which a warp's values change lanes. */
KEEL_INLINE int keel__exchange_size(const keel__shape *shape)
{
    return KEEL__TILE * (keel__widest(shape) | 1);
}

/* How many copies of a few sums a resident kernel keeps, so that its warps do not collide. */
KEEL_INLINE int keel__resident_copies(int64_t size)
{
    return (int)keel__max(1, keel__min(KEEL__RESIDENT_THREADS / KEEL__TILE, 4096 / (size + 1)));
}

/* An array that parts add to, in several copies. All are zero between operations. */
typedef struct keel__sums {
    double *values;
    int64_t size;
    int copies;
    bool contended; /* parts share a copy */
    bool exact;
} keel__sums;

/* The part of a launch that an item belongs to: a CPU thread or a GPU thread block. */
typedef struct keel__part {
    int index;
    double sum[KEEL__MAX_SUMS]; /* what a summing kernel adds to */
    double *resident;           /* NULL, or its own copy of the sums, in shared memory */
    bool bounding;              /* this is the first of the two rounds that exact sums take */
    int64_t cursor;             /* where the last item's search ended */
} keel__part;

/* Where a launch's parts leave their sums, in device memory. `arrived` is 0 between launches. */
typedef struct keel__scratch {
    double sum[KEEL__MAX_PARTS][KEEL__MAX_SUMS];
    double result; /* for a total that the host fetches at once */
    uint32_t arrived;
} keel__scratch;

typedef struct keel__range {
    int64_t count;
    const int *skip; /* if it points at a nonzero value, the launch does nothing */
    keel__scratch *scratch;
    bool bounding;
    bool leaves_room;  /* on every SM, for the next kernel to start early; set by the back end */
    keel__sums f_sums; /* set this if the launch adds to no others over F: a GPU keeps them close */

    /* For a summing kernel that runs in several steps: */
    int64_t first;         /* item */
    double *leave;         /* NULL, or where the totals go in place of `finish` */
    const double *earlier; /* NULL, or totals to add */
    bool repeatable;       /* the totals' bits do not depend on the device's size */
} keel__range;

/* What one thread does with a launch's totals. True if the kernel is to finish with them. */
KEEL_INLINE bool keel__takes_totals(const keel__range *range, double *sum)
{
    KEEL_UNROLL
    for (int k = 0; k < KEEL__MAX_SUMS; k++) {
        if (range->earlier) sum[k] += range->earlier[k];
        if (range->leave) range->leave[k] = sum[k];
    }
    return !range->leave;
}

typedef struct keel__kernel {
    const char *file, *name; /* for the run-time compiler */
    size_t args_size;
    bool tiled;    /* an item is a tile, which takes a warp */
    int64_t grain; /* the fewest items that repay a CPU thread */
    void (*run)(const void *args, const keel__shape *shape, int64_t begin, int64_t end,
                keel__part *part);
    void (*finish)(const void *args, const double *sum); /* NULL unless the kernel sums */
    const struct keel__kernel *resident; /* NULL, or the form for a GPU that keeps the sums close */
    bool in_step;                        /* a GPU's thread takes one item, and does not loop */
    bool fills_shared;                   /* it may take all of a block's shared memory */
} keel__kernel;

/* Declares the kernel keel__NAME, and ties it to the type of its arguments. */
#ifdef __CUDACC_RTC__
#define KEEL__DECLARE_KERNEL(name, args) typedef args keel__##name##_takes
#else
#define KEEL__DECLARE_KERNEL(name, args)                                                           \
    typedef args keel__##name##_takes;                                                             \
    extern const keel__kernel keel__##name
#endif

/* A kernel's body is a function of one item:
 *
 *     KEEL_INLINE void NAME(const args *a, const keel__shape *shape, int64_t i, keel__part *part)
 *
 * One of these macros then defines the kernel, in the way of the back end at hand:
 *
 *     KEEL__KERNEL(NAME, grain)
 *     KEEL__VECTOR_KERNEL(NAME, grain)      no item touches what another writes
 *     KEEL__IN_STEP_KERNEL(NAME, grain)     the same, where neighbouring items share cache lines,
 *                                           which a GPU would drop if its threads drifted apart
 *     KEEL__SUM_KERNEL(NAME, grain, sums)   a vector kernel; NAME_finish(a, sum) gets its totals
 *     KEEL__SHAPED_SUM_KERNEL(...)          one that sums, and on the CPU too knows its shape
 *     KEEL__TEAM_KERNEL(NAME)               consecutive items may work as a team
 *     KEEL__TILE_KERNEL(NAME)               the body works on all lanes of tile i
 *     KEEL__SCATTER_KERNEL(NAME)            the same, for one that adds to sums over F
 *     KEEL__RESIDENT_KERNEL(NAME)           the same, with a second form for `f_sums` */

#endif
