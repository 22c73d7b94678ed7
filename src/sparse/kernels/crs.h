/* Scalar matrices in compressed row storage. */
#ifndef KEEL_SPARSE_KERNELS_CRS_H
#define KEEL_SPARSE_KERNELS_CRS_H

#include "core/kernel.h"

/* Columns rise within a row. */
typedef struct keel__crs {
    int64_t rows, entries;
    int32_t *start, *col;
    double *value;
} keel__crs;

typedef struct keel__crs_build_args {
    int64_t count;
    const int32_t *row, *col;
    const double *value;
    const int32_t *order; /* of the triplets, by row and then column */
    int32_t *entry;       /* 1 where a new place starts in that order; then the scan of that */
    keel__crs crs;
} keel__crs_build_args;
KEEL__DECLARE_KERNEL(crs_mark, keel__crs_build_args);
KEEL__DECLARE_KERNEL(crs_merge, keel__crs_build_args);
KEEL__DECLARE_KERNEL(crs_start, keel__crs_build_args);

/* For a square matrix: *faults = the rows that differ from the transpose's or have no positive
 * diagonal entry. */
typedef struct keel__crs_jacobi_args {
    keel__crs crs, transpose;
    double *inverse_diagonal, *faults;
} keel__crs_jacobi_args;
KEEL__DECLARE_KERNEL(crs_jacobi, keel__crs_jacobi_args);

/* On a matrix, or on its transpose if `transposed`. */
typedef struct keel__crs_columns_args {
    keel__crs crs;
    bool transposed;
    double *of_column;
} keel__crs_columns_args;
KEEL__DECLARE_KERNEL(crs_scale, keel__crs_columns_args);
KEEL__DECLARE_KERNEL(crs_squares, keel__crs_columns_args); /* on the transpose alone */

/* y = alpha A x + beta y. A team of shape->width[0] items shares each row. */
typedef struct keel__crs_multiply_args {
    keel__crs crs;
    double alpha;
    const double *x;
    double beta;
    double *y;
} keel__crs_multiply_args;
KEEL__DECLARE_KERNEL(crs_multiply, keel__crs_multiply_args);

#endif
