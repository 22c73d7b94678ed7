/* Each method's correction, and the verdict on the result. */
#include "dense/factor.h"
#include "solve/solver.h"

static bool is_dense(keel_method method)
{
    return method >= KEEL_METHOD_CHOLESKY;
}

static bool is_normal(keel_method method)
{
    return method == KEEL_METHOD_CGNR || method == KEEL_METHOD_SCHUR ||
           method == KEEL_METHOD_DENSE_SCHUR;
}

keel_status keel__plan_check(const keel_solver_options *plan, bool has_matrix, int64_t rows,
                             int64_t cols)
{
    enum { AUTO = 1, NONE = 2, JACOBI = 4, BLOCK = 8, SCHUR = 16, CUSTOM = 32 };
    static const int takes[KEEL_METHOD_SVD + 1] = {[KEEL_METHOD_CG] = JACOBI | CUSTOM,
                                                   [KEEL_METHOD_CGNR] = JACOBI | BLOCK | CUSTOM,
                                                   [KEEL_METHOD_LSMR] = JACOBI,
                                                   [KEEL_METHOD_SCHUR] =
                                                       JACOBI | BLOCK | SCHUR | CUSTOM};
    keel_method m = plan->method;
    KEEL__REQUIRE((unsigned)m <= KEEL_METHOD_SVD, "%d is not a method", (int)m);
    KEEL__REQUIRE((unsigned)plan->preconditioner <= KEEL_PRECONDITIONER_CUSTOM,
                  "%d is not a preconditioner", (int)plan->preconditioner);
    const char *method = keel_method_name(m),
               *preconditioner = keel_preconditioner_name(plan->preconditioner);
    int bit = 1 << plan->preconditioner;
    KEEL__REQUIRE(bit & (takes[m] | AUTO | (m == KEEL_METHOD_AUTO ? 0 : NONE)),
                  "the method %s does not take the preconditioner %s", method, preconditioner);
    KEEL__REQUIRE(has_matrix || (m <= KEEL_METHOD_LSMR && bit & (AUTO | NONE | CUSTOM)),
                  "the method %s with the preconditioner %s needs a matrix, and not an operator",
                  method, preconditioner);
    KEEL__REQUIRE(!plan->reducer.sum ||
                      (has_matrix && bit != CUSTOM && m != KEEL_METHOD_CG && !is_dense(m)),
                  "shares of a problem need a matrix, keel's own preconditioners, and the method "
                  "cgnr, lsmr, schur, dense-schur or auto");
    KEEL__REQUIRE((bit == CUSTOM) == (plan->custom.apply != NULL),
                  "the preconditioner is %s, but the custom operator is %s", preconditioner,
                  plan->custom.apply ? "set" : "not set");
    KEEL__REQUIRE(
        rows == cols || (m != KEEL_METHOD_CG && m != KEEL_METHOD_CHOLESKY && m != KEEL_METHOD_LU),
        "the method %s needs a square matrix, not " KEEL__SHAPE_FORMAT, method, rows, cols);
    return KEEL_OK;
}

static keel_preconditioner preconditioner_for(const keel_solver *s, keel_method method)
{
    if (s->plan.preconditioner) return s->plan.preconditioner;
    if (!s->a ||
        (method != KEEL_METHOD_CG && method != KEEL_METHOD_CGNR && method != KEEL_METHOD_SCHUR))
        return KEEL_PRECONDITIONER_NONE;
    /* Blocks that are very wide cost more to factor than they save. */
    if (method == KEEL_METHOD_CG || s->widest > 64 || s->blocks_differ ||
        (s->widest <= 1 && method == KEEL_METHOD_CGNR))
        return KEEL_PRECONDITIONER_JACOBI;
    return method == KEEL_METHOD_SCHUR ? KEEL_PRECONDITIONER_SCHUR_JACOBI
                                       : KEEL_PRECONDITIONER_BLOCK_JACOBI;
}

static bool tell_caller(void *context, const keel__progress *progress)
{
    const keel_solver *s = context;
    keel_solve_progress told = {
        s->summary.method, s->earlier_iterations + s->summary.iterations + progress->iterations,
        progress->residual, s->column};
    return !s->options.progress || s->options.progress(s->options.progress_context, &told);
}

/* For a method that has no iterations to do this between. */
static keel_status ask_caller(keel_solver *s, keel__progress *progress, bool *go_on)
{
    *go_on = tell_caller(s, progress);
    KEEL_PASS(keel__shares_vote(&s->job, go_on, 0));
    if (!*go_on) progress->stop = KEEL__CANCELLED;
    return KEEL_OK;
}

static keel__watch watch_of(keel_solver *s)
{
    return (keel__watch){tell_caller, s, s->a && !s->plan.custom.apply};
}

static bool scales_columns(const keel_solver *s)
{
    return s->summary.method == KEEL_METHOD_LSMR &&
           s->summary.preconditioner == KEEL_PRECONDITIONER_JACOBI;
}

static keel_status scale_columns(const keel__job *job, const keel_solver *s, double by,
                                 const double *x, double *y)
{
    return keel__combine_arrays(
        job, s->op.cols,
        (keel__combine_args){
            {y}, by, keel__doubles(x), .weight = {scales_columns(s) ? s->scale : NULL}});
}

static keel_status multiply(const keel__job *job, const void *context, const double *x, double *y)
{
    const keel_solver *s = context;
    if (!scales_columns(s)) return keel__system_multiply(job, s, KEEL_PLAIN, 1 / s->a_scale, x, y);
    KEEL_PASS(scale_columns(job, s, 1, x, s->over_cols));
    return keel__system_multiply(job, s, KEEL_PLAIN, 1, s->over_cols, y);
}

static keel_status transpose(const keel__job *job, const void *context, const double *x, double *y)
{
    const keel_solver *s = context;
    KEEL_PASS(keel__system_multiply(job, s, KEEL_TRANSPOSED, scales_columns(s) ? 1 : 1 / s->a_scale,
                                    x, y));
    return scales_columns(s) ? scale_columns(job, s, 1, y, y) : KEEL_OK;
}

static keel_status multiply_normal(const keel__job *job, const void *context, const double *x,
                                   double *y)
{
    const keel_solver *s = context;
    if (s->a) return keel__sparse_normal(job, s->a, s->options.d ? s->damping : NULL, x, y);
    KEEL_PASS(keel__system_multiply(job, s, KEEL_PLAIN, 1, x, s->over_rows));
    return keel__system_multiply(job, s, KEEL_TRANSPOSED, 1, s->over_rows, y);
}

static keel_status apply_custom(const keel__job *job, const void *context, const double *x,
                                double *y)
{
    return keel__apply_callers(job, context, KEEL_PLAIN, x, y);
}

static keel__operator custom_of(const keel_solver *s)
{
    return (keel__operator){s->plan.custom.apply ? apply_custom : NULL, &s->plan.custom};
}

/* On A / a_scale. */
static keel_status run_cg(keel_solver *s, keel__limits limits, const double *b, double *x,
                          keel__progress *progress)
{
    bool jacobi = s->summary.preconditioner == KEEL_PRECONDITIONER_JACOBI;
    if (!s->cg.state) KEEL_PASS(keel__cg_reserve(&s->arrays, s->op.cols, &s->cg));
    if (jacobi) KEEL_PASS(keel__system_invert_diagonal(s));
    s->cg.limits = limits, s->cg.b = b, s->cg.x = x;
    return keel__cg_solve(
        &s->job, (keel__cg){s->op.cols, {multiply, s}, custom_of(s), jacobi ? s->scale : NULL},
        s->cg, watch_of(s), progress);
}

static int64_t system_rows(const keel_solver *s)
{
    return s->op.rows + (s->options.d ? s->op.cols : 0);
}

static keel_status run_lsmr(keel_solver *s, keel__limits limits, keel__progress *progress)
{
    if (!s->lsmr.state)
        KEEL_PASS(keel__lsmr_reserve(&s->arrays, s->op.rows + s->op.cols, s->op.cols, &s->lsmr));
    if (scales_columns(s))
        KEEL_PASS(keel__invert_column_norms(&s->job, s->a, s->damping, true, s->scale));
    s->lsmr.limits = limits, s->lsmr.b = s->residual, s->lsmr.x = s->dx;
    bool one_pass = s->a && !s->a->over_rows && !s->options.d && !scales_columns(s);
    return keel__lsmr_solve(&s->job,
                            (keel__lsmr){system_rows(s),
                                         s->op.cols,
                                         {multiply, s},
                                         {transpose, s},
                                         one_pass ? s->a : NULL,
                                         1 / s->a_scale,
                                         s->options.d != NULL},
                            s->lsmr, watch_of(s), progress);
}

static keel_status prepare_normal(keel_solver *s)
{
    keel__normal *n = &s->normal;
    if (n->method != s->summary.method) {
        keel__normal_release(n);
        *n = (keel__normal){
            s->a, s->summary.method, s->summary.preconditioner, {multiply_normal, s}, custom_of(s)};
        keel_status status = keel__normal_create(s->job.stream, s->op.cols, n);
        if (status != KEEL_OK) keel__normal_release(n);
        KEEL_PASS(status);
    }
    return keel__normal_take_values(&s->job, n);
}

keel_method keel__factored_by(const keel_solver *s)
{
    bool same =
        s->a && !s->options.d && !s->a->written_in_graph && s->factored_revision == s->a->revision;
    return same ? s->factored_by : KEEL_METHOD_AUTO;
}

/* Writes [A; D] out, where the factor will be, and factors it. */
static keel_status prepare_dense(keel_solver *s, bool *regular)
{
    static const keel_factorisation kinds[] = {KEEL_CHOLESKY, KEEL_LU, KEEL_QR, KEEL_SVD};
    keel_factorisation kind = kinds[s->summary.method - KEEL_METHOD_CHOLESKY];
    keel_view shape = {s->job.stream, .rows = system_rows(s), s->op.cols};
    if (keel__factored_by(s) == s->summary.method) return KEEL_OK;
    s->factored_by = KEEL_METHOD_AUTO;
    if (!s->factor || s->factor->asked != kind || s->factor->shape.rows != shape.rows) {
        keel_factor_destroy(s->factor);
        s->factor = NULL;
        KEEL_PASS(keel__factor_allocate(kind, shape, &s->factor));
    }
    keel_view room = keel__factor_room(s->factor);
    KEEL_PASS(keel_view_zero(room));
    KEEL_PASS(keel__storage_visit(
        &s->a->stored, room.stream,
        (keel__visit){KEEL__DENSE, {room.data}, keel__row_step(room), keel__col_step(room)}));
    if (s->options.d)
        KEEL_PASS(keel__map_view((keel__mapping){
            1, keel_column_major(room.stream, KEEL_F64, s->d, room.cols, 1, room.cols), 0,
            keel__diagonal_of(keel_view_rows(room, s->op.rows, room.cols))}));
    keel__kept_error error;
    keel__error_keep(&error);
    keel_status status = keel_factor_update(s->factor, room);
    *regular = status == KEEL_OK;
    if (*regular && !s->options.d)
        s->factored_by = s->summary.method, s->factored_revision = s->a->revision;
    if (status != KEEL_ERR_NUMERIC) return status;
    keel__error_restore(&error);
    return KEEL_OK;
}

/* Sets dx. */
static keel_status correct(keel_solver *s, keel__limits limits, keel__progress *progress)
{
    keel_method method = s->summary.method;
    int64_t rows = system_rows(s), cols = s->op.cols;
    if (is_normal(method))
        return keel__normal_solve(&s->job, &s->normal, cols, s->damping,
                                  (keel__cg_args){.limits = limits, s->gradient, s->dx},
                                  watch_of(s), progress);
    if (is_dense(method)) {
        *progress = (keel__progress){KEEL__FACTORED};
        return keel_factor_solve(
            s->factor, keel_column_major(s->job.stream, KEEL_F64, s->residual, rows, 1, rows),
            keel_column_major(s->job.stream, KEEL_F64, s->dx, cols, 1, cols));
    }
    KEEL_PASS(method == KEEL_METHOD_CG ? run_cg(s, limits, s->residual, s->dx, progress)
                                       : run_lsmr(s, limits, progress));
    return scale_columns(&s->job, s, scales_columns(s) ? 1 : 1 / s->a_scale, s->dx, s->dx);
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
    if (!scales_columns(s)) size = fmax(size, progress->operator_norm * s->a_scale);
    *holds = s->now.gradient / size <= fmax(tolerance, 1e-11) * (size * s->now.x + s->b_norm) ||
             s->now.gradient == 0;
    return KEEL_OK;
}

/* CG's correction is the shortest only if it lies in A's range, that is if A y = dx has a solution.
 */
static keel_status confirm_shortest(keel_solver *s, keel__limits limits, keel__progress *progress,
                                    bool *holds)
{
    double length, miss;
    KEEL_PASS(keel__norm(&s->job, s->op.cols, keel__doubles(s->dx), &length));
    if (length == 0) return KEEL_OK;
    KEEL_PASS(keel__axpby(&s->job, s->op.cols, 1 / length, s->dx, 0, s->dx));
    KEEL_PASS(run_cg(s, (keel__limits){limits.max_iterations, .tolerance = 1e-8}, s->dx,
                     s->over_cols, progress));
    s->summary.iterations += progress->iterations;
    KEEL_PASS(multiply(&s->job, s, s->over_cols, s->over_rows));
    KEEL_PASS(keel__axpby(&s->job, s->op.cols, 1, s->dx, -1, s->over_rows));
    KEEL_PASS(keel__norm(&s->job, s->op.cols, keel__doubles(s->over_rows), &miss));
    *holds = progress->stop == KEEL__CONVERGED && miss <= 1e-7;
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
        limits.tolerance = !is_normal(attempt.method) ? 1e-14 : round == 0 ? 1e-11 : 1e-6;
    return limits;
}

keel_status keel__attempt_solve(keel_solver *s, keel__attempt attempt)
{
    keel_solve_summary *summary = &s->summary;
    keel_method method = summary->method = attempt.method;
    keel__progress progress = {KEEL__INDEFINITE, .residual = 1};
    bool going = true;
    summary->preconditioner = preconditioner_for(s, method);
    if (is_normal(method)) KEEL_PASS(prepare_normal(s));
    if (is_dense(method)) KEEL_PASS(ask_caller(s, &progress, &going));
    if (is_dense(method) && going) KEEL_PASS(prepare_dense(s, &going));

    /* The normal equations square the condition number, and a small residual then says little. So
     * unless the caller asked for less, they are solved again until x stands still. Factors get one
     * refinement. */
    bool until_still =
        is_normal(method) && s->options.tolerance == 0 && s->options.model_tolerance == 0;
    int rounds = until_still ? 8 : is_dense(method) ? 2 : 1;
    double change = INFINITY, before;
    for (int round = 0; going && round < rounds; round++) {
        KEEL_PASS(correct(s, limits_for(s, attempt, round), &progress));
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
        KEEL_PASS(confirm_shortest(s, limits_for(s, attempt, 0), &progress, &summary->converged));
        if (!summary->converged)
            summary->reason = "the answer could not be shown to be the shortest";
    }
    s->cancelled = progress.stop == KEEL__CANCELLED;
    if (s->cancelled) summary->reason = reason_for(progress.stop);
    return KEEL_OK;
}
