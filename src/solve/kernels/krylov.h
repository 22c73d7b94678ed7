/* The vector steps of the Krylov solvers. Their scalars and stopping tests stay on the device. */
#ifndef KEEL_SOLVE_KERNELS_KRYLOV_H
#define KEEL_SOLVE_KERNELS_KRYLOV_H

#include "core/kernel.h"

enum { KEEL__RUNNING = 0, KEEL__CONVERGED, KEEL__OUT_OF_ITERATIONS, KEEL__BREAKDOWN };

typedef struct keel__progress {
    int stop; /* once set, the launches already queued do nothing */
    int64_t iterations;
    double operator_norm; /* a lower bound, from LSMR alone */
} keel__progress;

typedef struct keel__limits {
    int64_t max_iterations;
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
    double *x, *r, *z, *p, *ap;
} keel__cg_args;
KEEL__DECLARE_KERNEL(cg_start, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_beta, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_direction, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_alpha, keel__cg_args);
KEEL__DECLARE_KERNEL(cg_step, keel__cg_args);

/* Inverts a diagonal, and counts its values that are not positive. */
typedef struct keel__probe_args {
    double *diagonal, *faults;
} keel__probe_args;
KEEL__DECLARE_KERNEL(probe, keel__probe_args);

/* The names are those of Fong and Saunders, "LSMR", SIAM J. Sci. Comput. 33(5), 2011. */
typedef struct keel__lsmr_state {
    keel__progress progress;
    bool started;
    double alpha, beta, alpha_bar, zeta, zeta_bar, rho, rho_bar, c_bar, s_bar;
    double beta_dd, beta_d, rho_d, tau_tilde, theta_tilde; /* for |r| */
    double norm_b, norm_r;
    double h_bar_keep, x_step, h_keep; /* the coefficients of the vector updates */
} keel__lsmr_state;

typedef struct keel__lsmr_args {
    keel__lsmr_state *state;
    keel__limits limits;
    const double *av, *atu; /* A v (at first b) and A^T u */
    double *u;              /* left at length beta */
    double *v, *h, *h_bar, *x;
} keel__lsmr_args;
KEEL__DECLARE_KERNEL(lsmr_u, keel__lsmr_args);
KEEL__DECLARE_KERNEL(lsmr_v, keel__lsmr_args);
KEEL__DECLARE_KERNEL(lsmr_step, keel__lsmr_args);

#endif
