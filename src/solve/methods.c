/* Each method's correction. */
#include "dense/factor.h"
#include "solve/solver.h"

bool keel__tell_caller(void *solver, const keel__progress *progress)
{
    const keel_solver *s = solver;
    keel_solve_progress told = {
        s->summary.method, s->earlier_iterations + s->summary.iterations + progress->iterations,
        progress->residual, s->column};
    return !s->options.progress || s->options.progress(s->options.progress_context, &told);
}

static keel__watch watch_of(keel_solver *s)
{
    return (keel__watch){keel__tell_caller, s, s->a && !s->plan.custom.apply};
}

static keel_status scale_columns(const keel__job *job, const keel_solver *s, double by,
                                 const double *x, double *y)
{
    return keel__combine_arrays(
        job, s->op.cols,
        (keel__combine_args){
            {y}, by, keel__doubles(x), .weight = {keel__scales_columns(s) ? s->scale : NULL}});
}

static keel_status multiply(const keel__job *job, const void *context, const double *x, double *y)
{
    const keel_solver *s = context;
    if (!keel__scales_columns(s))
        return keel__system_multiply(job, s, KEEL_PLAIN, 1 / s->a_scale, x, y);
    KEEL_PASS(scale_columns(job, s, 1, x, s->over_cols));
    return keel__system_multiply(job, s, KEEL_PLAIN, 1, s->over_cols, y);
}

static keel_status transpose(const keel__job *job, const void *context, const double *x, double *y)
{
    const keel_solver *s = context;
    KEEL_PASS(keel__system_multiply(job, s, KEEL_TRANSPOSED,
                                    keel__scales_columns(s) ? 1 : 1 / s->a_scale, x, y));
    return keel__scales_columns(s) ? scale_columns(job, s, 1, y, y) : KEEL_OK;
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
    if (keel__scales_columns(s))
        KEEL_PASS(keel__invert_column_norms(&s->job, s->a, s->damping, true, s->scale));
    s->lsmr.limits = limits, s->lsmr.b = s->residual, s->lsmr.x = s->dx;
    bool one_pass = s->a && keel__one_pass_pays(s->a) && !s->options.d && !keel__scales_columns(s);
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

keel_status keel__method_prepare(keel_solver *s, bool *regular)
{
    if (keel__is_normal(s->summary.method)) return prepare_normal(s);
    return keel__is_dense(s->summary.method) ? prepare_dense(s, regular) : KEEL_OK;
}

keel_status keel__method_correct(keel_solver *s, keel__limits limits, keel__progress *progress)
{
    keel_method method = s->summary.method;
    int64_t rows = system_rows(s), cols = s->op.cols;
    if (keel__is_normal(method))
        return keel__normal_solve(&s->job, &s->normal, cols, s->damping,
                                  (keel__cg_args){.limits = limits, s->gradient, s->dx},
                                  watch_of(s), progress);
    if (keel__is_dense(method)) {
        *progress = (keel__progress){KEEL__FACTORED};
        return keel_factor_solve(
            s->factor, keel_column_major(s->job.stream, KEEL_F64, s->residual, rows, 1, rows),
            keel_column_major(s->job.stream, KEEL_F64, s->dx, cols, 1, cols));
    }
    KEEL_PASS(method == KEEL_METHOD_CG ? run_cg(s, limits, s->residual, s->dx, progress)
                                       : run_lsmr(s, limits, progress));
    return scale_columns(&s->job, s, keel__scales_columns(s) ? 1 : 1 / s->a_scale, s->dx, s->dx);
}

/* It is so only if it lies in A's range, that is if A y = dx has a solution. */
keel_status keel__confirm_shortest(keel_solver *s, keel__limits limits, keel__progress *progress,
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
