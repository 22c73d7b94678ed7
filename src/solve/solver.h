/* A keel_solver from the inside.
 *
 * Every method finds a correction dx from the residual of the system [A; D] x = [b; 0], so a
 * starting guess and refinement work alike for all. b and x are divided by a power of two near |b|,
 * and CG and LSMR see A divided by another, so that no square overflows or vanishes. */
#ifndef KEEL_SOLVE_SOLVER_H
#define KEEL_SOLVE_SOLVER_H

#include "solve/normal.h"

typedef struct keel__norms {
    double x, residual, gradient; /* the residual is that of A alone */
} keel__norms;

struct keel_solver {
    keel__job job;
    keel__arrays arrays;
    keel_sparse *a; /* NULL for the caller's operator */
    keel_operator op;
    keel_solver_options plan;

    /* Over all shares: */
    int64_t all_rows, all_cols;
    bool has_e;
    int widest;         /* column block */
    bool blocks_differ; /* of F, as those found in each share's entries may */

    double *b, *x, *dx;
    double *d, *damping; /* D and D^2 */
    double *residual;    /* over the rows of A, and then of D */
    double *gradient;    /* [A; D]^T residual */
    double *scale, *over_rows, *over_cols;

    /* Of the solve at hand: */
    keel_solve_options options;
    keel_solve_summary summary;
    double a_scale, b_scale;
    double b_norm, b_gradient; /* |b| and |A^T b|, as scaled */
    keel__norms now;
    bool cancelled;
    int64_t column, earlier_iterations;

    /* Each is made when a method first needs it. */
    keel__cg_args cg;
    keel__lsmr_args lsmr;
    keel__normal normal;
    keel_factor *factor;
    keel_method factored_by; /* AUTO unless `factor` holds A alone, as of `factored_revision` */
    uint64_t factored_revision;
};

/* system.c */

keel_status keel__system_create(keel_solver *s);
keel_status keel__system_take(keel_solver *s, const keel_vector *b);

/* y = scale op([A; D]) x; without D if the solve has none. */
keel_status keel__system_multiply(const keel__job *job, const keel_solver *s, keel_transpose op,
                                  double scale, const double *x, double *y);

/* The norm of a vector over the rows of A, or over the columns, in all shares. Waits. */
keel_status keel__norm_of_rows(const keel_solver *s, const double *y, double *norm);
keel_status keel__norm_of_cols(const keel_solver *s, keel__reals x, double *norm);

/* Sets x to the guess, or to 0, and measures it. */
keel_status keel__system_restart(keel_solver *s, const keel_vector *x);

/* Sets the residual, the gradient and s->now. Waits. */
keel_status keel__system_measure(keel_solver *s);

/* About the root mean square of the system's singular values. Waits. */
keel_status keel__system_size(keel_solver *s, double *size);

/* Whether A x = A^T x for a random x, and A's diagonal is positive. Waits. */
keel_status keel__system_may_be_definite(keel_solver *s, bool *possible);

/* s->scale = a_scale / A's diagonal. */
keel_status keel__system_invert_diagonal(const keel_solver *s);

/* Whether D has no zero, so that the solution is unique. Waits. */
keel_status keel__system_is_damped_throughout(const keel_solver *s, bool *throughout);

keel_status keel__apply_callers(const keel__job *job, const keel_operator *op, keel_transpose way,
                                const double *x, double *y);

/* options.c */

static inline bool keel__is_dense(keel_method method)
{
    return method >= KEEL_METHOD_CHOLESKY;
}

static inline bool keel__is_normal(keel_method method)
{
    return method == KEEL_METHOD_CGNR || method == KEEL_METHOD_SCHUR ||
           method == KEEL_METHOD_DENSE_SCHUR;
}

/* Refuses a method and a preconditioner that do not go together, or not with this matrix. */
keel_status keel__plan_check(const keel_solver *s);
keel_preconditioner keel__preconditioner_for(const keel_solver *s, keel_method method);

/* methods.c, for the method and the preconditioner in the summary */

static inline bool keel__scales_columns(const keel_solver *s)
{
    return s->summary.method == KEEL_METHOD_LSMR &&
           s->summary.preconditioner == KEEL_PRECONDITIONER_JACOBI;
}

/* The dense method whose factor of this very system is at hand, or AUTO. */
keel_method keel__factored_by(const keel_solver *s);

/* A keel__watch's `go_on`, which calls the caller's progress function. */
bool keel__tell_caller(void *solver, const keel__progress *progress);

/* Takes A's values. A factorisation that they defeat clears *regular. */
keel_status keel__method_prepare(keel_solver *s, bool *regular);

/* Sets dx. */
keel_status keel__method_correct(keel_solver *s, keel__limits limits, keel__progress *progress);

/* Whether CG's dx is the shortest there is. Spoils it. */
keel_status keel__confirm_shortest(keel_solver *s, keel__limits limits, keel__progress *progress,
                                   bool *holds);

/* attempt.c */

typedef struct keel__attempt {
    keel_method method;
    int64_t max_iterations;
    bool must_be_shortest; /* CG has to show that its answer is */
} keel__attempt;

/* Improves x by one method, and gives the verdict in the summary. Returns KEEL_OK also if that is
 * no. */
keel_status keel__attempt_solve(keel_solver *s, keel__attempt attempt);

/* Turns the verdict into no if x leaves a residual. */
keel_status keel__confirm_consistent(keel_solver *s);

/* choose.c */

enum { KEEL__MOST_ATTEMPTS = 10 };

/* The methods to try in turn, ended by one that is AUTO. Waits. */
keel_status keel__choose_attempts(keel_solver *s, keel__attempt *attempts);

#endif
