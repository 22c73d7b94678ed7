#include "core/entry.h"
#include "solve/kernels/krylov.h"

KEEL_INLINE bool is_positive(double x)
{
    return x > 0 && isfinite(x);
}

/* Sums r.r; and r.z, if the preconditioner is one that is applied here. */
KEEL_INLINE void take_residual(const keel__cg_args *a, int64_t i, double r, keel__part *part)
{
    a->r[i] = r;
    part->sum[0] += r * r;
    if (!a->z) part->sum[1] += r * r * (a->weight ? a->weight[i] : 1);
}

/* beta = r.z / the previous r.z */
KEEL_INLINE void take_rz(keel__cg_state *s, double rz)
{
    if (!is_positive(rz)) s->progress.stop = KEEL__BREAKDOWN;
    s->beta = s->progress.iterations == 0 ? 0 : rz / s->rz;
    s->rz = rz;
}

KEEL_INLINE void cg_start(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    a->x[i] = 0;
    take_residual(a, i, a->b[i], part);
}

KEEL_INLINE void cg_start_finish(const keel__cg_args *a, const double *sum)
{
    keel__cg_state start = {
        {sum[0] == 0 ? KEEL__CONVERGED : KEEL__RUNNING, 0, 1, 0}, sum[0], 0, 0, 0, 0};
    if (!a->z && sum[0] != 0) take_rz(&start, sum[1]);
    *a->state = start;
}
KEEL__SUM_KERNEL(cg_start, KEEL__LIGHT, 2)

KEEL_INLINE void cg_beta(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    part->sum[0] += a->r[i] * a->z[i];
}

KEEL_INLINE void cg_beta_finish(const keel__cg_args *a, const double *sum)
{
    take_rz(a->state, sum[0]);
}
KEEL__SUM_KERNEL(cg_beta, KEEL__LIGHT, 1)

KEEL_INLINE void cg_direction(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    double z = a->z ? a->z[i] : a->r[i] * (a->weight ? a->weight[i] : 1);
    a->p[i] = z + keel__scaled(a->state->beta, keel__doubles(a->p), i);
}
KEEL__VECTOR_KERNEL(cg_direction, KEEL__LIGHT)

/* alpha = r.z / p.Ap */
KEEL_INLINE void cg_alpha(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    part->sum[0] += a->p[i] * a->ap[i];
}

KEEL_INLINE void cg_alpha_finish(const keel__cg_args *a, const double *sum)
{
    a->state->alpha = a->state->rz / sum[0];
    if (!is_positive(a->state->alpha))
        a->state->progress.stop = sum[0] <= 0 ? KEEL__INDEFINITE : KEEL__BREAKDOWN;
}
KEEL__SUM_KERNEL(cg_alpha, KEEL__LIGHT, 1)

KEEL_INLINE void cg_advance(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    a->x[i] += a->state->alpha * a->p[i];
}
KEEL__VECTOR_KERNEL(cg_advance, KEEL__LIGHT)

KEEL_INLINE void cg_step(const keel__cg_args *a, const keel__shape *shape, int64_t i,
                         keel__part *part)
{
    double r = a->afresh ? a->b[i] - a->ap[i] : a->r[i] - a->state->alpha * a->ap[i];
    if (!a->afresh) cg_advance(a, shape, i, part);
    take_residual(a, i, r, part);
}

KEEL_INLINE void cg_step_finish(const keel__cg_args *a, const double *sum)
{
    keel__cg_state s = *a->state;
    int64_t iterations = ++s.progress.iterations;
    bool may_stop = iterations >= a->limits.min_iterations;
    double fall = s.alpha * s.rz; /* Q_i-1 - Q_i */
    s.minus_q += fall;
    s.progress.residual = sqrt(sum[0] / s.bb);
    if (!isfinite(sum[0]) || !isfinite(s.bb))
        s.progress.stop = KEEL__BREAKDOWN;
    else if (s.progress.residual <= (may_stop ? a->limits.tolerance : 1e-100))
        s.progress.stop = KEEL__CONVERGED;
    else if (may_stop && (double)iterations * fall < a->limits.model_tolerance * s.minus_q)
        s.progress.stop = KEEL__MODEL_SETTLED;
    else if (iterations >= a->limits.max_iterations)
        s.progress.stop = KEEL__OUT_OF_ITERATIONS;
    else if (!a->z)
        take_rz(&s, sum[1]);
    *a->state = s;
}
KEEL__SUM_KERNEL(cg_step, KEEL__LIGHT, 2)

KEEL_INLINE void invert(const keel__invert_args *a, const keel__shape *shape, int64_t i,
                        keel__part *part)
{
    double x = a->scale * a->x[i] + (a->plus ? a->plus[i] : 0);
    part->sum[0] += !is_positive(x);
    a->inverse[i] = x == 0 ? 1 : 1 / (a->root ? sqrt(x) : x);
}

KEEL_INLINE void invert_finish(const keel__invert_args *a, const double *sum)
{
    *a->faults = sum[0];
}
KEEL__SUM_KERNEL(invert, KEEL__LIGHT, 1)
