/* Solves (A^T A + D^2) x = g: eliminates E, runs PCG on the Schur complement with its block
 * diagonal as the preconditioner, and substitutes back. */
#ifndef KEEL_SOLVE_ELIMINATION_H
#define KEEL_SOLVE_ELIMINATION_H

#include "solve/krylov.h"
#include "sparse/schur.h"

/* Must not move once created. */
typedef struct keel__elimination {
    keel_schur *schur;
    keel__sums triangle_sums;
    double *preconditioner, *rhs;
    keel__cg cg;
} keel__elimination;

keel_status keel__elimination_prepare(const keel_sparse *a);

/* Release with keel_schur_destroy(solver->schur), and with the arrays. */
keel_status keel__elimination_create(keel__arrays *arrays, keel_sparse *a,
                                     keel__elimination *solver);

/* Needs keel__schur_take_values() since A's values last changed. `damping` is D^2. Waits for the
 * iteration, but not for x. */
keel_status keel__elimination_solve(const keel__job *job, const keel__elimination *solver,
                                    const double *damping, const double *g, double *x,
                                    keel__limits limits, keel__progress *progress);

#endif
