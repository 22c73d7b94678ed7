#ifndef KEEL_DENSE_KERNELS_VECTOR_H
#define KEEL_DENSE_KERNELS_VECTOR_H

#include "core/kernel.h"

/* z = alpha weight x + beta y, elementwise. A term whose factor is 0 is not read. */
typedef struct keel__combine_args {
    keel__reals z;
    double alpha;
    keel__reals x; /* NULL for ones */
    double beta;
    keel__reals y;
    keel__reals weight; /* NULL for ones */
    bool weight_twice;
} keel__combine_args;
KEEL__DECLARE_KERNEL(combine, keel__combine_args);

/* *out = the sum of (scale x_i)(scale y_i), or without y that of |scale x_i|. */
typedef struct keel__measure_args {
    keel__reals x, y;
    double scale;
    double *out;
} keel__measure_args;
KEEL__DECLARE_KERNEL(measure, keel__measure_args);

/* Fills an array with numbers from -1 to 1 that look random, and are always the same. */
typedef struct keel__scramble_args {
    keel__reals x;
    int64_t step;
    int64_t huge; /* this one gets 10^37 instead; -1 for none */
} keel__scramble_args;
KEEL__DECLARE_KERNEL(scramble, keel__scramble_args);

#endif
