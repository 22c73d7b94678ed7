/* The vector steps of the Krylov solvers. Their scalars and stopping tests stay on the device. */
#ifndef KEEL_SOLVE_KERNELS_KRYLOV_H
#define KEEL_SOLVE_KERNELS_KRYLOV_H

#include "core/kernel.h"

enum {
    KEEL__RUNNING = 0,
    KEEL__CONVERGED,
    KEEL__MODEL_SETTLED,
    KEEL__FACTORED,
    KEEL__OUT_OF_ITERATIONS,
    KEEL__INDEFINITE,
    KEEL__BREAKDOWN,
    KEEL__CANCELLED
};

KEEL_INLINE bool keel__has_succeeded(int stop)
{
    return stop >= KEEL__CONVERGED && stop <= KEEL__FACTORED;
}

typedef struct keel__progress {
    int stop; /* once set, the launches already queued do nothing */
    int64_t iterations;
    double residual;      /* relative */
    double operator_norm; /* a lower bound, from LSMR alone */
} keel__progress;

typedef struct keel__limits {
    int64_t max_iterations, min_iterations;
    double tolerance; /* on the relative residual */
    /* CG also stops when i (Q_i - Q_i-1) / Q_i is below this, with Q = x^T A x - 2 x^T b. */
    double model_tolerance;
} keel__limits;

typedef struct keel__cg_state {
    keel__progress progress;
    double bb, rz, alpha, beta, minus_q;
} keel__cg_state;

typedef struct keel__cg_args {
    keel__cg_state *state;
    keel__limits limits;
    const double *b;
    double *x, *r, *p, *ap;
    double *z; /* NULL if it is weight r, and without those r */
    const double *weight;
    bool afresh; /* x has advanced, and `ap` is A x */
} keel__cg_args;
KEEL__DECLARE_KERNEL(cg_start, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_beta, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_direction, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_alpha, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_advance, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_step, keel__cg_args);

/* inverse = 1 / (scale x + plus), or its root; 1 in place of an infinity. Counts those not
 * positive. */
typedef struct keel__invert_args {
    double scale;
    const double *x, *plus;
    bool root;
    double *inverse, *faults;
} keel__invert_args;
KEEL__DECLARE_KERNEL(invert, keel__invert_args);

/* The names are those of Fong and Saunders, "LSMR", SIAM J. Sci. Comput. 33(5), 2011. */
typedef struct keel__lsmr_state {
    keel__progress progress;
    bool started;
    double alpha, beta, alpha_bar, zeta, zeta_bar, rho, rho_bar, c_bar, s_bar;
    double beta_dd, beta_d, rho_d, tau_tilde, theta_tilde; /* for |r| */
    double norm_b, norm_r;
    double u_keep, over_alpha, over_beta, h_bar_keep, x_step,
        h_keep; /* the coefficients of the vector updates */
} keel__lsmr_state;

typedef struct keel__lsmr_args {
    keel__lsmr_state *state;
    keel__limits limits;
    const double *b;
    double *av, *atu; /* A v and A^T u; without the first, u is new already */
    double *u;        /* left at length beta */
    double *v, *h, *h_bar, *x;
} keel__lsmr_args;
KEEL__DECLARE_KERNEL(lsmr_u, keel__lsmr_args);
KEEL__DECLARE_KERNEL(lsmr_v, keel__lsmr_args);
KEEL__DECLARE_KERNEL(lsmr_step, keel__lsmr_args);

#endif
