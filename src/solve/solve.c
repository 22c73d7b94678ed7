/* keel_solve: chooses a method, and accepts its answer only if the true residual confirms it. */
#include "solve/krylov.h"
#include "sparse/matrix.h"

#include <keel/solve.h>
#include <strings.h>

static const char *const method_names[] = {"auto", "cg", "lsmr"};

const char *keel_method_name(keel_method method)
{
    return (unsigned)method < KEEL__LENGTH(method_names) ? method_names[method] : "unknown";
}

keel_status keel_method_parse(const char *name, keel_method *method)
{
    KEEL__NOT_NULL(name);
    KEEL__NOT_NULL(method);
    for (int m = 0; m < KEEL__LENGTH(method_names); m++) {
        if (strcasecmp(name, method_names[m]) != 0) continue;
        *method = (keel_method)m;
        return KEEL_OK;
    }
    return KEEL_FAIL(KEEL_ERR_ARG, "\"%s\" is not a method: write auto, cg or lsmr", name);
}

/* The solvers see A and b divided by powers of two, so that no square overflows or vanishes. */
typedef struct scaled_system {
    keel__job job;
    keel__arrays arrays;
    const keel_sparse *a;
    double a_scale, b_scale;
    double *b, *x;
    double *over_rows, *over_cols; /* workspace */
    double *inverse_diagonal;
    keel__limits limits;
} scaled_system;

static keel_status multiply(const keel__job *job, const void *context, const double *x, double *y)
{
    const scaled_system *s = context;
    return keel__sparse_multiply(job, s->a, KEEL_PLAIN, 1 / s->a_scale, x, 0, y);
}

static keel_status transpose(const keel__job *job, const void *context, const double *x, double *y)
{
    const scaled_system *s = context;
    return keel__sparse_multiply(job, s->a, KEEL_TRANSPOSED, 1 / s->a_scale, x, 0, y);
}

static keel_status jacobi(const keel__job *job, const void *context, const double *x, double *y)
{
    const scaled_system *s = context;
    return keel__combine_arrays(
        job, s->a->info.cols,
        (keel__combine_args){{y}, s->a_scale, keel__doubles(x), .weight = {s->inverse_diagonal}});
}

static keel_status set_up(scaled_system *s, const double *b)
{
    int64_t rows = s->a->info.rows, cols = s->a->info.cols;
    KEEL_PASS(KEEL__NEW_FILLED(&s->arrays, s->job.scratch, 1, 0));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->b, rows));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->over_rows, rows));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->over_cols, cols));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->inverse_diagonal, cols));

    KEEL_PASS(keel__magnitude(&s->job, rows, keel__doubles(b), &s->b_scale));
    if (isnan(s->b_scale)) return KEEL_FAIL(KEEL_ERR_NUMERIC, "b holds a NaN or an infinity");
    KEEL_PASS(keel__axpby(&s->job, rows, 1 / s->b_scale, b, 0, s->b));
    KEEL_PASS(keel__sparse_multiply(&s->job, s->a, KEEL_TRANSPOSED, 1, s->b, 0, s->over_cols));
    KEEL_PASS(keel__magnitude(&s->job, cols, keel__doubles(s->over_cols), &s->a_scale));
    if (isnan(s->a_scale))
        return KEEL_FAIL(KEEL_ERR_NUMERIC, "A holds a NaN, an infinity or values that overflow");
    return KEEL_OK;
}

typedef struct norms {
    double b, x, r; /* with r = b - A x, which is left in over_rows */
} norms;

static keel_status measure(const scaled_system *s, const double *b, const double *x, norms *norm)
{
    KEEL_PASS(multiply(&s->job, s, x, s->over_rows));
    KEEL_PASS(keel__axpby(&s->job, s->a->info.rows, 1, b, -1, s->over_rows));
    KEEL_PASS(keel__norm(&s->job, s->a->info.rows, keel__doubles(b), &norm->b));
    KEEL_PASS(keel__norm(&s->job, s->a->info.cols, keel__doubles(x), &norm->x));
    return keel__norm(&s->job, s->a->info.rows, keel__doubles(s->over_rows), &norm->r);
}

static keel_status confirmed_cg(const scaled_system *s, const keel__cg *cg, const double *b,
                                double *x, keel_solve_summary *summary)
{
    keel__progress progress;
    norms norm;
    KEEL_PASS(keel__cg_solve(&s->job, cg, b, x, s->limits, &progress));
    KEEL_PASS(measure(s, b, x, &norm));
    summary->iterations += progress.iterations;
    /* Relative to b alone: on a singular matrix x can grow until any residual looks small. */
    summary->converged =
        progress.stop == KEEL__CONVERGED && norm.r <= fmax(10 * s->limits.tolerance, 1e-7) * norm.b;
    return KEEL_OK;
}

static keel_status run_cg(scaled_system *s, bool may_be_singular, keel_solve_summary *summary)
{
    keel__cg cg;
    summary->method = KEEL_METHOD_CG;
    KEEL_PASS(keel__cg_create(&s->arrays, s->a->info.cols, (keel__operator){multiply, s},
                              (keel__operator){jacobi, s}, &cg));
    KEEL_PASS(confirmed_cg(s, &cg, s->b, s->x, summary));
    if (!summary->converged || !may_be_singular) return KEEL_OK;
    /* x is the shortest solution only if it lies in A's range, that is if A y = x has one. */
    return confirmed_cg(s, &cg, s->x, s->over_cols, summary);
}

static keel_status run_lsmr(const scaled_system *s, keel_solve_summary *summary)
{
    keel__progress progress;
    norms norm;
    double gradient, tolerance = fmax(10 * s->limits.tolerance, 1e-11);
    summary->method = KEEL_METHOD_LSMR;
    KEEL_PASS(keel__lsmr_solve(&s->job, s->a->info.rows, s->a->info.cols,
                               (keel__operator){multiply, s}, (keel__operator){transpose, s}, s->b,
                               s->x, s->limits, &progress));
    KEEL_PASS(measure(s, s->b, s->x, &norm));
    KEEL_PASS(transpose(&s->job, s, s->over_rows, s->over_cols));
    KEEL_PASS(keel__norm(&s->job, s->a->info.cols, keel__doubles(s->over_cols), &gradient));
    double norm_a = progress.operator_norm;
    summary->iterations += progress.iterations;
    summary->converged = progress.stop == KEEL__CONVERGED &&
                         gradient <= tolerance * norm_a * (norm_a * norm.x + norm.b);
    return KEEL_OK;
}

/* Whether A has a positive diagonal, whose inverse is then kept, and A x = A^T x for a random x. */
static keel_status probe_symmetry(const scaled_system *s, bool *symmetric)
{
    int64_t n = s->a->info.cols;
    if (s->a->info.rows != n) return KEEL_OK;
    keel__probe_args args = {s->inverse_diagonal, &s->job.scratch->result};
    double faults, product, difference;
    KEEL_PASS(keel_fill(s->job.stream, s->inverse_diagonal, 0, n * (int64_t)sizeof(double)));
    KEEL_PASS(keel__storage_visit(&s->a->stored, s->job.stream,
                                  (keel__visit){KEEL__DIAGONAL, {s->inverse_diagonal}}));
    KEEL_PASS(KEEL__RUN(&s->job, probe, &keel__no_shape, n, &args));
    KEEL_PASS(KEEL__FETCH(s->job.stream, faults, args.faults));
    if (faults > 0) return KEEL_OK;
    KEEL_PASS(KEEL__RUN(&s->job, scramble, &keel__no_shape, n, &(keel__reals){s->x}));
    KEEL_PASS(multiply(&s->job, s, s->x, s->over_rows));
    KEEL_PASS(keel__norm(&s->job, n, keel__doubles(s->over_rows), &product));
    KEEL_PASS(keel__sparse_multiply(&s->job, s->a, KEEL_TRANSPOSED, -1 / s->a_scale, s->x, 1,
                                    s->over_rows));
    KEEL_PASS(keel__norm(&s->job, n, keel__doubles(s->over_rows), &difference));
    *symmetric = difference <= 1e-13 * product;
    return KEEL_OK;
}

static keel_status run(scaled_system *s, keel_method method, keel_solve_summary *summary)
{
    bool symmetric = false;
    if (method != KEEL_METHOD_LSMR) KEEL_PASS(probe_symmetry(s, &symmetric));
    KEEL__REQUIRE(symmetric || method != KEEL_METHOD_CG,
                  "cg needs a symmetric matrix with a positive diagonal; use lsmr or auto");
    if (symmetric) KEEL_PASS(run_cg(s, method == KEEL_METHOD_AUTO, summary));
    if (!summary->converged && method != KEEL_METHOD_CG) KEEL_PASS(run_lsmr(s, summary));

    norms norm;
    int x_exponent = ilogb(s->b_scale) - ilogb(s->a_scale);
    KEEL_PASS(measure(s, s->b, s->x, &norm));
    summary->residual_norm = norm.r * s->b_scale;
    summary->solution_norm = ldexp(norm.x, x_exponent);
    if (summary->converged && norm.x > 0 && !isnormal(summary->solution_norm))
        return KEEL_FAIL(KEEL_ERR_NUMERIC, "the solution is outside the range of a double");
    /* In two steps, since the whole factor may overflow where x does not. */
    KEEL_PASS(keel__axpby(&s->job, s->a->info.cols, 0, NULL, ldexp(1, x_exponent / 2), s->x));
    KEEL_PASS(keel__axpby(&s->job, s->a->info.cols, 0, NULL, ldexp(1, x_exponent - x_exponent / 2),
                          s->x));
    return keel_stream_wait(s->job.stream);
}

static keel_status prepare(const keel_sparse *a)
{

    KEEL_PASS(keel__prepare(a->arrays.stream, &keel__cg_start, &keel__no_shape));
    KEEL_PASS(keel__prepare(a->arrays.stream, &keel__lsmr_u, &keel__no_shape));
    return keel__sparse_prepare(a, false);
}

keel_status keel_solve(keel_sparse *a, const keel_vector *b, keel_vector *x,
                       const keel_solve_options *options, keel_solve_summary *summary)
{
    KEEL__NOT_NULL(a);
    keel_stream *stream = a->arrays.stream;
    keel_solve_options o = options ? *options : (keel_solve_options){0};
    KEEL_PASS(keel__vector_check(b, "b", a->info.rows, stream));
    KEEL_PASS(keel__vector_check(x, "x", a->info.cols, stream));
    KEEL__REQUIRE(!b->data.f32 && !x->data.f32, "b and x must be in f64");
    KEEL__REQUIRE((unsigned)o.method < KEEL__LENGTH(method_names), "%d is not a method",
                  (int)o.method);
    KEEL__REQUIRE(o.max_iterations >= 0, "max_iterations is %" PRId64, o.max_iterations);
    KEEL__REQUIRE(o.tolerance >= 0 && o.tolerance < 1, "the tolerance is %g, not below 1",
                  o.tolerance);

    keel_status status;
    keel_solve_summary result = {.device = stream->queue.device};
    scaled_system s = {.job.stream = stream, .arrays.stream = stream, .a = a, .x = x->data.at};
    s.limits.tolerance = o.tolerance > 0 ? o.tolerance : 1e-14;
    s.limits.max_iterations =
        o.max_iterations ? o.max_iterations : 1000 + 100 * keel__min(a->info.rows, a->info.cols);
    double called = keel_clock();
    KEEL_TRY(prepare(a));
    result.startup_seconds = keel_clock() - called;
    KEEL_TRY(keel__transpose_expect(a));
    KEEL_TRY(set_up(&s, b->data.at));
    KEEL_TRY(run(&s, o.method, &result));
    result.seconds = keel_clock() - called - result.startup_seconds;
    if (summary) *summary = result;
    if (!result.converged)
        status =
            KEEL_FAIL(KEEL_ERR_CONVERGENCE,
                      "%s did not converge: after %" PRId64 " iterations the residual norm is %g",
                      keel_method_name(result.method), result.iterations, result.residual_norm);
done:
    keel__arrays_release(&s.arrays);
    return status;
}
