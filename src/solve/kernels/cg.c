#include "core/entry.h"

#include "solve/kernels/krylov.h"

KEEL_INLINE bool is_positive(double x)
{
    return x > 0 && isfinite(x);
}

KEEL_INLINE void cg_start(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    a->x[i] = 0;
    a->r[i] = a->b[i];
    part->sum[0] += a->b[i] * a->b[i];
}

KEEL_INLINE void cg_start_finish(const keel__cg_args *a, const double *sum)
{
    keel__cg_state start = {
        {sum[0] == 0 ? KEEL__CONVERGED : KEEL__RUNNING, 0, 0}, sum[0], 0, 0, 0, 0};
    *a->state = start;
}
KEEL__SUM_KERNEL(cg_start, KEEL__LIGHT, 1)

/* beta = r.z / the previous r.z */
KEEL_INLINE void cg_beta(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    part->sum[0] += a->r[i] * a->z[i];
}

KEEL_INLINE void cg_beta_finish(const keel__cg_args *a, const double *sum)
{
    keel__cg_state *s = a->state;
    if (!is_positive(sum[0])) s->progress.stop = KEEL__BREAKDOWN;
    s->beta = s->progress.iterations == 0 ? 0 : sum[0] / s->rz;
    s->rz = sum[0];
}
KEEL__SUM_KERNEL(cg_beta, KEEL__LIGHT, 1)

KEEL_INLINE void cg_direction(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    a->p[i] = a->z[i] + keel__scaled(a->state->beta, keel__doubles(a->p), i);
}
KEEL__KERNEL(cg_direction, KEEL__LIGHT)

/* alpha = r.z / p.Ap */
KEEL_INLINE void cg_alpha(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    part->sum[0] += a->p[i] * a->ap[i];
}

KEEL_INLINE void cg_alpha_finish(const keel__cg_args *a, const double *sum)
{
    a->state->alpha = a->state->rz / sum[0];
    if (!is_positive(a->state->alpha)) a->state->progress.stop = KEEL__BREAKDOWN;
}
KEEL__SUM_KERNEL(cg_alpha, KEEL__LIGHT, 1)

KEEL_INLINE void cg_step(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double alpha = a->state->alpha, r = a->r[i] - alpha * a->ap[i];
    a->x[i] += alpha * a->p[i];
    a->r[i] = r;
    part->sum[0] += r * r;
}

KEEL_INLINE void cg_step_finish(const keel__cg_args *a, const double *sum)
{
    keel__cg_state *s = a->state;
    int64_t iterations = ++s->progress.iterations;
    double fall = s->alpha * s->rz; /* Q_i-1 - Q_i */
    s->minus_q += fall;
    if (!isfinite(sum[0]) || !isfinite(s->bb))
        s->progress.stop = KEEL__BREAKDOWN;
    else if (sqrt(sum[0]) <= a->limits.tolerance * sqrt(s->bb) ||
             (double)iterations * fall < a->limits.model_tolerance * s->minus_q)
        s->progress.stop = KEEL__CONVERGED;
    else if (iterations >= a->limits.max_iterations)
        s->progress.stop = KEEL__OUT_OF_ITERATIONS;
}
KEEL__SUM_KERNEL(cg_step, KEEL__LIGHT, 1)

KEEL_INLINE void probe(const keel__probe_args *a, const keel__shape *shape, int64_t i,
                       keel__part *part)
{
    part->sum[0] += !is_positive(a->diagonal[i]);
    a->diagonal[i] = 1 / a->diagonal[i];
}

KEEL_INLINE void probe_finish(const keel__probe_args *a, const double *sum)
{
    *a->faults = sum[0];
}
KEEL__SUM_KERNEL(probe, KEEL__LIGHT, 1)
