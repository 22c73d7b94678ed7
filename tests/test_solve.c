#include "samples.h"

static keel_solve_summary check_solution(keel_stream *stream, keel_sparse *a, const double *b,
                                         const double *expected)
{
    keel_solve_summary summary;
    keel_vector *x = vector_of(stream, keel_sparse_cols(a), NULL);
    OK(keel_solve(a, KEEL_METHOD_AUTO, vector_of(stream, keel_sparse_rows(a), b), x, NULL,
                  &summary));
    CHECK(summary.converged && summary.device == keel_stream_device(stream));
    CLOSE(values_of(x), expected, keel_sparse_cols(a), 1e-8);
    return summary;
}

static double *least_squares(dense a, const double *b)
{
    dense t = dense_transpose(a);
    return dense_solve(dense_product(t, a), dense_multiply(t, b));
}

static double *least_norm(dense a, const double *b)
{
    dense t = dense_transpose(a);
    return dense_multiply(t, dense_solve(dense_product(a, t), b));
}

DEVICE_TEST(solve_matches_dense_answers_for_every_shape)
{
    uint64_t random = 1;
    dense tall = dense_random(70, 40, &random), wide = dense_transpose(tall);
    dense spd = dense_product(wide, tall);
    const double *b = random_values(&random, 70);
    CHECK(check_solution(stream, sparse_of(stream, tall), b, least_squares(tall, b)).method !=
          KEEL_METHOD_AUTO);
    CHECK(check_solution(stream, sparse_of(stream, wide), b, least_norm(wide, b)).residual_norm <
          1e-10);
    keel_method method =
        check_solution(stream, sparse_of(stream, spd), b, dense_solve(spd, b)).method;
    CHECK(method == KEEL_METHOD_CG || method == KEEL_METHOD_CHOLESKY);

    dense indefinite = {2, 2, (double[]){1, 3, 3, 1}};
    check_solution(stream, sparse_of(stream, indefinite), (double[]){1, 11}, (double[]){4, -1});
}

DEVICE_TEST(solve_gives_the_shortest_solution_of_a_singular_system)
{
    /* A = B B^T has the pseudo-inverse (B^T)+ B+. One b lies in its range and one does not. */
    uint64_t random = 2;
    dense factor = dense_random(40, 25, &random), t = dense_transpose(factor);
    keel_sparse *a = sparse_of(stream, dense_product(factor, t));
    const double *sides[] = {dense_multiply(factor, random_values(&random, 25)),
                             random_values(&random, 40)};
    for (int i = 0; i < LENGTH(sides); i++)
        check_solution(stream, a, sides[i], least_norm(t, least_squares(factor, sides[i])));
}

DEVICE_TEST(solve_does_not_depend_on_units)
{
    static const double scales[][2] = {
        {1e-200, 1e-200}, {1e200, 1e200}, {1, 1e-250}, {1e-170, 1e100}};
    uint64_t random = 3;
    dense tall = dense_random(12, 8, &random),
          shapes[] = {tall, dense_product(dense_transpose(tall), tall)};
    for (int i = 0; i < LENGTH(scales) * LENGTH(shapes); i++) {
        const double *scale = scales[i / LENGTH(shapes)];
        dense a = shapes[i % LENGTH(shapes)], scaled = dense_zeros(a.rows, a.cols);
        double *b = random_values(&random, a.rows), *x = least_squares(a, b);
        for (int64_t k = 0; k < a.rows * a.cols; k++) scaled.at[k] = a.at[k] * scale[0];
        for (int64_t k = 0; k < a.rows; k++) b[k] *= scale[1];
        for (int64_t k = 0; k < a.cols; k++) x[k] *= scale[1] / scale[0];
        check_solution(stream, sparse_of(stream, scaled), b, x);
    }
}

DEVICE_TEST(solve_handles_zeros_and_empty_matrices)
{
    const double zeros[3] = {}, ones[] = {1, 1, 1};
    CHECK(check_solution(stream, sparse_of(stream, dense_zeros(1, 3)), ones, zeros).residual_norm ==
          1);
    check_solution(stream, sparse_of(stream, dense_zeros(0, 3)), ones, zeros);
    check_solution(stream, sparse_of(stream, dense_zeros(3, 0)), ones, zeros);
    check_solution(stream, sparse_of(stream, dense_zeros(0, 0)), ones, zeros);
    check_solution(stream, sparse_of(stream, (dense){1, 1, (double[]){2}}), zeros, zeros);
    check_solution(stream, sparse_of(stream, (dense){2, 1, (double[]){1, -1}}), ones, zeros);
}

DEVICE_TEST(solve_takes_block_matrices)
{
    uint64_t random = 4;
    sample *m = draw_sample(stream, GROUPS_BUNDLE, NULL, &random);
    dense t = dense_transpose(m->reference);
    const double *x = dense_multiply(t, random_values(&random, t.cols)); /* in the row space */
    check_solution(stream, m->a, dense_multiply(m->reference, x), x);
}

DEVICE_TEST(solve_reports_what_it_cannot_do)
{
    uint64_t random = 5;
    dense a = dense_random(30, 20, &random);
    double *b_values = random_values(&random, 30);
    keel_sparse *sparse = sparse_of(stream, a);
    keel_vector *b = vector_of(stream, 30, b_values), *x = vector_of(stream, 20, NULL);
    keel_solve_summary summary;
    REFUSED(KEEL_ERR_CONVERGENCE, "after 3 iterations",
            keel_solve(sparse, KEEL_METHOD_LSMR, b, x, &(keel_solve_options){.max_iterations = 3},
                       &summary));
    CHECK(!summary.converged && summary.iterations == 3);
    REFUSED(KEEL_ERR_ARG, "cg needs a symmetric",
            keel_solve(sparse_of(stream, dense_columns(dense_transpose(a), 0, 20)), KEEL_METHOD_CG,
                       x, x, NULL, NULL));
    a.at[7] = NAN;
    REFUSED(KEEL_ERR_NUMERIC, "A holds a NaN",
            keel_solve(sparse_of(stream, a), KEEL_METHOD_AUTO, b, x, NULL, NULL));
    b_values[3] = INFINITY;
    REFUSED(KEEL_ERR_NUMERIC, "b holds",
            keel_solve(sparse, KEEL_METHOD_AUTO, vector_of(stream, 30, b_values), x, NULL, NULL));
}

DEVICE_TEST(auto_turns_to_a_factorisation_when_an_iteration_stalls)
{
    /* Graded rows leave the solution well determined, but take LSMR for ever. */
    enum { N = 150 };
    uint64_t random = 6;
    dense a = dense_random(N, N, &random);
    for (int k = 0; k < N * N; k++) a.at[k] *= pow(10, -12.0 * floor(k / (double)N) / N);
    const double *x = random_values(&random, N);
    CHECK(check_solution(stream, sparse_of(stream, a), dense_multiply(a, x), x).method ==
          KEEL_METHOD_LU);
}
