/* A keel_problem on the device: gives the cost, residuals and Jacobian at any point. */
#ifndef KEEL_SOLVE_EVALUATOR_H
#define KEEL_SOLVE_EVALUATOR_H

#include "solve/parameters.h"

typedef struct keel__evaluator {
    keel__arrays arrays;
    const keel_problem *problem;
    keel__parameters parameters;
    keel_row_group *rows;
    keel_sparse *jacobian;
    double *residual;
    double **data;        /* of each group */
    uint32_t *not_finite; /* the first such row block of each group */
} keel__evaluator;

/* Checks the problem and lists its kernels. Release the evaluator even if this fails. */
keel_status keel__evaluator_prepare(keel__wanted *wanted, const keel_problem *problem,
                                    const keel_minimize_options *options,
                                    keel__evaluator *evaluator);

/* Plans the Jacobian and uploads the constants. */
keel_status keel__evaluator_plan(keel__evaluator *evaluator);
void keel__evaluator_release(keel__evaluator *evaluator);

/* Adds the cost at x to *cost, on the device; sets the residual and Jacobian too if `linearise`. */
keel_status keel__evaluate(const keel__job *job, const keel__evaluator *evaluator, const double *x,
                           bool linearise, double *cost);

/* Fails, naming it, if a residual block was not finite. */
keel_status keel__evaluator_blame(const keel__evaluator *evaluator);

#endif
