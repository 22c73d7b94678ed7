/* Passes over one row group's tiles. With A = [E F], M = T^T T is the inverse of E^T E + De^2. */
#ifndef KEEL_SPARSE_KERNELS_TILE_PRODUCTS_H
#define KEEL_SPARSE_KERNELS_TILE_PRODUCTS_H

#include "sparse/kernels/tiles.h"

/* Over slots. `values` holds `count` row blocks from `first` on, in the caller's layout. */
typedef struct keel__tile_values_args {
    keel__tiles tiles;
    double *values;
    int64_t first, count;
} keel__tile_values_args;
KEEL__DECLARE_KERNEL(tile_store, keel__tile_values_args);
KEEL__DECLARE_KERNEL(tile_fetch, keel__tile_values_args);
/* Here `values` is a factor for each column. */
KEEL__DECLARE_KERNEL(tile_scale, keel__tile_values_args);

/* y = alpha A x + beta y. */
typedef struct keel__tile_multiply_args {
    keel__tiles tiles;
    double alpha;
    const double *x;
    double beta;
    double *y;
} keel__tile_multiply_args;
KEEL__DECLARE_KERNEL(tile_multiply, keel__tile_multiply_args);

/* Sums over columns: E's go straight into an array over all columns, F's into sums. */
typedef struct keel__column_sums {
    double *columns;
    keel__sums f;
} keel__column_sums;

/* product += alpha A^T y, and squares += the squared column norms: each if its `columns` is set. */
typedef struct keel__tile_transpose_args {
    keel__tiles tiles;
    double alpha;
    const double *y;
    keel__column_sums product, squares;
} keel__tile_transpose_args;
KEEL__DECLARE_KERNEL(tile_transpose, keel__tile_transpose_args);
/* The same with A y in place of y. */
KEEL__DECLARE_KERNEL(tile_normal, keel__tile_transpose_args);

/* Each array is numbered within its side. */
typedef struct keel__tile_schur_args {
    keel__tiles tiles;
    const double *t; /* E's triangles T */
    const double *x; /* over F */
    double *e;       /* over E */
    keel__sums f, f_triangles;
} keel__tile_schur_args;
/* e, as triangles, += E^T E */
KEEL__DECLARE_KERNEL(tile_gram, keel__tile_schur_args);
/* e = 0 in the tiles' E blocks */
KEEL__DECLARE_KERNEL(tile_clear, keel__tile_schur_args);
/* e += E^T F x */
KEEL__DECLARE_KERNEL(tile_couple, keel__tile_schur_args);
/* f += F^T (I - E M E^T) F x, with e = E^T F x in the split blocks */
KEEL__DECLARE_KERNEL(tile_schur, keel__tile_schur_args);
/* f += F^T E e; f_triangles += the diagonal blocks of F^T (I - E M E^T) F, row block by row block
 */
KEEL__DECLARE_KERNEL(tile_eliminate, keel__tile_schur_args);

#endif
