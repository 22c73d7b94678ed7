/* What dense matrices need besides BLAS: work element by element, and norms. */
#ifndef KEEL_DENSE_KERNELS_ELEMENTS_H
#define KEEL_DENSE_KERNELS_ELEMENTS_H

#include "core/kernel.h"

typedef struct keel__grid {
    keel__reals values; /* NULL for none */
    int64_t row_step, col_step;
} keel__grid;

typedef enum keel__region { KEEL__EVERYWHERE, KEEL__LOWER, KEEL__UPPER } keel__region;

enum { KEEL__GPU_BATCH = 4, KEEL__PATCH_ROWS = 8, KEEL__PATCH_COLS = 4 };

/* to = alpha (by_row from by_col) + beta to, element by element. A term whose factor is 0 is not
 * read. Elements are taken column by column within strips of rows, and an item is a run of them.
 * The strips cover `batch_step` rows: all on the CPU; a GPU's item also takes the elements that lie
 * multiples of this further down. */
typedef struct keel__map_args {
    int64_t rows, cols, batch_step, strip, run;
    keel__region region; /* a triangle includes the diagonal */
    double alpha, beta;
    keel__grid from, by_row, by_col, to;
    bool divide;     /* by `by_row` and `by_col` */
    bool in_patches; /* a GPU's warp takes a patch of several columns, and not a run of one */
} keel__map_args;
KEEL__DECLARE_KERNEL(map, keel__map_args);

typedef enum keel__reduction { KEEL__LARGEST, KEEL__MAGNITUDES, KEEL__SQUARES } keel__reduction;

enum { KEEL__SHORTEN_WAYS = 64 };

/* Shortens each column of (by_row from by_col) by a factor, to `short_rows`. The scales are
 * doubles. */
typedef struct keel__shorten_args {
    int64_t rows, cols, by, short_rows;
    keel__reduction how;
    keel__grid from, by_row, by_col, to;
    int64_t run; /* the columns of an item: 1, or on the CPU as many as there are ways */
} keel__shorten_args;
KEEL__DECLARE_KERNEL(shorten, keel__shorten_args);

/* scale_i = a power of two near 1 / |size_i|, or its root; times the old scale_i if `again`.
 * NaN if the size is not finite, since a factorisation can lose a single such element. */
typedef struct keel__scales_args {
    keel__grid size;
    bool root, again;
    double *scale;
} keel__scales_args;
KEEL__DECLARE_KERNEL(scales, keel__scales_args);

#endif
