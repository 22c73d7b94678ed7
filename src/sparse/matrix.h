/* Sparse matrices from the inside. A matrix is either scalar, or made of blocks. */
#ifndef KEEL_SPARSE_MATRIX_H
#define KEEL_SPARSE_MATRIX_H

#include "dense/vector.h"
#include "sparse/kernels/crs.h"
#include "sparse/kernels/plan.h"
#include "sparse/kernels/tile_products.h"

#include <keel/sparse.h>

typedef struct keel__set {
    int64_t blocks, columns;
    bool eliminated;
    keel__shape shape; /* for the kernels of its diagonal blocks */
    keel__place place;
} keel__set;

typedef struct keel__group {
    int64_t blocks;
    keel__shape shape;
    keel__tiles tiles;
} keel__group;

/* The sizes of E or of F. */
typedef struct keel__side {
    int64_t columns, triangles;
} keel__side;

struct keel_sparse {
    keel__arrays arrays;
    int64_t rows, cols;
    uint64_t revision; /* of the values */

    bool scalar;
    keel__crs crs[2]; /* by keel_transpose */

    int set_count, group_count;
    keel__set *sets;
    keel__group *groups;
    keel__side e, f;
    keel__sums f_sums;
};

/* crs.c */
keel_status keel__crs_multiply_by(const keel__job *job, keel__crs_multiply_args args);
keel_status keel__crs_prepare(const keel_sparse *a);
keel_status keel__crs_scale_columns(const keel_sparse *a, double *scale);
keel_status keel__crs_squared_norms(const keel_sparse *a, double *norms);

/* Whether a scalar matrix is symmetric with a positive diagonal; if so, that diagonal's inverse.
 * Waits. */
keel_status keel__crs_invert_diagonal(const keel__job *job, const keel_sparse *a, double *inverse,
                                      bool *possible);

/* blocks.c: checks the description and sizes the matrix, with no work on the device. */
keel_status keel__blocks_describe(keel_stream *stream, const keel_blocks *blocks,
                                  keel_sparse **out);
keel_status keel__blocks_prepare(const keel_sparse *a);

/* plan.c: lays out the tiles of a described matrix, and leaves their values unset. Waits. */
keel_status keel__blocks_plan(keel_sparse *a, const keel_row_group *groups);

/* sums.c */
keel_status keel__sums_create(keel__arrays *arrays, int64_t size, keel__sums *sums);
/* Sums over the job's shares, if it has any. Call it between the additions and the folds. */
keel_status keel__sums_reduce(const keel__job *job, const keel__sums *sums);
keel_status keel__reduce(const keel__job *job, double *values, int64_t count);

/* matrix.c: y = alpha op(A) x + beta y. */
keel_status keel__sparse_multiply(const keel__job *job, const keel_sparse *a, keel_transpose op,
                                  double alpha, const double *x, double beta, double *y);

/* For a block matrix: product = A^T y, and the squared column norms, in one pass.
 * `y` and `product` may both be NULL, and `squares` then uses a->f_sums. */
keel_status keel__blocks_gradient(const keel__job *job, const keel_sparse *a, const double *y,
                                  double *product, keel__column_sums squares);

#endif
