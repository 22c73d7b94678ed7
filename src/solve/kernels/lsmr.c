/* The first round runs on zeroed vectors and state, and sets up the bidiagonalisation. */
#include "core/entry.h"
#include "solve/kernels/krylov.h"

/* A length of 0 means that the Krylov space is exhausted; its vector is zero too. */
KEEL_INLINE double inverse_length(double length)
{
    return length == 0 ? 0 : 1 / length;
}

/* beta u = A v - alpha u */
KEEL_INLINE void lsmr_u(const keel__lsmr_args *a, const keel__shape *shape, int64_t i,
                        keel__part *part)
{
    double u = a->u[i];
    if (a->av) a->u[i] = u = a->av[i] + a->state->u_keep * u;
    part->sum[0] += u * u;
}

KEEL_INLINE void lsmr_u_finish(const keel__lsmr_args *a, const double *sum)
{
    a->state->beta = sqrt(sum[0]);
    a->state->over_beta = inverse_length(a->state->beta);
}
KEEL__SUM_KERNEL(lsmr_u, KEEL__LIGHT, 1)

/* alpha v = A^T u - beta v */
KEEL_INLINE void lsmr_v(const keel__lsmr_args *a, const keel__shape *shape, int64_t i,
                        keel__part *part)
{
    double v = a->atu[i] * a->state->over_beta - a->state->beta * a->v[i];
    a->v[i] = v;
    part->sum[0] += v * v;
}

/* One more step of the two QR factorisations, and of the estimate of |r|. */
KEEL_INLINE void rotate(keel__lsmr_state *s)
{
    double rho = hypot(s->alpha_bar, s->beta), c = s->alpha_bar / rho, sine = s->beta / rho;
    double theta = sine * s->alpha;
    s->alpha_bar = c * s->alpha;

    double theta_bar = s->s_bar * rho, rho_bar = hypot(s->c_bar * rho, theta), last_zeta = s->zeta;
    s->c_bar *= rho / rho_bar;
    s->s_bar = theta / rho_bar;
    s->zeta = s->c_bar * s->zeta_bar;
    s->zeta_bar *= -s->s_bar;

    s->h_bar_keep = -theta_bar * rho / (s->rho * s->rho_bar);
    s->x_step = s->zeta / (rho * rho_bar);
    s->h_keep = -theta / rho;
    s->rho = rho;
    s->rho_bar = rho_bar;

    double beta_hat = c * s->beta_dd, rho_tilde = hypot(s->rho_d, theta_bar);
    double c_tilde = s->rho_d / rho_tilde, s_tilde = theta_bar / rho_tilde;
    s->beta_dd *= -sine;
    s->tau_tilde = (last_zeta - s->theta_tilde * s->tau_tilde) / rho_tilde;
    s->theta_tilde = s_tilde * rho_bar;
    s->rho_d = c_tilde * rho_bar;
    s->beta_d = c_tilde * beta_hat - s_tilde * s->beta_d;
    s->norm_r = hypot(s->beta_d - (s->zeta - s->theta_tilde * s->tau_tilde) / s->rho_d, s->beta_dd);
}

KEEL_INLINE void lsmr_v_finish(const keel__lsmr_args *a, const double *sum)
{
    keel__lsmr_state s = *a->state;
    s.alpha = sqrt(sum[0]);
    s.over_alpha = inverse_length(s.alpha);
    s.u_keep = -s.alpha * s.over_beta;
    if (s.started) {
        s.progress.operator_norm = fmax(s.progress.operator_norm, hypot(s.alpha, s.beta));
        s.progress.iterations++;
        rotate(&s);
    } else {
        s.started = true;
        s.progress.operator_norm = s.alpha_bar = s.alpha;
        s.zeta_bar = s.alpha * s.beta;
        s.rho = s.rho_bar = s.c_bar = s.rho_d = 1;
        s.norm_b = s.norm_r = s.beta_dd = s.beta;
    }
    *a->state = s;
}
KEEL__SUM_KERNEL(lsmr_v, KEEL__LIGHT, 1)

KEEL_INLINE void lsmr_step(const keel__lsmr_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    const keel__lsmr_state *s = a->state;
    double v = a->v[i] * s->over_alpha, h = a->h[i];
    double h_bar = h + s->h_bar_keep * a->h_bar[i], x = a->x[i] + s->x_step * h_bar;
    a->h[i] = v + s->h_keep * h;
    a->v[i] = v;
    a->h_bar[i] = h_bar;
    a->x[i] = x;
    part->sum[0] += x * x;
}

KEEL_INLINE void lsmr_step_finish(const keel__lsmr_args *a, const double *sum)
{
    keel__lsmr_state *s = a->state;
    double norm_a = s->progress.operator_norm, norm_x = sqrt(sum[0]);
    /* Either A x = b or A^T r = 0. Where nothing is left, these are 0 / 0. */
    double residual =
        fmin(s->norm_r / (s->norm_b + norm_a * norm_x), fabs(s->zeta_bar) / (norm_a * s->norm_r));
    s->progress.residual = s->zeta_bar == 0 ? 0 : residual;
    if (!isfinite(norm_x + s->norm_r + s->zeta_bar))
        s->progress.stop = KEEL__BREAKDOWN;
    else if (s->progress.residual <=
             (s->progress.iterations >= a->limits.min_iterations ? a->limits.tolerance : 1e-16))
        s->progress.stop = KEEL__CONVERGED;
    else if (s->progress.iterations >= a->limits.max_iterations)
        s->progress.stop = KEEL__OUT_OF_ITERATIONS;
}
KEEL__SUM_KERNEL(lsmr_step, KEEL__LIGHT, 1)
