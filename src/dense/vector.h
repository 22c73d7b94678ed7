/* Vectors from the inside, and arithmetic on plain device arrays. */
#ifndef KEEL_DENSE_VECTOR_H
#define KEEL_DENSE_VECTOR_H

#include "dense/kernels/vector.h"
#include "memory/arrays.h"

#include <keel/vector.h>

struct keel_vector {
    keel__arrays arrays; /* empty if it wraps the caller's memory */
    int64_t size;
    keel__reals data;
};

keel_status keel__precision_check(keel_precision precision);

/* Succeeds if the vector is there, has this size, and is tied to this stream. */
keel_status keel__vector_check(const keel_vector *vector, const char *name, int64_t size,
                               const keel_stream *stream);

bool keel__vectors_overlap(const keel_vector *x, const keel_vector *y);

/* arithmetic.c */

keel_status keel__combine_arrays(const keel__job *job, int64_t n, keel__combine_args args);

/* y = alpha x + beta y. With alpha = 0, x may be NULL. */
keel_status keel__axpby(const keel__job *job, int64_t n, double alpha, const double *x, double beta,
                        double *y);

/* y = x */
keel_status keel__convert(const keel__job *job, int64_t n, keel__reals x, keel__reals y);

/* These need the job's scratch, and wait. */

keel_status keel__dot(const keel__job *job, int64_t n, keel__reals x, keel__reals y, double *dot);

/* A power of two near the mean |x_i|: 0 if that is 0, NaN if x is not finite. */
keel_status keel__magnitude(const keel__job *job, int64_t n, keel__reals x, double *magnitude);

/* Whether a plain sum of squares gives the norm: what underflowed is then too small to count. */
static inline bool keel__squares_suffice(double squares)
{
    return squares > 1e-280 && isfinite(squares);
}

/* The 2-norm, free of overflow and underflow. */
keel_status keel__norm(const keel__job *job, int64_t n, keel__reals x, double *norm);

#endif
