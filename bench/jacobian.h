/* The matrix of the sparse suite, on the host: a scene's structure with random values. */
#ifndef KEEL_BENCH_JACOBIAN_H
#define KEEL_BENCH_JACOBIAN_H

#include "bench.h"
#include "scene.h"

/* Columns are all points (E), then all cameras (F). A row block has its E cell first. */
enum { HEIGHT = 2, E_WIDTH = 3, F_WIDTH = 9, ROW_VALUES = HEIGHT * (E_WIDTH + F_WIDTH) };

typedef struct jacobian {
    scene scene;
    int64_t rows, e_cols, f_cols;
    double *values;
    double *d; /* over all columns */
} jacobian;

typedef enum product { AX, ATY, SCHUR } product;

/* Times cuSPARSE's best algorithm on the product with x, and gives its result. Both vectors are on
 * the bench's device. */
keel_status cusparse_product(const bench *b, const jacobian *j, product op, double *x, double *y,
                             result *r);

#endif
