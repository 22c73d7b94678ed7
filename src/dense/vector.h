/* Vectors from the inside, and arithmetic on plain device arrays. */
#ifndef KEEL_DENSE_VECTOR_H
#define KEEL_DENSE_VECTOR_H

#include "dense/kernels/vector.h"
#include "memory/arrays.h"

#include <keel/dense.h>

struct keel_vector {
    keel__arrays arrays;
    int64_t size;
    double *data;
};

/* Succeeds if the vector is there, has this size, and is tied to this stream. */
keel_status keel__vector_check(const keel_vector *vector, const char *name, int64_t size,
                               const keel_stream *stream);

/* y = alpha x + beta y. x may be NULL. */
keel_status keel__axpby(const keel__job *job, int64_t n, double alpha, const double *x, double beta,
                        double *y);

/* A power of two near the mean |x_i|: 1 if that is 0, NaN if x is not finite. Waits. */
keel_status keel__magnitude(const keel__job *job, int64_t n, const double *x, double *magnitude);

/* The 2-norm, free of overflow and underflow. Waits. */
keel_status keel__norm(const keel__job *job, int64_t n, const double *x, double *norm);

#endif
