/* The dense arithmetic that keel's results are checked against. */
#ifndef KEEL_TESTS_REFERENCE_H
#define KEEL_TESTS_REFERENCE_H

#include "check.h"

typedef struct dense {
    int64_t rows, cols;
    double *at; /* row-major */
} dense;

dense dense_zeros(int64_t rows, int64_t cols);
dense dense_transpose(dense a);
dense dense_columns(dense a, int64_t first, int64_t count);
dense dense_product(dense a, dense b);
double *dense_multiply(dense a, const double *x);

/* Gaussian elimination of the first `count` unknowns of a positive definite matrix, in place. What
 * remains at the lower right is their Schur complement. */
void dense_eliminate(dense a, int64_t count);

/* For a positive definite matrix. */
double *dense_solve(dense a, const double *b);

dense dense_random(int64_t rows, int64_t cols, uint64_t *random); /* that f32 holds exactly */
keel_view host_view(dense a);
dense dense_from(keel_view v);

/* A copy on the stream, or on the host if that is NULL. It is a block of a larger matrix, the rest
 * of which holds NaNs. */
keel_view view_of(keel_stream *stream, keel_precision precision, bool transposed, dense a);

/* The nonzero entries, as a scalar matrix on the device. */
keel_sparse *sparse_of(keel_stream *stream, dense a);
void release_sparse(void *a);

#endif
