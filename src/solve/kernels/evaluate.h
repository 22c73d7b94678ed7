/* Runs a user's model over one row group's slots. */
#ifndef KEEL_SOLVE_KERNELS_EVALUATE_H
#define KEEL_SOLVE_KERNELS_EVALUATE_H

#include "sparse/kernels/tiles.h"

/* The parameter set of a cell. */
typedef struct keel__cell_set {
    const double *values;
    const uint16_t *constant;
    int32_t first_column; /* within its side */
    int stored_width;
} keel__cell_set;

enum { KEEL__HUBER = 1, KEEL__CAUCHY };

typedef struct keel__evaluate_args {
    keel__tiles tiles;
    void (*model)(const double *, const double *const *, double *, double *); /* on the CPU */
    const double *data;
    int data_size;
    keel__cell_set sets[KEEL__MAX_CELLS];
    int loss;
    double loss_scale;
    double *residual;
    double *cost;         /* is added to */
    uint32_t *not_finite; /* is lowered to the first row block that is not */
} keel__evaluate_args;

/* The cost alone. */
KEEL__DECLARE_KERNEL(evaluate_cost, keel__evaluate_args);
/* The cost, the residuals and the tiles' values. A Jacobian that is not finite makes the cost NaN.
 */
KEEL__DECLARE_KERNEL(evaluate_all, keel__evaluate_args);

/* Runs a user's update rule over one set's blocks, of the shape's width. */
typedef struct keel__update_args {
    void (*model)(const double *, const double *, double *); /* on the CPU */
    int stored_width;
    const double *x, *minus_step;
    double *moved;
} keel__update_args;
KEEL__DECLARE_KERNEL(update_blocks, keel__update_args);

#endif
