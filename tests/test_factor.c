#include "reference.h"

static void release_factor(void *f)
{
    keel_factor_destroy(f);
}

static keel_factor *factor_of(keel_factorisation method, keel_view a)
{
    keel_factor *f;
    OK(keel_factor_create(method, a, &f));
    defer(release_factor, f);
    return f;
}

static dense solved(keel_stream *stream, keel_factor *f, int64_t unknowns, dense b)
{
    keel_view x = view_of(stream, KEEL_F64, b.cols % 2, dense_zeros(unknowns, b.cols));
    OK(keel_factor_solve(f, view_of(stream, KEEL_F64, b.cols % 3, b), x));
    return dense_from(x);
}

static dense gram_of(dense a)
{
    return dense_product(dense_transpose(a), a);
}

static dense with_junk_above(dense a)
{
    dense lower = dense_columns(a, 0, a.cols);
    for (int64_t k = 0; k < a.rows * a.cols; k++)
        if (k % a.cols > k / a.cols) lower.at[k] = NAN;
    return lower;
}

DEVICE_TEST(square_systems_are_solved_by_every_method)
{
    uint64_t random = 1;
    for (int round = 0; round < 48; round++) {
        release_deferred();
        keel_factorisation method = (keel_factorisation)(KEEL_CHOLESKY + round % 4);
        keel_precision precision = round & 4 && method != KEEL_MIXED_CHOLESKY ? KEEL_F32 : KEEL_F64;
        int64_t n = round < 8 ? round / 4 : 1 + random_below(&random, 90);
        keel_factor *f = NULL;
        for (int update = 0; update < 2; update++) {
            dense a = method < KEEL_LU ? gram_of(dense_random(2 * n + 3, n, &random))
                                       : dense_random(n, n, &random);
            for (int64_t i = 0; method >= KEEL_LU && i < n; i++) a.at[i * n + (i + 1) % n] += 20;
            keel_view v =
                view_of(stream, precision, round & 8, method < KEEL_LU ? with_junk_above(a) : a);
            if (update)
                OK(keel_factor_update(f, v));
            else
                f = factor_of(method, v);
            for (int64_t sides = 0; sides < 4; sides++) {
                dense x = dense_random(n, sides, &random);
                CLOSE(solved(stream, f, n, dense_product(a, x)).at, x.at, n * sides,
                      precision == KEEL_F32 ? 1e-5 : 1e-13);
            }
            CHECK(keel_factor_get_info(f).method == method);
        }
    }
}

DEVICE_TEST(qr_gives_least_squares_and_least_norm)
{
    uint64_t random = 2;
    dense tall = dense_random(70, 30, &random), wide = dense_transpose(tall),
          b = dense_random(70, 1, &random);
    CLOSE(solved(stream, factor_of(KEEL_QR, view_of(stream, KEEL_F64, false, tall)), 30, b).at,
          dense_solve(gram_of(tall), dense_multiply(wide, b.at)), 30, 1e-13);
    b.rows = 30;
    CLOSE(solved(stream, factor_of(KEEL_QR, view_of(stream, KEEL_F64, false, wide)), 70, b).at,
          dense_multiply(tall, dense_solve(gram_of(tall), b.at)), 70, 1e-13);
}

DEVICE_TEST(factors_do_not_depend_on_units)
{
    enum { N = 20 };
    uint64_t random = 3;
    for (keel_factorisation method = KEEL_CHOLESKY; method <= KEEL_QR; method++) {
        dense a = gram_of(dense_random(2L * N, N, &random)), x = dense_random(N, 1, &random),
              b = dense_product(a, x);
        double *unit = random_values(&random, N);
        for (int i = 0; i < N; i++)
            b.at[i] *= unit[i] = pow(10, (method < KEEL_LU ? 140 : 6) * unit[i]);
        for (int k = 0; k < N * N; k++) a.at[k] *= unit[k / N] * unit[k % N];
        keel_factor *f = factor_of(method, view_of(stream, KEEL_F64, false, a));
        dense got = solved(stream, f, N, b);
        for (int i = 0; i < N; i++) got.at[i] *= unit[i];
        CLOSE(got.at, x.at, N, method < KEEL_LU ? 1e-13 : 1e-7);
        CHECK(keel_factor_get_info(f).method == method);
    }
}

DEVICE_TEST(matrices_that_lack_a_rank_are_reported_whatever_the_rounding)
{
    uint64_t random = 4;
    for (int round = 0; round < 160; round++) {
        release_deferred();
        keel_factorisation method = (keel_factorisation)(KEEL_CHOLESKY + round % 4);
        keel_precision precision = round & 4 && method != KEEL_MIXED_CHOLESKY ? KEEL_F32 : KEEL_F64;
        int64_t n = 2 + random_below(&random, round % 3 ? 6 : 150),
                rows = method == KEEL_QR ? n + round % 3 * 40L : n;
        dense thin = {n - 1, n, random_values(&random, (n - 1) * n)};
        dense a = method < KEEL_LU ? gram_of(thin)
                                   : dense_product(dense_random(rows, n - 1, &random), thin);
        keel_factor *f;
        REFUSED(
            KEEL_ERR_NUMERIC, "",
            keel_factor_create(
                method, view_of(stream, precision, false, round & 8 ? a : dense_transpose(a)), &f));
    }
}

DEVICE_TEST(a_failure_names_its_cause_and_leaves_no_factor)
{
    keel_view good = view_of(stream, KEEL_F64, false, (dense){2, 2, (double[]){2, 1, 1, 2}}),
              indefinite = view_of(stream, KEEL_F64, false, (dense){2, 2, (double[]){1, 3, 3, 1}}),
              not_finite =
                  view_of(stream, KEEL_F64, false, (dense){2, 2, (double[]){1, 0, NAN, 1}}),
              b = view_of(stream, KEEL_F64, false, (dense){2, 1, (double[]){3, 3}});
    for (keel_factorisation method = KEEL_CHOLESKY; method <= KEEL_QR; method++) {
        keel_factor *f = factor_of(method, good);
        REFUSED(KEEL_ERR_NUMERIC, "", keel_factor_update(f, not_finite));
        if (method < KEEL_LU)
            REFUSED(KEEL_ERR_NUMERIC, "minor of order 2", keel_factor_update(f, indefinite));
        REFUSED(KEEL_ERR_ARG, "no factor", keel_factor_solve(f, b, b));
        REFUSED(KEEL_ERR_ARG, "A is 2 by 1, and the factor 2 by 2", keel_factor_update(f, b));
        OK(keel_factor_update(f, good));
        REFUSED(KEEL_ERR_ARG, "A is 2 by 2, B 2 by 1 and X 2 by 2", keel_factor_solve(f, b, good));
        keel_view in_place = view_of(stream, KEEL_F64, false, dense_from(b));
        OK(keel_factor_solve(f, in_place, in_place));
        CLOSE(dense_from(in_place).at, repeated(1, 2), 2, 1e-15);
    }
}

DEVICE_TEST(mixed_precision_refines_and_falls_back_by_itself)
{
    uint64_t random = 5;
    dense a = gram_of(dense_random(150, 100, &random)), x = dense_random(100, 2, &random);
    for (int64_t i = 0; i < 100; i++) x.at[2 * i] *= 1e-200;
    keel_factor *f = factor_of(KEEL_MIXED_CHOLESKY, view_of(stream, KEEL_F64, false, a));
    dense got = solved(stream, f, 100, dense_product(a, x));
    for (int j = 0; j < 2; j++)
        CLOSE(dense_columns(got, j, 1).at, dense_columns(x, j, 1).at, 100, 1e-13);
    CHECK(keel_factor_get_info(f).method == KEEL_MIXED_CHOLESKY &&
          keel_factor_get_info(f).refinements >= 1);

    f = factor_of(KEEL_MIXED_CHOLESKY,
                  view_of(stream, KEEL_F64, false, (dense){2, 2, (double[]){1, 1, 1, 1 + 1e-10}}));
    CHECK(keel_factor_get_info(f).method == KEEL_CHOLESKY);
    CLOSE(solved(stream, f, 2, (dense){2, 1, (double[]){3, 3 + 2e-10}}).at, ((double[]){1, 2}), 2,
          1e-5);
}

DEVICE_TEST(lu_turns_to_qr_where_pivoting_is_unstable)
{
    /* Wilkinson's matrix, whose last column doubles at each step. */
    enum { N = 80 };
    uint64_t random = 6;
    dense a = dense_zeros(N, N), x = dense_random(N, 1, &random);
    for (int k = 0; k < N * N; k++)
        a.at[k] = k / N == k % N || k % N == N - 1 ? 1 : -(k % N < k / N);
    keel_factor *f = factor_of(KEEL_LU, view_of(stream, KEEL_F64, false, a));
    CLOSE(solved(stream, f, N, dense_product(a, x)).at, x.at, N, 1e-12);
    CHECK(keel_factor_get_info(f).method == KEEL_QR);
}

DEVICE_TEST(an_ill_conditioned_matrix_is_solved_and_a_hopeless_one_refused)
{
    dense hilbert = dense_zeros(14, 14);
    for (int i = 0; i < 14; i++)
        for (int j = 0; j < 14; j++) hilbert.at[14 * i + j] = 1.0 / (i + j + 1);
    keel_view h = view_of(stream, KEEL_F64, false, hilbert),
              smaller = keel_view_block(h, 0, 0, 9, 9);
    for (keel_factorisation method = KEEL_CHOLESKY; method <= KEEL_QR; method++) {
        keel_factor *f;
        REFUSED(KEEL_ERR_NUMERIC, "", keel_factor_create(method, h, &f));
        dense ones = {9, 1, repeated(1, 9)};
        CLOSE(
            solved(stream, factor_of(method, smaller), 9, dense_product(dense_from(smaller), ones))
                .at,
            ones.at, 9, 1e-4);
    }
}

DEVICE_TEST(the_svd_gives_the_shortest_solution_at_any_rank)
{
    /* A = B C has the pseudo-inverse C+ B+. */
    uint64_t random = 7;
    for (int wide = 0; wide < 2; wide++) {
        dense left = dense_random(wide ? 20 : 45, 12, &random),
              right = dense_random(12, 31, &random), b = dense_random(left.rows, 1, &random);
        keel_factor *f =
            factor_of(KEEL_SVD, view_of(stream, KEEL_F64, false, dense_product(left, right)));
        const double *within =
            dense_solve(gram_of(left), dense_multiply(dense_transpose(left), b.at));
        CLOSE(solved(stream, f, 31, b).at,
              dense_multiply(dense_transpose(right),
                             dense_solve(gram_of(dense_transpose(right)), within)),
              31, 1e-12);
        CHECK(keel_factor_get_info(f).rank == 12);
    }
}
