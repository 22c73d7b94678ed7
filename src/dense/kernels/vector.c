#include "dense/kernels/vector.h"

#include "core/entry.h"

KEEL_INLINE void combine(const keel__combine_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double term = a->x.at ? keel__scaled(a->alpha, a->x, i) : a->alpha;
    if (a->weight.at) term *= keel__real(a->weight, i);
    if (a->weight_twice) term *= keel__real(a->weight, i);
    keel__set_real(a->z, i, a->beta == 0 ? term : term + a->beta * keel__real(a->y, i));
}
KEEL__VECTOR_KERNEL(combine, KEEL__LIGHT)

KEEL_INLINE void measure(const keel__measure_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double x = a->scale * keel__real(a->x, i);
    part->sum[0] += a->y.at ? x * (a->scale * keel__real(a->y, i)) : fabs(x);
}

KEEL_INLINE void measure_finish(const keel__measure_args *a, const double *sum)
{
    *a->out = sum[0];
}
KEEL__SUM_KERNEL(measure, KEEL__LIGHT, 1)

KEEL_INLINE void scramble(const keel__scramble_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    uint64_t bits = (uint64_t)(i + 1) * 0x9e3779b97f4a7c15u;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9u;
    keel__set_real(a->x, i * a->step, i == a->huge ? 1e37 : (double)(bits >> 11) * 0x1p-52 - 1);
}
KEEL__KERNEL(scramble, KEEL__LIGHT)
