/* Solves the normal equations (A^T A + D^2) x = g, by CGNR or by eliminating E. */
#ifndef KEEL_SOLVE_NORMAL_H
#define KEEL_SOLVE_NORMAL_H

#include "solve/krylov.h"
#include "sparse/schur.h"

#include <keel/factor.h>
#include <keel/solve.h>

/* Set the first five fields, and leave the rest zero. */
typedef struct keel__normal {
    keel_sparse *a;
    keel_method method;                 /* CGNR, SCHUR or DENSE_SCHUR */
    keel_preconditioner preconditioner; /* not AUTO */
    keel__operator matrix;              /* for CGNR */
    keel__operator custom;

    keel__arrays arrays;
    keel_schur *schur;
    keel__cg_args work;
    double *rhs;                  /* over F */
    double *inverse_diagonal;     /* over all columns */
    keel__sums sums[KEEL__SIDES]; /* for the diagonal blocks */
    double *t[KEEL__SIDES];       /* and their inverse factors */
    keel__explicit_args explicit_schur;
    keel_factor *factor;
} keel__normal;

/* `n->a` may be NULL for CGNR. Release it even if this fails. */
keel_status keel__normal_create(keel_stream *stream, int64_t cols, keel__normal *n);
void keel__normal_release(keel__normal *n);

/* After A's values changed. */
keel_status keel__normal_take_values(const keel__job *job, keel__normal *n);

/* `run` brings the limits, g as b, and x; `damping` is D^2. Waits for the iteration, but not for x.
 */
keel_status keel__normal_solve(const keel__job *job, keel__normal *n, int64_t cols,
                               const double *damping, keel__cg_args run, keel__watch watch,
                               keel__progress *progress);

/* inverse = 1 / (the squared column norms + damping), or the root of that; 1 where it would be
 * infinite. */
keel_status keel__invert_column_norms(const keel__job *job, const keel_sparse *a,
                                      const double *damping, bool root, double *inverse);

#endif
