/* Runs a user's model over one row group's slots. */
#ifndef KEEL_SOLVE_KERNELS_EVALUATE_H
#define KEEL_SOLVE_KERNELS_EVALUATE_H

#include "sparse/kernels/tiles.h"

typedef struct keel__evaluate_args {
    keel__tiles tiles;
    void (*model)(const double *, const double *const *, double *, double *); /* on the CPU */
    const double *data;
    int data_size;
    const double *x[KEEL__SIDES];
    double *residual;
    double *cost;         /* is added to */
    uint32_t *not_finite; /* is lowered to the first row block that is not */
} keel__evaluate_args;

/* The cost alone. */
KEEL__DECLARE_KERNEL(evaluate_cost, keel__evaluate_args);
/* The cost, the residuals and the tiles' values. A Jacobian that is not finite makes the cost NaN.
 */
KEEL__DECLARE_KERNEL(evaluate_all, keel__evaluate_args);

#endif
