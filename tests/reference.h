/* Random matrices, and the dense arithmetic that keel's results are checked against. */
#ifndef KEEL_TESTS_REFERENCE_H
#define KEEL_TESTS_REFERENCE_H

#include "check.h"

typedef struct dense {
    int64_t rows, cols;
    double *at; /* row-major */
} dense;

dense dense_zeros(int64_t rows, int64_t cols);
dense dense_transpose(dense a);
dense dense_product(dense a, dense b);
double *dense_multiply(dense a, const double *x);

/* Gaussian elimination of the first `count` unknowns of a positive definite matrix, in place. What
 * remains at the lower right is their Schur complement. */
void dense_eliminate(dense a, int64_t count);

/* For a positive definite matrix. */
double *dense_solve(dense a, const double *b);

/* The nonzero entries, as a scalar matrix on the device. */
keel_sparse *sparse_of(keel_stream *stream, dense a);
void release_sparse(void *a);

enum { SHAPE_CASES = 6, MAX_SETS = 4, MAX_GROUPS = 3 };

typedef struct block_matrix {
    keel_column_set sets[MAX_SETS];
    keel_row_group groups[MAX_GROUPS];
    keel_blocks blocks;
    keel_sparse *a;
    dense reference;
} block_matrix;

/* A random structure with random values. Cases from SHAPE_CASES on have random shapes too. Blocks
 * are used from never to hundreds of times, in sorted or random order. */
block_matrix *random_block_matrix(keel_stream *stream, int shape_case, uint64_t *random);

#endif
