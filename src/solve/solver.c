/* The public side of a linear solver. */
#include "solve/solver.h"

#include "dense/view.h"

/* `status` is that of the checks so far, which the other shares have to hear of. */
static keel_status create(keel_status status, keel_solver made, const keel_solver_options *options,
                          keel_solver **out)
{
    keel_solver *s = NULL;
    if (options) made.plan = *options;
    if (status == KEEL_OK) status = keel__plan_check(&made);
    KEEL_PASS(keel__shares_create(&made.job, &made.plan.reducer, status));
    KEEL_TRY(KEEL__HOST_NEW(s, 1));
    *s = made;
    s->arrays.stream = s->job.stream;
    KEEL_TRY(keel__system_create(s));
    if (s->a) KEEL_TRY(keel__transpose_for_solver(s->a));
done:
    status = keel__shares_end(&made.job, status);
    if (!s) keel__shares_destroy(made.job.shares);
    if (status == KEEL_OK)
        *out = s;
    else
        keel_solver_destroy(s);
    return status;
}

keel_status keel_solver_create(keel_sparse *a, const keel_solver_options *options,
                               keel_solver **out)
{
    KEEL__CLEAR_OUT(out);
    if (!a)
        return create(KEEL_FAIL(KEEL_ERR_ARG, "the matrix is NULL"), (keel_solver){}, options, out);
    return create(KEEL_OK, (keel_solver){{a->arrays.stream}, .a = a, {a->info.rows, a->info.cols}},
                  options, out);
}

keel_status keel_solver_create_for_operator(keel_stream *stream, const keel_operator *a,
                                            const keel_solver_options *options, keel_solver **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(a && a->apply, "the operator or its function is NULL");
    return create(KEEL_OK, (keel_solver){{stream}, .op = *a}, options, out);
}

void keel_solver_destroy(keel_solver *solver)
{
    if (!solver) return;
    keel_factor_destroy(solver->factor);
    keel__normal_release(&solver->normal);
    keel__shares_destroy(solver->job.shares);
    keel__arrays_release(&solver->arrays);
    free(solver);
}

static keel_status read_options(keel_solver *s, const keel_solve_options *given)
{
    keel_solve_options *o = &s->options;
    *o = given ? *given : (keel_solve_options){};
    if (o->d) KEEL_PASS(keel__vector_check(o->d, "d", s->op.cols, s->job.stream));
    KEEL__REQUIRE(
        o->tolerance >= 0 && o->tolerance < 1 && o->model_tolerance >= 0,
        "the tolerance is %g and the model's %g; neither may be negative, and the first is below 1",
        o->tolerance, o->model_tolerance);
    if (o->max_iterations == 0)
        o->max_iterations =
            keel__max(o->min_iterations, 1000 + 100 * keel__min(s->all_rows, s->all_cols));
    KEEL__REQUIRE(o->min_iterations >= 0 && o->max_iterations >= o->min_iterations,
                  "min_iterations is %" PRId64 " and max_iterations %" PRId64, o->min_iterations,
                  o->max_iterations);
    return KEEL_OK;
}

static keel_status prepare(const keel_solver *s)
{
    if (s->job.stream->queue.device == KEEL_CPU) return KEEL_OK;
    keel_method method = s->plan.method;
    bool by_lsmr = method == KEEL_METHOD_LSMR || method == KEEL_METHOD_AUTO,
         by_schur = method == KEEL_METHOD_SCHUR ||
                    (method == KEEL_METHOD_AUTO && s->has_e && s->options.d);
    keel__wanted wanted = {s->job.stream};
    if (method <= KEEL_METHOD_SCHUR && method != KEEL_METHOD_LSMR)
        keel__want(&wanted, &keel__cg_start, &keel__no_shape);
    if (by_lsmr) keel__want(&wanted, &keel__lsmr_u, &keel__no_shape);
    if (s->a)
        keel__sparse_want(&wanted, s->a,
                          by_schur  ? &keel__tile_schur
                          : by_lsmr ? &keel__tile_recur
                                    : &keel__tile_multiply);
    return keel__prepare(&wanted);
}

/* One method's lack of memory is no failure while another is left to try. */
static keel_status try_in_turn(keel_solver *s, const keel_vector *guess)
{
    keel__attempt attempts[KEEL__MOST_ATTEMPTS];
    keel__kept_error error;
    keel_status status = KEEL_OK;
    KEEL_PASS(keel__choose_attempts(s, attempts));
    keel__error_keep(&error);
    for (const keel__attempt *next = attempts;
         next->method && !s->summary.converged && !s->cancelled; next++) {
        keel__error_restore(&error);
        KEEL_PASS(keel__system_restart(s, guess));
        status = keel__attempt_solve(s, *next);
        if (status != KEEL_OK && (status != KEEL_ERR_MEMORY || s->job.shares)) return status;
    }
    return status;
}

static keel_status hand_over(keel_solver *s, keel_vector *x)
{
    keel_solve_summary *summary = &s->summary;
    double stored;
    summary->residual_norm = s->now.residual * s->b_scale;
    summary->solution_norm = s->now.x * s->b_scale;
    KEEL_PASS(
        keel__combine_arrays(&s->job, x->size, (keel__combine_args){x->data, s->b_scale, {s->x}}));
    KEEL_PASS(keel__norm_of_cols(s, x->data, &stored));
    if (summary->converged && s->now.x > 0 &&
        !(isnormal(stored) && fabs(stored / summary->solution_norm - 1) < 1e-6))
        return KEEL_FAIL(KEEL_ERR_NUMERIC, "the solution is outside the range of %s",
                         x->data.f32 ? "f32" : "f64");
    return KEEL_OK;
}

/* Returns KEEL_OK whatever the verdict. */
static keel_status solve_column(keel_solver *s, keel_vector b, keel_vector x)
{
    double called = keel_clock();
    KEEL_PASS(prepare(s));
    s->summary =
        (keel_solve_summary){s->job.stream->queue.device, .startup_seconds = keel_clock() - called};
    KEEL_PASS(keel__system_take(s, &b));
    KEEL_PASS(try_in_turn(s, &x));
    if (s->options.consistent && s->summary.converged) KEEL_PASS(keel__confirm_consistent(s));
    KEEL_PASS(hand_over(s, &x));
    s->summary.seconds = keel_clock() - called - s->summary.startup_seconds;
    return KEEL_OK;
}

static keel_solve_summary joined(keel_solve_summary earlier, keel_solve_summary next)
{
    keel_solve_summary all = earlier.converged ? next : earlier;
    all.iterations = earlier.iterations + next.iterations;
    all.residual_norm = hypot(earlier.residual_norm, next.residual_norm);
    all.solution_norm = hypot(earlier.solution_norm, next.solution_norm);
    all.startup_seconds = earlier.startup_seconds + next.startup_seconds;
    all.seconds = earlier.seconds + next.seconds;
    return all;
}

static keel_status solve_columns(keel_solver *s, keel_view b, keel_view x, keel_solve_summary *all)
{
    keel_status status;
    keel__arrays temporary = {s->job.stream};
    keel_view from, to;
    *all = (keel_solve_summary){s->job.stream->queue.device, .converged = true, "b has no columns"};
    s->cancelled = false;
    KEEL_TRY(keel__not_capturing(s->job.stream, "a solve"));
    KEEL_TRY(keel__columns_open(&temporary, b, "b", true, &from));
    KEEL_TRY(keel__columns_open(&temporary, x, "x", s->options.from_x, &to));
    for (s->column = 0; s->column < b.cols && !s->cancelled; s->column++) {
        s->earlier_iterations = all->iterations;
        KEEL_TRY(solve_column(s, keel__column(from, s->column), keel__column(to, s->column)));
        *all = joined(*all, s->summary);
    }
    KEEL_TRY(keel__columns_write_back(keel_view_cols(to, 0, s->column),
                                      keel_view_cols(x, 0, s->column)));
done:
    keel__arrays_release(&temporary);
    return status;
}

static keel_status solve(keel_solver *s, keel_view b, keel_view x,
                         const keel_solve_options *options, keel_solve_summary *summary)
{
    KEEL__REQUIRE(b.rows == s->op.rows && x.rows == s->op.cols && b.cols == x.cols,
                  "A is " KEEL__SHAPE_FORMAT ", but b is " KEEL__SHAPE_FORMAT
                  " and x " KEEL__SHAPE_FORMAT,
                  s->op.rows, s->op.cols, b.rows, b.cols, x.rows, x.cols);
    KEEL_PASS(read_options(s, options));
    const keel_solve_options *o = &s->options;
    KEEL_PASS(keel__shares_agree(
        &s->job, KEEL_OK,
        KEEL__TOKEN((double)b.cols, o->d != NULL, o->from_x, o->consistent, o->tolerance,
                    o->model_tolerance, (double)o->min_iterations, (double)o->max_iterations)));
    keel_solve_summary all;
    KEEL_PASS(solve_columns(s, b, x, &all));
    if (summary) *summary = all;
    if (all.converged) return KEEL_OK;
    return KEEL_FAIL(s->cancelled ? KEEL_ERR_CANCELLED : KEEL_ERR_CONVERGENCE,
                     "%s did not converge: %s; after %" PRId64
                     " iterations the residual norm is %g",
                     keel_method_name(all.method), all.reason, all.iterations, all.residual_norm);
}

keel_status keel_solver_solve_view(keel_solver *solver, keel_view b, keel_view x,
                                   const keel_solve_options *options, keel_solve_summary *summary)
{
    KEEL__NOT_NULL(solver);
    return keel__shares_end(&solver->job, solve(solver, b, x, options, summary));
}

keel_status keel_solver_solve(keel_solver *solver, const keel_vector *b, keel_vector *x,
                              const keel_solve_options *options, keel_solve_summary *summary)
{
    KEEL__NOT_NULL(solver);
    keel_status status;
    KEEL_TRY(keel__vector_check(b, "b", solver->op.rows, solver->job.stream));
    KEEL_TRY(keel__vector_check(x, "x", solver->op.cols, solver->job.stream));
    KEEL_TRY(solve(solver, keel_vector_view(b), keel_vector_view(x), options, summary));
done:
    return keel__shares_end(&solver->job, status);
}

keel_status keel_solve(keel_sparse *a, keel_method method, const keel_vector *b, keel_vector *x,
                       const keel_solve_options *options, keel_solve_summary *summary)
{
    keel_solver *solver;
    KEEL_PASS(keel_solver_create(a, &(keel_solver_options){method}, &solver));
    keel_status status = keel_solver_solve(solver, b, x, options, summary);
    keel_solver_destroy(solver);
    return status;
}
