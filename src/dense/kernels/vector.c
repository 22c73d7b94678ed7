#include "dense/kernels/vector.h"

#include "core/entry.h"

KEEL_INLINE void combine(const keel__combine_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double term = a->x ? a->alpha * a->x[i] : 0;
    if (a->weight) term *= a->weight[i] * (a->weight_twice ? a->weight[i] : 1);
    a->y[i] = term + keel__scaled(a->beta, &a->y[i]);
}
KEEL__KERNEL(combine, KEEL__LIGHT)

KEEL_INLINE void measure(const keel__measure_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double x = a->scale * a->x[i];
    part->sum[0] += a->squares ? x * x : fabs(x);
}

KEEL_INLINE void measure_finish(const keel__measure_args *a, const double *sum)
{
    *a->out = sum[0];
}
KEEL__SUM_KERNEL(measure, KEEL__LIGHT, 1)
