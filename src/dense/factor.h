/* Factorisations from the inside. What is factored is diag(r) A diag(c), with powers of two that
 * even out the rows and columns. That changes no rounding, but keeps the values within range, and
 * makes the test for singularity independent of units. */
#ifndef KEEL_DENSE_FACTOR_H
#define KEEL_DENSE_FACTOR_H

#include "dense/view.h"

#include <keel/factor.h>

/* In device memory, side by side so that one wait fetches both. */
typedef struct keel__verdict {
    double probe_squares;
    int lapack_info, solve_info; /* of the factorisation, and of calls that use it */
} keel__verdict;

struct keel_factor {
    keel__arrays arrays;
    keel_factorisation asked;
    keel_factor_info info;
    bool good;
    keel_view shape; /* of A */
    bool wide;       /* the factors are those of its transpose */

    keel_view factors;
    keel_view row_scale, col_scale; /* of what is factored; columns of doubles, or without data */
    void *pivots;
    keel_buffer work, sides; /* for LAPACK, and for the right-hand sides */
    void *host_work;
    int64_t host_work_bytes;
    keel__scratch *scratch;
    keel__verdict *verdict;
    double *sizes; /* one for each row or column */
    void *probe;

    /* For mixed precision: */
    keel_view single, exact; /* the f32 factor, and the whole scaled matrix or its f64 factor */
    double norm;

    keel_view u, vt; /* of an SVD, whose singular values are in `pivots` */
};

/* For a matrix of this shape, precision and stream, with nothing factored yet. To save a copy, the
 * matrix may be written into keel__factor_room() and given to keel_factor_update() there; LU then
 * cannot turn into QR. */
keel_status keel__factor_allocate(keel_factorisation method, keel_view a, keel_factor **out);

static inline keel_view keel__factor_room(const keel_factor *f)
{
    return f->wide ? keel_view_transpose(f->factors) : f->factors;
}

/* Calls LAPACK with the factor's pivots and workspace. */
keel_status keel__factor_call(keel_factor *f, keel__call call);

/* Factors f->factors in place, by the method in f->info, and judges the result. Waits. */
keel_status keel__factor_in_place(keel_factor *f);

/* W = the inverse of what was factored, times W, which is packed and has the larger dimension's
 * rows. */
keel_status keel__factor_apply(keel_factor *f, keel_view w);

/* svd.c */

keel_status keel__svd_allocate(keel_factor *f);
keel_status keel__svd_factor(keel_factor *f, keel_view a);
keel_status keel__svd_apply(keel_factor *f, keel_view w);

/* mixed.c */

/* From the lower triangle of f->exact. */
keel_status keel__mixed_factor(keel_factor *f);

/* The same as keel__factor_apply(), for a W in f64. Waits. */
keel_status keel__mixed_apply(keel_factor *f, keel_view w);

#endif
