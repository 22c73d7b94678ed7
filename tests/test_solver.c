/* Every method and preconditioner, and what a reused solver promises. */
#include "samples.h"

static void release_solver(void *s)
{
    keel_solver_destroy(s);
}

static keel_solver *solver_of(keel_sparse *a, keel_method method,
                              keel_preconditioner preconditioner)
{
    keel_solver *s;
    OK(keel_solver_create(a, &(keel_solver_options){method, preconditioner}, &s));
    defer(release_solver, s);
    return s;
}

/* `d` may be NULL. */
static double *damped_solution(dense a, const double *d, const double *b)
{
    dense t = dense_transpose(a), normal = dense_product(t, a);
    for (int64_t j = 0; d && j < a.cols; j++) normal.at[j * a.cols + j] += d[j] * d[j];
    return dense_solve(normal, dense_multiply(t, b));
}

static keel_status halve(void *, keel_transpose, const keel_vector *x, keel_vector *y)
{
    return keel_vector_combine(0.5, x, 0, y, y);
}

/* Solves, or is refused with the method's name. */
static bool try_combination(keel_stream *stream, keel_sparse *a, keel_solver_options plan,
                            const keel_vector *b, const keel_vector *d, const double *expected)
{
    keel_sparse_info info = keel_sparse_get_info(a);
    int64_t unknowns = info.cols - (plan.method == KEEL_METHOD_SCHUR ? info.e_cols : 0);
    if (plan.preconditioner == KEEL_PRECONDITIONER_CUSTOM)
        plan.custom = (keel_operator){unknowns, unknowns, halve};
    keel_vector *x = vector_of(stream, info.cols, repeated(NAN, info.cols));
    keel_solver *s;
    keel_solve_summary summary;
    keel_status status = keel_solver_create(a, &plan, &s);
    if (status == KEEL_OK) status = keel_solver_solve(s, b, x, &(keel_solve_options){d}, &summary);
    keel_solver_destroy(s);
    if (status == KEEL_ERR_ARG) {
        CHECK(strstr(keel_last_error(), keel_method_name(plan.method)));
        return false;
    }
    OK(status);
    CHECK(summary.converged && summary.reason && (!plan.method || summary.method == plan.method));
    CLOSE(values_of(x), expected, info.cols, 1e-8);
    return true;
}

static int try_all(keel_stream *stream, keel_sparse *a, dense reference, const double *d,
                   uint64_t *random)
{
    const double *b = random_values(random, reference.rows),
                 *expected = damped_solution(reference, d, b);
    const keel_vector *b_vector = vector_of(stream, reference.rows, b),
                      *d_vector = d ? vector_of(stream, reference.cols, d) : NULL;
    int solved = 0;
    for (keel_method m = KEEL_METHOD_AUTO; m <= KEEL_METHOD_SVD; m++)
        for (keel_preconditioner p = KEEL_PRECONDITIONER_AUTO; p <= KEEL_PRECONDITIONER_CUSTOM; p++)
            solved += try_combination(stream, a, (keel_solver_options){m, p}, b_vector, d_vector,
                                      expected);
    return solved;
}

enum { FOR_ANY_MATRIX = 21, FOR_DEFINITE_ONES = 8 };

DEVICE_TEST(every_combination_solves_a_small_system_or_is_refused_by_name)
{
    uint64_t random = 1;
    dense tall = dense_random(4, 2, &random), square = {2, 2, (double[]){3, 1, 1, 2}};
    for (int damped = 0; damped < 2; damped++) {
        const double *d = damped ? (double[]){0.5, 0} : NULL;
        CHECK(try_all(stream, sparse_of(stream, tall), tall, d, &random) == FOR_ANY_MATRIX);
        CHECK(try_all(stream, sparse_of(stream, square), square, d, &random) ==
              FOR_ANY_MATRIX + !damped * FOR_DEFINITE_ONES);
    }
}

DEVICE_TEST(every_combination_solves_damped_block_systems)
{
    static const sample_kind kinds[] = {GROUPS_SHARED_E, GROUPS_ONLY_E, RAGGED,     RAGGED,
                                        RAGGED,          COMMON_SHAPES, DEGENERATE, DEGENERATE};
    uint64_t random = 2;
    for (int i = 0; i < LENGTH(kinds); i++) {
        release_deferred();
        const sample *m =
            draw_sample(stream, kinds[i], &(keel_sparse_options){.deterministic = i == 3}, &random);
        double *d = random_values(&random, m->reference.cols);
        for (int64_t j = 0; j < m->reference.cols; j++) d[j] += 2;
        CHECK(try_all(stream, m->a, m->reference, d, &random) == FOR_ANY_MATRIX);
    }
}

DEVICE_TEST(a_block_preconditioner_is_exact_for_a_single_block)
{
    /* Each E block has one row block, and all share one F block, so Schur-Jacobi's block is all of
     * S. */
    uint64_t random = 3;
    for (int count = 20; count <= 400; count *= 20) { /* in bands, and in tiles */
        keel_block *rows = zeroed(count, sizeof *rows), *cols = zeroed(count + 1, sizeof *cols);
        int32_t *first = zeroed(count + 1, sizeof *first),
                *block = zeroed(2L * count, sizeof *block);
        for (int i = 0; i < count; i++) {
            rows[i] = (keel_block){2, 2 * i}, cols[i] = (keel_block){3, 3 * i};
            first[i + 1] = 2 * i + 2, block[2L * i] = count, block[2L * i + 1] = i;
        }
        cols[count] = (keel_block){9, 3 * count};
        keel_sparse *a;
        OK(keel_sparse_from_structure(stream,
                                      &(keel_structure){count, count + 1, 2L * count, rows, cols,
                                                        first, block, .e_blocks = count},
                                      NULL, &a));
        defer(release_sparse, a);
        OK(keel_sparse_set_values(a, KEEL_F64, random_values(&random, 24L * count)));
        int64_t n = keel_sparse_cols(a);
        keel_solve_summary summary;
        OK(keel_solve(
            a, KEEL_METHOD_SCHUR, vector_of(stream, 2L * count, random_values(&random, 2L * count)),
            vector_of(stream, n, NULL),
            &(keel_solve_options){vector_of(stream, n, repeated(0.5, n)), .tolerance = 1e-10},
            &summary));
        CHECK(summary.iterations == 1 &&
              summary.preconditioner == KEEL_PRECONDITIONER_SCHUR_JACOBI);
    }
}

DEVICE_TEST(a_solver_takes_new_values_and_damping_without_allocating)
{
    static const keel_method methods[] = {KEEL_METHOD_CGNR, KEEL_METHOD_LSMR, KEEL_METHOD_SCHUR,
                                          KEEL_METHOD_DENSE_SCHUR};
    uint64_t random = 4;
    const sample *m = draw_sample(stream, COMMON_SHAPES, &(keel_sparse_options){KEEL_F32}, &random);
    dense a = m->reference;
    const double *b = random_floats(&random, a.rows);
    keel_vector *b_vector = vector_in(stream, KEEL_F32, a.rows, b),
                *x = vector_in(stream, KEEL_F32, a.cols, NULL),
                *d = vector_in(stream, KEEL_F32, a.cols, repeated(1, a.cols));
    for (int i = 0; i < LENGTH(methods); i++) {
        keel_solver *s = solver_of(m->a, methods[i], KEEL_PRECONDITIONER_AUTO);
        OK(keel_solver_solve(s, b_vector, x, &(keel_solve_options){d}, NULL));
        int64_t before = stats_of(keel_stream_device(stream)).allocations;
        for (int64_t k = 0; k < m->structure.value_count; k++) m->values[k] *= -0.5;
        OK(keel_sparse_set_values(m->a, KEEL_F64, m->values));
        OK(keel_vector_scale(d, 0.25));
        OK(keel_solver_solve(s, b_vector, x, &(keel_solve_options){d}, NULL));
        CHECK(stats_of(keel_stream_device(stream)).allocations == before);
        CLOSE(values_of(x), damped_solution(dense_of(&m->structure, m->values), values_of(d), b),
              a.cols, 1e-7);
    }
}

static keel_status apply_matrix(void *a, keel_transpose op, const keel_vector *x, keel_vector *y)
{
    return keel_sparse_multiply(a, op, 1, x, 0, y);
}

DEVICE_TEST(the_callers_operator_is_solved_from_a_guess)
{
    uint64_t random = 5;
    dense tall = dense_random(90, 60, &random), a = dense_product(dense_transpose(tall), tall);
    const double *b = random_values(&random, 60), *expected = dense_solve(a, b);
    const keel_operator op = {60, 60, apply_matrix, sparse_of(stream, a)};
    keel_solver *s;
    for (keel_method method = KEEL_METHOD_AUTO; method <= KEEL_METHOD_LSMR; method++) {
        OK(keel_solver_create_for_operator(stream, &op, &(keel_solver_options){method}, &s));
        defer(release_solver, s);
        keel_vector *x = vector_of(stream, 60, random_values(&random, 60));
        keel_solve_summary first, again;
        OK(keel_solver_solve(s, vector_of(stream, 60, b), x, &(keel_solve_options){.from_x = true},
                             &first));
        CLOSE(values_of(x), expected, 60, 1e-8);
        if (method != KEEL_METHOD_CG && method != KEEL_METHOD_CGNR) continue;
        OK(keel_solver_solve(s, vector_of(stream, 60, b), x,
                             &(keel_solve_options){.from_x = true, .tolerance = 1e-6}, &again));
        CHECK(again.iterations <= 1 && first.iterations > 20);
    }
    REFUSED(
        KEEL_ERR_ARG, "needs a matrix",
        keel_solver_create_for_operator(stream, &op, &(keel_solver_options){KEEL_METHOD_QR}, &s));
}

static bool stop_after_ten(void *context, const keel_solve_progress *progress)
{
    *(double *)context = progress->residual;
    return progress->iterations < 10;
}

/* Q = x^T A^T A x - 2 x^T A^T b is |b - A x|^2 - |b|^2. */
DEVICE_TEST(cgnr_stops_by_each_of_its_rules)
{
    uint64_t random = 6;
    dense a = dense_random(70, 60, &random);
    keel_solver *s = solver_of(sparse_of(stream, a), KEEL_METHOD_CGNR, KEEL_PRECONDITIONER_NONE);
    keel_vector *b = vector_of(stream, 70, random_values(&random, 70)),
                *x = vector_of(stream, 60, NULL);
    keel_solve_summary summary;
    double b_norm, q = 0, last_q, residual = 0;
    int64_t settled = 0;
    OK(keel_vector_norm(b, &b_norm));
    do {
        last_q = q;
        REFUSED(KEEL_ERR_CONVERGENCE, "limit on iterations",
                keel_solver_solve(s, b, x, &(keel_solve_options){.max_iterations = ++settled},
                                  &summary));
        q = summary.residual_norm * summary.residual_norm - b_norm * b_norm;
    } while ((double)settled * (q - last_q) / q >= 0.05);
    OK(keel_solver_solve(s, b, x, &(keel_solve_options){.model_tolerance = 0.05}, &summary));
    CHECK(summary.iterations == settled && strstr(summary.reason, "quadratic model"));
    OK(keel_solver_solve(s, b, x, &(keel_solve_options){.tolerance = 0.9, .min_iterations = 25},
                         &summary));
    CHECK(summary.iterations == 25);

    REFUSED(KEEL_ERR_CANCELLED, "cancelled",
            keel_solver_solve(s, b, x, &(keel_solve_options){.progress = stop_after_ten, &residual},
                              &summary));
    CHECK(!summary.converged && summary.iterations < 20 && residual > 0 && residual < 1);
    OK(keel_solver_solve(s, vector_of(stream, 70, NULL), x, NULL, &summary));
    CHECK(summary.iterations == 0 && summary.solution_norm == 0);
}

static keel_status give_nans(void *, keel_transpose, const keel_vector *x, keel_vector *y)
{
    return keel_vector_combine(NAN, x, 0, y, y);
}

DEVICE_TEST(a_breakdown_is_never_called_success)
{
    keel_sparse *indefinite = sparse_of(stream, (dense){2, 2, (double[]){1, 3, 3, 1}}),
                *singular = sparse_of(stream, (dense){2, 2, (double[]){1, 1, 1, 1}});
    keel_vector *b = vector_of(stream, 2, (double[]){1, -2}), *x = vector_of(stream, 2, NULL);
    REFUSED(KEEL_ERR_CONVERGENCE, "not positive definite",
            keel_solve(indefinite, KEEL_METHOD_CG, b, x, NULL, NULL));
    for (keel_method method = KEEL_METHOD_DENSE_SCHUR; method <= KEEL_METHOD_QR; method++)
        REFUSED(KEEL_ERR_CONVERGENCE, "singular", keel_solve(singular, method, b, x, NULL, NULL));
    keel_solver *s;
    OK(keel_solver_create(
        indefinite,
        &(keel_solver_options){KEEL_METHOD_CGNR, KEEL_PRECONDITIONER_CUSTOM, {2, 2, give_nans}},
        &s));
    defer(release_solver, s);
    REFUSED(KEEL_ERR_CONVERGENCE, "broke down", keel_solver_solve(s, b, x, NULL, NULL));
    REFUSED(KEEL_ERR_NUMERIC, "A or D",
            keel_solve(indefinite, KEEL_METHOD_SCHUR, b, x,
                       &(keel_solve_options){vector_of(stream, 2, repeated(NAN, 2))}, NULL));
}

static bool note_column(void *context, const keel_solve_progress *progress)
{
    *(int64_t *)context |= (int64_t)1 << progress->column;
    return true;
}

DEVICE_TEST(a_dense_view_is_solved_for_many_columns_and_new_values)
{
    enum { M = 40, N = 7, K = 3, IN_A = M * N, IN_B = M * K, IN_X = N * K };
    uint64_t random = 1;
    keel_sparse *a;
    double *values = random_values(&random, IN_A), *truth = random_values(&random, IN_X),
           b[IN_B] = {}, x[IN_X];
    keel_view given = keel_column_major(NULL, KEEL_F64, values, M, N, M),
              b_view = keel_row_major(NULL, KEEL_F64, b, M, K, K),
              x_view = keel_row_major(NULL, KEEL_F64, x, N, K, K),
              truth_view = keel_row_major(NULL, KEEL_F64, truth, N, K, K);
    OK(keel_sparse_from_view(stream, given, NULL, &a));
    defer(release_sparse, a);
    keel_solver *s = solver_of(a, KEEL_METHOD_QR, KEEL_PRECONDITIONER_AUTO);
    for (int round = 0; round < 2; round++) {
        double expected[IN_B];
        int64_t seen = 0;
        OK(keel_gemm(1, given, truth_view, 0, keel_row_major(NULL, KEEL_F64, expected, M, K, K)));
        OK(keel_sparse_multiply_view(a, KEEL_PLAIN, truth_view, b_view));
        CLOSE(b, expected, IN_B, 1e-14);
        OK(keel_solver_solve_view(
            s, b_view, x_view,
            &(keel_solve_options){.consistent = true, .progress = note_column, &seen}, NULL));
        CLOSE(x, truth, IN_X, 1e-12);
        CHECK(seen == 7);
        /* The factor of the old values must not serve again. */
        OK(keel_sparse_set_values(a, KEEL_F64, values));
        given = keel_row_major(NULL, KEEL_F64, values, M, N, N);
    }
    b[0] += 1e-3;
    REFUSED(
        KEEL_ERR_CONVERGENCE, "does not satisfy A x = b",
        keel_solver_solve_view(s, b_view, x_view, &(keel_solve_options){.consistent = true}, NULL));
    REFUSED(KEEL_ERR_ARG, "A is 40 by 7, but b is 7 by 3",
            keel_solver_solve_view(s, x_view, x_view, NULL, NULL));
}
