#include "solve/kernels/marquardt.h"

#include "core/entry.h"

KEEL_INLINE void damp(const keel__damp_args *a, const keel__shape *shape, int64_t i,
                      keel__part *part)
{
    /* The floor holds back a parameter whose influence fades, such as a point on its way to
     * infinity. A column of zeros gets a step of zero under any damping. */
    if (a->first) a->floor[i] = 1e-6 * a->diagonal[i];
    double damping = a->lambda * fmax(a->diagonal[i], a->floor[i]);
    a->damping[i] = damping == 0 ? 1 : damping;
}
KEEL__VECTOR_KERNEL(damp, KEEL__LIGHT)

KEEL_INLINE void try_step(const keel__try_step_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    double x = a->x ? a->x[i] : 1, step = a->step[i];
    /* This holds for an inexact step too, because CG's residual is orthogonal to its iterate. */
    part->sum[0] += step * (a->gradient[i] + a->damping[i] * step) / 2;
    /* Lengths are weighted by D, so that they do not depend on the parameters' units. */
    double weight = a->gradient[i] == 0 && step == 0 ? 0 : a->damping[i];
    part->sum[1] += weight * step * step;
    part->sum[2] += weight == 0 ? 0 : weight * x * x;
    if (a->x) a->trial[i] = x - step;
}

KEEL_INLINE void try_step_finish(const keel__try_step_args *a, const double *sum)
{
    a->sums->predicted += sum[0];
    a->sums->step_squared += sum[1];
    a->sums->x_squared += sum[2];
}
KEEL__SUM_KERNEL(try_step, KEEL__LIGHT, 3)
