/* The diagonal blocks of one side, stored as triangles. The shape's width[0] is the width of all
 * the blocks if they fit in registers, else 0. */
#ifndef KEEL_SPARSE_KERNELS_DIAGONAL_H
#define KEEL_SPARSE_KERNELS_DIAGONAL_H

#include "sparse/kernels/side.h"

/* t = the inverse Cholesky factor of each block + its damping. `t` may be `blocks`. */
typedef struct keel__diagonal_factor_args {
    keel__side side;
    const double *blocks, *damping;
    double *t;
    uint32_t *failed; /* NULL, or lowered to the first block that is not positive definite */
} keel__diagonal_factor_args;
KEEL__DECLARE_KERNEL(diagonal_factor, keel__diagonal_factor_args);

/* y = T^T T (x - minus), where `minus` may be NULL. */
typedef struct keel__diagonal_solve_args {
    keel__side side;
    const double *t, *x, *minus;
    double *y;
} keel__diagonal_solve_args;
KEEL__DECLARE_KERNEL(diagonal_solve, keel__diagonal_solve_args);

/* Over columns: writes each block out as a square. */
typedef struct keel__diagonal_expand_args {
    keel__side side;
    const double *triangles;
    keel__reals squares;
} keel__diagonal_expand_args;
KEEL__DECLARE_KERNEL(diagonal_expand, keel__diagonal_expand_args);

#endif
