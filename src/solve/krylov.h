/* Krylov solvers: host code that queues iterations over an operator. */
#ifndef KEEL_SOLVE_KRYLOV_H
#define KEEL_SOLVE_KRYLOV_H

#include "dense/vector.h"
#include "solve/kernels/krylov.h"

/* y = (some matrix) x, queued on the job. */
typedef struct keel__operator {
    keel_status (*apply)(const keel__job *job, const void *context, const double *x, double *y);
    const void *context;
} keel__operator;

/* Preconditioned conjugate gradients, with workspace that lasts from solve to solve. */
typedef struct keel__cg {
    int64_t size;
    keel__operator matrix, preconditioner;
    keel__cg_args args;
} keel__cg;

keel_status keel__cg_create(keel__arrays *arrays, int64_t size, keel__operator matrix,
                            keel__operator preconditioner, keel__cg *cg);

/* Both start from x = 0, and wait. That they stop short is no error: see progress->stop. */
keel_status keel__cg_solve(const keel__job *job, const keel__cg *cg, const double *b, double *x,
                           keel__limits limits, keel__progress *progress);
keel_status keel__lsmr_solve(const keel__job *job, int64_t rows, int64_t cols,
                             keel__operator matrix, keel__operator transpose, const double *b,
                             double *x, keel__limits limits, keel__progress *progress);

#endif
