/* The vector steps of Levenberg-Marquardt. */
#ifndef KEEL_SOLVE_KERNELS_MARQUARDT_H
#define KEEL_SOLVE_KERNELS_MARQUARDT_H

#include "core/kernel.h"

/* D^2 = lambda diag(J^T J), kept positive. `floor` is set from the first diagonal. */
typedef struct keel__damp_args {
    double lambda;
    bool first;
    const double *diagonal;
    double *floor, *damping;
} keel__damp_args;
KEEL__DECLARE_KERNEL(damp, keel__damp_args);

typedef struct keel__step_sums {
    double predicted; /* the fall in cost under the linear model */
    double step_squared, x_squared;
    double cost; /* at the trial point */
} keel__step_sums;

/* trial = x - step, where (J^T J + D^2) step = gradient. Adds to the sums. Without x it
 * does only that, and takes the parameters to be of size 1. */
typedef struct keel__try_step_args {
    const double *x, *step, *gradient, *damping;
    double *trial;
    keel__step_sums *sums;
} keel__try_step_args;
KEEL__DECLARE_KERNEL(try_step, keel__try_step_args);

#endif
