/* The diagonal blocks of one column set, of width shape->width[0], stored as triangles. */
#ifndef KEEL_SPARSE_KERNELS_DIAGONAL_H
#define KEEL_SPARSE_KERNELS_DIAGONAL_H

#include "core/kernel.h"

/* t = the inverse Cholesky factor of each block + its damping. `t` may be `blocks`. */
typedef struct keel__diagonal_factor_args {
    const double *blocks, *damping;
    double *t;
    uint32_t *failed; /* NULL, or lowered to the first block that is not positive definite */
} keel__diagonal_factor_args;
KEEL__DECLARE_KERNEL(diagonal_factor, keel__diagonal_factor_args);

/* y = T^T T (x - minus), where `minus` may be NULL. */
typedef struct keel__diagonal_solve_args {
    const double *t, *x, *minus;
    double *y;
} keel__diagonal_solve_args;
KEEL__DECLARE_KERNEL(diagonal_solve, keel__diagonal_solve_args);

#endif
