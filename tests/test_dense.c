/* Dense matrices and their operations, in random shapes, orientations and precisions. */
#include "reference.h"

#include <dirent.h>
#include <omp.h>
#include <pthread.h>

typedef struct trial {
    keel_stream *stream;
    uint64_t random;
    keel_precision precision;
} trial;

static int64_t any_size(trial *t)
{
    return random_below(&t->random, random_below(&t->random, 4) ? 40 : 3);
}

static keel_view any_view(trial *t, dense a)
{
    return view_of(t->stream, t->precision, random_below(&t->random, 2), a);
}

static keel_view any_line(trial *t, dense column)
{
    return any_view(t, random_below(&t->random, 2) ? column : dense_transpose(column));
}

static dense junk(int64_t rows, int64_t cols)
{
    return (dense){rows, cols, repeated(NAN, rows * cols)};
}

static void check_view(keel_view v, dense expected)
{
    CLOSE(dense_from(v).at, expected.at, expected.rows * expected.cols,
          v.precision == KEEL_F32 ? 2e-6 : 1e-14);
}

static dense combined(double alpha, dense a, double beta, dense b)
{
    dense c = dense_zeros(a.rows, a.cols);
    for (int64_t k = 0; k < a.rows * a.cols; k++)
        c.at[k] = alpha * a.at[k] + (beta == 0 ? 0 : beta * b.at[k]);
    return c;
}

#define EACH_TRIAL(t, count)                                                                       \
    trial t = {stream, __LINE__};                                                                  \
    for (int round = 0;                                                                            \
         release_deferred(), t.precision = (keel_precision)(round % 2), round < (count); round++)

DEVICE_TEST(copies_turn_and_convert_between_any_two_memories)
{
    EACH_TRIAL (t, 128) {
        dense a = dense_random(round % 7 ? any_size(&t) : 300, any_size(&t), &t.random);
        keel_view from = view_of(round & 2 ? stream : NULL, t.precision, round & 4, a),
                  to = view_of(round & 8 ? stream : NULL, (keel_precision)(round >> 4 & 1),
                               round & 32, junk(a.rows, a.cols));
        OK(keel_view_copy(from, to));
        CLOSE(dense_from(to).at, a.at, a.rows * a.cols, 0);
        OK(keel_view_zero(to));
        check_view(to, dense_zeros(a.rows, a.cols));
        if (a.rows * a.cols == 0) continue;
        /* The elements just past its end are untouched. */
        to.rows++;
        CHECK(isnan(*dense_from(keel_view_row(to, a.rows)).at));
    }
}

static void release_matrix(void *m)
{
    keel_matrix_destroy(m);
}

static keel_matrix *matrix_of(keel_stream *stream, keel_view from)
{
    keel_matrix *m;
    OK(keel_matrix_from_view(stream, from, &m));
    defer(release_matrix, m);
    return m;
}

DEVICE_TEST(turning_copies_cover_large_and_thin_matrices)
{
    static const int shapes[][2] = {{2307, 61}, {1025, 3}, {35, 1030}, {7, 5001}, {5001, 1}};
    EACH_TRIAL (t, 4 * LENGTH(shapes)) {
        dense a = dense_random(shapes[round / 4][0], shapes[round / 4][1], &t.random);
        keel_view to = view_of(stream, KEEL_F64, round & 2, junk(a.rows, a.cols));
        OK(keel_view_copy(view_of(stream, t.precision, !(round & 2), a), to));
        CLOSE(dense_from(to).at, a.at, a.rows * a.cols, 0);
    }
}

/* Not in test_copy.c, since these take a kernel, and the simulated driver runs none. */
DEVICE_TEST(large_rectangles_of_any_alignment_are_copied_and_their_gaps_stay)
{
    static const int widths[] = {7, 1002, 28, 40, (6 << 20) + 8};
    EACH_TRIAL (t, LENGTH(widths)) {
        int64_t width = widths[round], rows = (17 << 20) / width + 1, wide = width + 8,
                wider = width + 16;
        const unsigned char *data = (void *)random_values(&t.random, wide * rows / 8 + 1);
        void *to = device_copy(stream, NULL, wider * rows);
        OK(keel_copy_2d(stream, to, device_copy(stream, data, wide * rows),
                        (keel_rectangle){width, rows, wider, wide}));
        const unsigned char *got = host_copy(stream, to, wider * rows);
        for (int64_t row = 0; row < rows; row++)
            CHECK(memcmp(got + row * wider, data + row * wide, (size_t)width) == 0 &&
                  memcmp(got + row * wider + width, (char[16]){}, 16) == 0);
    }
}

DEVICE_TEST(a_matrix_is_column_major_and_its_views_share_its_storage)
{
    dense a = {2, 3, (double[]){1, 2, 3, 4, 5, 6}};
    keel_matrix *m = matrix_of(stream, host_view(a));
    keel_view v = keel_matrix_view(m), t = keel_view_transpose(v);
    CLOSE(host_copy(stream, v.data, 48), ((double[]){1, 4, 2, 5, 3, 6}), 6, 0);
    CHECK(t.rows == 3 && t.cols == 2 &&
          keel_view_block(v, 1, 2, 1, 1).data == (double *)v.data + 5);
    check_view(keel_view_row(v, 1), (dense){1, 3, a.at + 3});
    check_view(keel_view_col(t, 1), (dense){3, 1, a.at + 3});
    check_view(keel_view_cols(v, 1, 2), (dense){2, 2, (double[]){2, 3, 5, 6}});
    REFUSED(KEEL_ERR_ARG, "takes 2 rows or columns from 2 on, of 3",
            keel_view_zero(keel_view_row(keel_view_cols(v, 2, 2), 0)));
    REFUSED(KEEL_ERR_ARG, "the source is 2 by 3 and the target 3 by 2",
            keel_view_copy(host_view(a), t));
    REFUSED(KEEL_ERR_ARG, "a stride of 1",
            keel_view_zero(keel_column_major(NULL, KEEL_F64, a.at, 2, 3, 1)));

    REFUSED(KEEL_ERR_ARG, "2 by 3 cannot become 4 by 2", keel_matrix_reshape(m, 4, 2));
    OK(keel_matrix_reshape(m, 3, 2));
    check_view(keel_matrix_view(m), (dense){3, 2, (double[]){1, 5, 4, 3, 2, 6}});
}

static const char *printed(keel_view v)
{
    char *text = zeroed(4096, 1);
    FILE *file = fmemopen(text, 4096, "w");
    keel_status status = keel_view_print(v, file);
    fclose(file);
    OK(status);
    return text;
}

DEVICE_TEST(printing_abridges_large_matrices)
{
    dense a = dense_zeros(100, 100);
    for (int k = 0; k < 10000; k++) a.at[k] = k + 0.5;
    keel_view v = view_of(stream, KEEL_F32, false, a);
    CHECK(strcmp(printed(keel_view_block(v, 0, 0, 2, 2)),
                 "2 by 2, f32\n          0.5          1.5\n        100.5        101.5\n") == 0);
    const char *text = printed(v);
    CHECK(strstr(text, " 3.5 ...         96.5") && strstr(text, "...\n       9600.5") &&
          strstr(text, " 9999.5\n"));
    CHECK(strcmp(printed(keel_view_cols(v, 0, 0)), "100 by 0, f32\n") == 0);
}

DEVICE_TEST(products_match_plain_loops)
{
    EACH_TRIAL (t, 100) {
        double beta = round % 4 < 2 ? 0 : -0.5;
        dense a = dense_random(any_size(&t), any_size(&t), &t.random),
              b = dense_random(a.cols, any_size(&t), &t.random),
              c = beta == 0 ? junk(a.rows, b.cols) : dense_random(a.rows, b.cols, &t.random);
        keel_view out = any_view(&t, c);
        OK(keel_gemm(3, any_view(&t, a), any_view(&t, b), beta, out));
        check_view(out, combined(3, dense_product(a, b), beta, c));

        dense x = dense_random(a.cols, 1, &t.random),
              y = beta == 0 ? junk(a.rows, 1) : dense_random(a.rows, 1, &t.random);
        out = any_line(&t, y);
        OK(keel_gemv(3, any_view(&t, a), any_line(&t, x), beta, out));
        check_view(out, combined(3, dense_product(a, x), beta, y));

        c = dense_random(a.rows, a.rows, &t.random);
        dense expected = combined(3, dense_product(a, dense_transpose(a)), beta, c);
        for (int64_t k = 0; k < c.rows * c.cols; k++) {
            if (k % c.cols > k / c.cols)
                expected.at[k] = c.at[k];
            else if (beta == 0)
                c.at[k] = NAN;
        }
        out = any_view(&t, c);
        OK(keel_syrk(3, any_view(&t, a), beta, out));
        check_view(out, expected);
    }
}

DEVICE_TEST(a_batch_takes_any_steps_and_may_repeat_an_input)
{
    EACH_TRIAL (t, 40) {
        int64_t m = any_size(&t), n = any_size(&t), count = 1 + random_below(&t.random, 50);
        dense a = dense_random(m * count, any_size(&t), &t.random),
              b = dense_random(a.cols, n, &t.random);
        keel_view all_a = any_view(&t, a), all_c = any_view(&t, junk(m * count, n));
        keel_batch batch = {count, m * (all_a.transposed ? all_a.stride : 1), 0,
                            m * (all_c.transposed ? all_c.stride : 1)};
        OK(keel_gemm_batched(1, keel_view_rows(all_a, 0, m), any_view(&t, b), 0,
                             keel_view_rows(all_c, 0, m), batch));
        check_view(all_c, dense_product(a, b));
    }
}

DEVICE_TEST(f32_products_keep_all_their_bits)
{
    enum { N = 512 };
    uint64_t random = 1;
    dense a = dense_random(N, N, &random), identity = dense_zeros(N, N);
    for (int64_t i = 0; i < N; i++) identity.at[i * N + i] = 1;
    keel_view c = keel_matrix_view(matrix_of(stream, view_of(NULL, KEEL_F32, false, a))),
              both[] = {
                  keel_matrix_view(matrix_of(stream, c)),
                  keel_matrix_view(matrix_of(stream, view_of(NULL, KEEL_F32, false, identity)))};
    OK(keel_gemm(1, both[0], both[1], 0, c));
    CLOSE(dense_from(c).at, a.at, (int64_t)N * N, 0);
}

DEVICE_TEST(scaling_adding_and_norms_match_plain_loops)
{
    EACH_TRIAL (t, 60) {
        dense a = dense_random(round % 5 ? any_size(&t) : 700, any_size(&t), &t.random),
              expected = dense_zeros(a.rows, a.cols), left = dense_random(a.rows, 1, &t.random),
              right = dense_random(a.cols, 1, &t.random);
        keel_view v = any_view(&t, a), out = any_view(&t, junk(a.rows, a.cols));
        OK(keel_scale_rows(any_line(&t, left), v, out));
        OK(keel_scale_cols(out, any_line(&t, right), out));
        OK(keel_axpy(-2, v, out));
        double norms[4] = {}, *row_sums = repeated(0, a.rows), *col_sums = repeated(0, a.cols), got;
        for (int64_t k = 0; k < a.rows * a.cols; k++) {
            expected.at[k] = (left.at[k / a.cols] * right.at[k % a.cols] - 2) * a.at[k];
            norms[KEEL_NORM_FROBENIUS] = hypot(norms[KEEL_NORM_FROBENIUS], a.at[k]);
            norms[KEEL_NORM_ONE] =
                fmax(norms[KEEL_NORM_ONE], col_sums[k % a.cols] += fabs(a.at[k]));
            norms[KEEL_NORM_INFINITY] =
                fmax(norms[KEEL_NORM_INFINITY], row_sums[k / a.cols] += fabs(a.at[k]));
            norms[KEEL_NORM_MAX] = fmax(norms[KEEL_NORM_MAX], fabs(a.at[k]));
        }
        check_view(out, expected);
        for (keel_norm kind = KEEL_NORM_FROBENIUS; kind <= KEEL_NORM_MAX; kind++) {
            OK(keel_view_norm(v, kind, &got));
            CLOSE(&got, &norms[kind], 1, 1e-13);
        }
    }
}

DEVICE_TEST(norms_neither_overflow_nor_hide_a_nan)
{
    double norm;
    for (int sign = -1; sign <= 1; sign += 2) {
        double unit = ldexp(1, 1020 * sign);
        OK(keel_view_norm(
            view_of(stream, KEEL_F64, false, (dense){2, 1, (double[]){3 * unit, -4 * unit}}),
            KEEL_NORM_FROBENIUS, &norm));
        CHECK(norm == 5 * unit);
    }
    for (keel_norm kind = KEEL_NORM_FROBENIUS; kind <= KEEL_NORM_MAX; kind++) {
        OK(keel_view_norm(view_of(stream, KEEL_F64, false, (dense){2, 2, (double[]){1, NAN, 2, 3}}),
                          kind, &norm));
        CHECK(isnan(norm));
    }
}

DEVICE_TEST(operands_that_do_not_fit_are_refused_with_all_their_shapes)
{
    keel_view a = view_of(stream, KEEL_F64, false, dense_zeros(6, 10)),
              square = keel_view_cols(a, 0, 6),
              d = view_of(stream, KEEL_F64, false, dense_zeros(10, 1));
    REFUSED(KEEL_ERR_ARG, "A is 6 by 10, B 10 by 1 and C 6 by 6", keel_gemm(1, a, d, 0, square));
    REFUSED(KEEL_ERR_ARG, "A is 6 by 10, x 10 by 1 and y 10 by 1", keel_gemv(1, a, d, 0, d));
    REFUSED(KEEL_ERR_ARG, "A is 6 by 10, d 10 by 1 and C 6 by 10", keel_scale_rows(d, a, a));
    REFUSED(KEEL_ERR_ARG, "A is 6 by 10 and B 6 by 6", keel_axpy(1, a, square));
    REFUSED(KEEL_ERR_ARG, "overlaps", keel_gemm(1, square, square, 0, keel_view_cols(a, 4, 6)));
    REFUSED(KEEL_ERR_ARG, "overlaps", keel_axpy(1, square, keel_view_transpose(square)));
    REFUSED(KEEL_ERR_ARG, "cannot mix",
            keel_gemv(1, a, d, 0, view_of(stream, KEEL_F32, false, dense_zeros(6, 1))));
    REFUSED(KEEL_ERR_ARG, "not on the same stream", keel_axpy(1, host_view(dense_zeros(6, 10)), a));
    /* Parts of one matrix interleave in memory without overlapping. */
    OK(keel_gemm(1, keel_view_block(a, 0, 0, 3, 3), keel_view_block(a, 0, 3, 3, 3), 0,
                 keel_view_block(a, 3, 1, 3, 3)));
}

typedef struct pipeline {
    keel_view a, b, c;
    keel_status status;
    bool kept_device;
} pipeline;

static void *run_pipeline(void *context)
{
    pipeline *p = context;
    p->status = keel_gemm(1, p->a, p->b, 0, p->c);
    p->kept_device = keel_device_current() == KEEL_CPU;
    return NULL;
}

DEVICE_TEST(threads_multiply_at_once_each_with_its_stream_and_blas)
{
    uint64_t random = 1;
    dense a = dense_random(7, 5, &random), b = dense_random(5, 6, &random);
    pipeline pipelines[2];
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) {
        keel_stream *s = stream_on(keel_stream_device(stream));
        pipelines[i] = (pipeline){view_of(s, KEEL_F64, true, a), view_of(s, KEEL_F64, false, b),
                                  view_of(s, KEEL_F64, false, junk(7, 6))};
    }
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, run_pipeline, &pipelines[i]) == 0);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    for (const pipeline *p = pipelines; p < pipelines + 2; p++) {
        CHECK(p->status == KEEL_OK && p->kept_device);
        check_view(p->c, dense_product(a, b));
    }
    if (keel_stream_device(stream) == KEEL_CPU) return;
    void *handles[2];
    for (int i = 0; i < 2; i++) OK(keel_stream_blas(pipelines[i].c.stream, &handles[i]));
    CHECK(handles[0] && handles[1] && handles[0] != handles[1]);
}

static int thread_count(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    while (tasks && readdir(tasks)) count++;
    if (tasks) closedir(tasks);
    return count;
}

[[gnu::weak]] int openblas_get_num_threads(void);

static int blas_threads(void)
{
    return openblas_get_num_threads ? openblas_get_num_threads() : 0;
}

static int nested_team;

KEEL_RANGE_KERNEL(nothing, (int unused;), (void)args, (void)i;)

static void note_team(int64_t, int64_t, const void *)
{
    if (omp_get_active_level() > 1) nested_team = omp_get_num_threads();
}

TEST(inside_a_parallel_region_keel_starts_no_threads_and_changes_no_settings)
{
#ifdef __SANITIZE_THREAD__
    SKIP("ThreadSanitizer cannot see libgomp's barriers");
#endif
    enum { N = 300 };
    uint64_t random = 2;
    dense a = dense_random(N, N, &random), c[] = {junk(N, N), junk(N, N)};
    keel_stream *streams[] = {stream_on(KEEL_CPU), stream_on(KEEL_CPU)};
    keel_range_kernel watched = nothing;
    watched.loop = note_team;
    OK(keel_gemm(1, host_view(a), host_view(a), 0,
                 host_view(c[0]))); /* starts what threads there are */
    int levels = omp_get_max_active_levels(), most = omp_get_max_threads(),
        for_blas = blas_threads(), started = 0, failed = 0;
    omp_set_max_active_levels(2);
#pragma omp parallel for num_threads(2) reduction(+ : started, failed)
    for (int i = 0; i < 2; i++) {
        int before = thread_count();
        failed += keel_gemm(1, host_view(a), host_view(a), 0, host_view(c[i])) != KEEL_OK;
        failed += keel_for_each(streams[i], &watched, 1 << 20, &(nothing_args){}) != KEEL_OK;
        started += thread_count() > before;
    }
    omp_set_max_active_levels(levels);
    CHECK(!failed && !started && !nested_team && omp_get_max_threads() == most &&
          blas_threads() == for_blas);
    for (int i = 0; i < 2; i++) check_view(host_view(c[i]), dense_product(a, a));
}

GPU_TEST(a_dense_matrix_may_have_more_than_2_to_the_31_elements)
{
    enum { N = 46400 };
    int64_t free_bytes;
    OK(keel_device_free_bytes(keel_stream_device(stream), &free_bytes));
    if (free_bytes < INT64_C(12) << 30) SKIP("it needs 12 GiB of free GPU memory");
    keel_matrix *m;
    OK(keel_matrix_create(stream, KEEL_F32, N, N, &m));
    defer(release_matrix, m);
    keel_view a = keel_matrix_view(m),
              ones = view_of(stream, KEEL_F32, false, (dense){N, 1, repeated(1, N)}),
              y = view_of(stream, KEEL_F32, false, junk(N, 1));
    double *last_doubled = repeated(1, N), norm;
    last_doubled[N - 1] = 2;
    OK(keel_gemm(1, ones, keel_view_transpose(ones), 0, a));
    OK(keel_scale_cols(a, view_of(stream, KEEL_F32, false, (dense){N, 1, last_doubled}), a));
    OK(keel_gemv(1, a, ones, 0, y));
    check_view(y, (dense){N, 1, repeated(N + 1, N)});
    OK(keel_view_norm(a, KEEL_NORM_ONE, &norm));
    CHECK(norm == 2 * N);
}

static void release_kernel(void *kernel)
{
    keel_kernel_destroy(kernel);
}

static const char block_gemm_source[] =
    "#include <keel/device/gemm.h>\n"
    "extern \"C\" __global__ void product(bool ta, bool tb, int m, int n, int k, const REAL *a, "
    "int lda,\n"
    "                                   const REAL *b, int ldb, double beta, REAL *c, int ldc)\n"
    "{ GEMM(ta, tb, m, n, k, 3, a, lda, b, ldb, beta, c, ldc); }\n";

GPU_TEST(a_thread_block_multiplies_under_nvrtc)
{
    static const keel_define defines[][2] = {{{"REAL", "double"}, {"GEMM", "keel_block_dgemm"}},
                                             {{"REAL", "float"}, {"GEMM", "keel_block_sgemm"}}};
    EACH_TRIAL (t, 60) {
        keel_kernel *kernel;
        OK(keel_kernel_compile(
            keel_stream_device(stream),
            &(keel_kernel_source){block_gemm_source, "product", defines[t.precision], 2}, &kernel));
        defer(release_kernel, kernel);
        double beta = round % 4 < 2 ? 0 : -0.5;
        int m = (int)any_size(&t), n = (int)any_size(&t), k = (int)any_size(&t);
        dense a = dense_random(m, k, &t.random), b = dense_random(k, n, &t.random),
              c = beta == 0 ? junk(m, n) : dense_random(m, n, &t.random);
        keel_view v[] = {any_view(&t, a), any_view(&t, b), view_of(stream, t.precision, false, c)};
        int strides[] = {(int)v[0].stride, (int)v[1].stride, (int)v[2].stride};
        void *arguments[] = {&v[0].transposed, &v[1].transposed, &m,         &n,          &k,
                             &v[0].data,       &strides[0],      &v[1].data, &strides[1], &beta,
                             &v[2].data,       &strides[2]};
        keel_launch launch = {
            {1}, {1 + (unsigned)any_size(&t), 1 + (unsigned)round % 3, 1 + (unsigned)round / 30}};
        OK(keel_kernel_launch(kernel, stream, &launch, arguments));
        check_view(v[2], combined(3, dense_product(a, b), beta, c));
    }
}
