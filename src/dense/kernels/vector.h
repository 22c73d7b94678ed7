#ifndef KEEL_DENSE_KERNELS_VECTOR_H
#define KEEL_DENSE_KERNELS_VECTOR_H

#include "core/kernel.h"

/* y = alpha weight x + beta y, elementwise. Without x or with beta = 0, that term is not read. */
typedef struct keel__combine_args {
    double alpha;
    const double *weight; /* NULL for ones */
    const double *x;
    double beta;
    double *y;
    bool weight_twice;
} keel__combine_args;
KEEL__DECLARE_KERNEL(combine, keel__combine_args);

/* *out = the sum of |x_i|, or of (scale x_i)^2. */
typedef struct keel__measure_args {
    const double *x;
    bool squares;
    double scale;
    double *out;
} keel__measure_args;
KEEL__DECLARE_KERNEL(measure, keel__measure_args);

/* beta y, where beta = 0 ignores what y holds. */
KEEL_INLINE double keel__scaled(double beta, const double *y)
{
    return beta == 0 ? 0 : beta * *y;
}

#endif
