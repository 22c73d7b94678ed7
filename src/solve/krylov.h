/* Krylov solvers: host code that queues iterations over an operator. */
#ifndef KEEL_SOLVE_KRYLOV_H
#define KEEL_SOLVE_KRYLOV_H

#include "dense/vector.h"
#include "solve/kernels/krylov.h"
#include "sparse/matrix.h"

/* y = (some matrix) x, queued on the job. */
typedef struct keel__operator {
    keel_status (*apply)(const keel__job *job, const void *context, const double *x, double *y);
    const void *context;
} keel__operator;

/* What the host does between batches of iterations. */
typedef struct keel__watch {
    bool (*go_on)(void *context, const keel__progress *progress); /* may be NULL */
    void *context;
    bool replayable; /* the operators do nothing but launch keel's kernels */
} keel__watch;

/* Preconditioned conjugate gradients. The preconditioner is the operator if there is one, else the
 * weights, else none. */
typedef struct keel__cg {
    int64_t size;
    keel__operator matrix, preconditioner;
    const double *weight;
    bool recomputes; /* the residual, every 10 iterations */
    bool with_e;     /* the unknowns include those of E */
} keel__cg;

typedef struct keel__lsmr {
    int64_t rows, cols;
    keel__operator matrix, transpose;
    const keel_sparse *a; /* NULL, or both are this times `scale`, and take one pass together */
    double scale;
    bool damped; /* the last rows are those of D, one for each column */
} keel__lsmr;

/* Workspace, for systems up to this size. */
keel_status keel__cg_reserve(keel__arrays *arrays, int64_t size, keel__cg_args *work);
keel_status keel__lsmr_reserve(keel__arrays *arrays, int64_t rows, int64_t cols,
                               keel__lsmr_args *work);

/* Both start from x = 0, and wait. `run` is the workspace, with its limits, b and x set. That they
 * stop short is no error: see progress->stop. */
keel_status keel__cg_solve(const keel__job *job, keel__cg cg, keel__cg_args run, keel__watch watch,
                           keel__progress *progress);
keel_status keel__lsmr_solve(const keel__job *job, keel__lsmr lsmr, keel__lsmr_args run,
                             keel__watch watch, keel__progress *progress);

#endif
