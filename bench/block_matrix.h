/* A matrix of the sparse suite, on the host: one row group with random values. */
#ifndef KEEL_BENCH_BLOCK_MATRIX_H
#define KEEL_BENCH_BLOCK_MATRIX_H

#include "bench.h"

/* If there is an E, it is set 0 and cell 0. */
typedef struct block_matrix {
    int set_count;
    keel_column_set sets[KEEL_MAX_CELLS];
    keel_row_group group;
    int64_t rows, e_cols, f_cols;
    int64_t row_values; /* of a row block */
    double *values;
    double *d; /* over all columns */
} block_matrix;

typedef enum product { AX, ATY, ATAX, SCHUR } product;

/* Times cuSPARSE's best algorithm on the product with x, and gives its result. Both vectors are on
 * the bench's device. */
keel_status cusparse_product(const bench *b, const block_matrix *m, product op, double *x,
                             double *y, result *r);

#endif
