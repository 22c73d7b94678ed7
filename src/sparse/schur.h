/* The Schur complement from the inside. With M = (E^T E + De^2)^-1, the normal equations
 * (A^T A + D^2) x = g become S xf = gf - F^T E M ge, and then xe = M (ge - E^T F xf). */
#ifndef KEEL_SPARSE_SCHUR_H
#define KEEL_SPARSE_SCHUR_H

#include "sparse/kernels/explicit.h"
#include "sparse/matrix.h"

struct keel_schur {
    keel__arrays arrays;
    const keel_sparse *a;
    uint64_t revision; /* 1 + A's at the last good keel_schur_update(), or 0 */
    keel__sums gram_sums;
    double *gram;      /* E^T E, as triangles */
    double *t;         /* M = T^T T */
    double *e, *f;     /* workspace over each side */
    double *f_damping; /* Df^2 */
};

/* After A's values changed. */
keel_status keel__schur_take_values(const keel__job *job, keel_schur *s);

/* `damping` is D^2, over all columns. A block that is not positive definite gives NaNs and, if
 * `failed` is not NULL, lowers it to its number. */
keel_status keel__schur_take_damping(const keel__job *job, keel_schur *s, const double *damping,
                                     uint32_t *failed);

keel_status keel__schur_multiply(const keel__job *job, const keel_schur *s, const double *x,
                                 keel__reals y);

/* In one pass: rhs = gf - F^T E M ge, and unless it is NULL, `t` = S's diagonal blocks without
 * Df^2. Where two row blocks join the same E block to the same F block their cross term is left
 * out, which keeps the block positive definite. */
keel_status keel__schur_eliminate(const keel__job *job, const keel_schur *s, const double *g,
                                  const keel__sums *triangle_sums, double *rhs, double *t);

/* E's part of x, from g and F's part. */
keel_status keel__schur_substitute(const keel__job *job, const keel_schur *s, const double *g,
                                   double *x);

/* explicit.c: S as a dense matrix. */

/* Lists F's strips by E block. Waits. */
keel_status keel__explicit_create(keel__arrays *arrays, const keel_sparse *a, int64_t stride,
                                  keel__explicit_args *args);

/* Writes the lower triangle of S, column-major with that stride. */
keel_status keel__explicit_form(const keel__job *job, const keel_schur *s,
                                const keel__explicit_args *plan, double *dense);

#endif
