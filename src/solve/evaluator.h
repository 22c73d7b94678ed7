/* A keel_problem on the device: gives the cost, residuals and Jacobian at any point. */
#ifndef KEEL_SOLVE_EVALUATOR_H
#define KEEL_SOLVE_EVALUATOR_H

#include "sparse/matrix.h"

#include <keel/minimize.h>

typedef struct keel__evaluator {
    keel__arrays arrays;
    const keel_problem *problem;
    keel_column_set *sets;
    keel_row_group *rows;
    keel__set_place *places;
    keel_sparse *jacobian;
    double *residual;
    double **data;        /* of each group */
    uint32_t *not_finite; /* the first such row block of each group */
} keel__evaluator;

/* Checks the problem and loads its kernels. Release the evaluator even if this fails. */
keel_status keel__evaluator_prepare(keel_stream *stream, const keel_problem *problem,
                                    const keel_sparse_options *options, keel__evaluator *evaluator);

/* Plans the Jacobian and uploads the constants. */
keel_status keel__evaluator_plan(keel__evaluator *evaluator);
void keel__evaluator_release(keel__evaluator *evaluator);

/* Move all parameters between the problem's host arrays and x. */
keel_status keel__evaluator_upload(const keel__evaluator *evaluator, double *x);
keel_status keel__evaluator_download(const keel__evaluator *evaluator, const double *x);

/* Adds the cost at x to *cost, on the device; sets the residual and Jacobian too if `linearise`. */
keel_status keel__evaluate(const keel__job *job, const keel__evaluator *evaluator, const double *x,
                           bool linearise, double *cost);

/* The error for a starting cost that is not finite. */
keel_status keel__evaluator_blame(const keel__evaluator *evaluator);

#endif
