/* One method's rounds of corrections, and the verdict on the result. */
#include "solve/solver.h"

/* For a method that has no iterations to do this between. */
static keel_status ask_caller(keel_solver *s, keel__progress *progress, bool *go_on)
{
    *go_on = keel__tell_caller(s, progress);
    KEEL_PASS(keel__shares_vote(&s->job, go_on, 0));
    if (!*go_on) progress->stop = KEEL__CANCELLED;
    return KEEL_OK;
}

static const char *reason_for(int stop)
{
    switch (stop) {
    case KEEL__CONVERGED: return "the residual is within the tolerance";
    case KEEL__MODEL_SETTLED: return "the change in the quadratic model is within the tolerance";
    case KEEL__FACTORED: return "the matrix was factored";
    case KEEL__OUT_OF_ITERATIONS: return "the limit on iterations was reached";
    case KEEL__INDEFINITE: return "the system is singular or not positive definite";
    case KEEL__CANCELLED: return "the progress callback cancelled it";
    default:
        return "it broke down: a number was not finite, or a preconditioner not positive definite";
    }
}

/* Whether the true residual bears out what the iteration believed. */
static keel_status confirm(keel_solver *s, const keel__progress *progress, bool *holds)
{
    double tolerance = 10 * s->options.tolerance, size = 0;
    *holds = isfinite(s->now.x + s->now.gradient);
    if (!*holds || progress->stop == KEEL__MODEL_SETTLED) return KEEL_OK;
    if (s->summary.method == KEEL_METHOD_CG) {
        /* Relative to b alone: on a singular matrix x can grow until any residual looks small. */
        *holds = s->now.residual <= fmax(tolerance, 1e-7) * s->b_norm;
        return KEEL_OK;
    }
    if (s->now.gradient <= tolerance * s->b_gradient) return KEEL_OK;
    KEEL_PASS(keel__system_size(s, &size));
    if (!keel__scales_columns(s)) size = fmax(size, progress->operator_norm * s->a_scale);
    *holds = s->now.gradient / size <= fmax(tolerance, 1e-11) * (size * s->now.x + s->b_norm) ||
             s->now.gradient == 0;
    return KEEL_OK;
}

keel_status keel__confirm_consistent(keel_solver *s)
{
    double size;
    if (s->summary.method == KEEL_METHOD_CG) return KEEL_OK; /* it has no other kind of answer */
    KEEL_PASS(keel__system_size(s, &size));
    if (s->now.residual <= fmax(10 * s->options.tolerance, 1e-10) * (size * s->now.x + s->b_norm))
        return KEEL_OK;
    s->summary.converged = false;
    s->summary.reason = "the best x found does not satisfy A x = b, so A may be singular";
    return KEEL_OK;
}

static keel__limits limits_for(const keel_solver *s, keel__attempt attempt, int round)
{
    const keel_solve_options *o = &s->options;
    keel__limits limits = {attempt.max_iterations, round == 0 ? o->min_iterations : 0, o->tolerance,
                           o->model_tolerance};
    /* After a guess, the tolerance is still relative to b. */
    double remaining = attempt.method == KEEL_METHOD_CG ? s->now.residual / s->b_norm
                                                        : s->now.gradient / s->b_gradient;
    if (o->tolerance > 0 && remaining > 0 && isfinite(remaining) &&
        attempt.method != KEEL_METHOD_LSMR)
        limits.tolerance /= remaining;
    if (o->tolerance == 0)
        limits.tolerance = !keel__is_normal(attempt.method) ? 1e-14 : round == 0 ? 1e-11 : 1e-6;
    return limits;
}

keel_status keel__attempt_solve(keel_solver *s, keel__attempt attempt)
{
    keel_solve_summary *summary = &s->summary;
    keel_method method = summary->method = attempt.method;
    keel__progress progress = {KEEL__INDEFINITE, .residual = 1};
    bool going = true;
    summary->preconditioner = keel__preconditioner_for(s, method);
    if (keel__is_dense(method)) KEEL_PASS(ask_caller(s, &progress, &going));
    if (going) KEEL_PASS(keel__method_prepare(s, &going));

    /* The normal equations square the condition number, and a small residual then says little. So
     * unless the caller asked for less, they are solved again until x stands still. Factors get one
     * refinement. */
    bool until_still =
        keel__is_normal(method) && s->options.tolerance == 0 && s->options.model_tolerance == 0;
    int rounds = until_still ? 8 : keel__is_dense(method) ? 2 : 1;
    double change = INFINITY, before;
    for (int round = 0; going && round < rounds; round++) {
        KEEL_PASS(keel__method_correct(s, limits_for(s, attempt, round), &progress));
        summary->iterations += progress.iterations;
        KEEL_PASS(keel__axpby(&s->job, s->op.cols, 1, s->dx, 1, s->x));
        KEEL_PASS(keel__system_measure(s));
        going = keel__has_succeeded(progress.stop);
        progress.residual = fmin(s->now.residual / s->b_norm, s->now.gradient / s->b_gradient);
        if (progress.stop == KEEL__FACTORED) KEEL_PASS(ask_caller(s, &progress, &going));
        if (!until_still) continue;
        before = change;
        KEEL_PASS(keel__norm_of_cols(s, keel__doubles(s->dx), &change));
        if (change <= 1e-9 * s->now.x || change > before / 2) break;
    }
    summary->reason = reason_for(progress.stop);
    summary->converged = going;
    if (going) KEEL_PASS(confirm(s, &progress, &summary->converged));
    summary->converged &= !until_still || change <= 1e-7 * s->now.x;
    if (going && !summary->converged)
        summary->reason = "rounding kept the true residual from confirming the answer";
    if (summary->converged && attempt.must_be_shortest) {
        KEEL_PASS(
            keel__confirm_shortest(s, limits_for(s, attempt, 0), &progress, &summary->converged));
        if (!summary->converged)
            summary->reason = "the answer could not be shown to be the shortest";
    }
    s->cancelled = progress.stop == KEEL__CANCELLED;
    if (s->cancelled) summary->reason = reason_for(progress.stop);
    return KEEL_OK;
}
