#include "reference.h"
#include "sparse/order.h"

static int matrices_to_draw(const keel_stream *stream)
{
    return keel_stream_device(stream) == KEEL_CPU ? 6 * SHAPE_CASES : 4 * SHAPE_CASES;
}

static block_matrix *draw(keel_stream *stream, int i, uint64_t *random)
{
    release_deferred();
    return random_block_matrix(stream, i < 4 * SHAPE_CASES ? i % SHAPE_CASES : i, random);
}

static void check_products(keel_stream *stream, keel_sparse *a, dense reference, uint64_t *random)
{
    CHECK(keel_sparse_rows(a) == reference.rows && keel_sparse_cols(a) == reference.cols);
    for (int op = KEEL_PLAIN; op <= KEEL_TRANSPOSED; op++) {
        dense d = op == KEEL_PLAIN ? reference : dense_transpose(reference);
        double *x = random_values(random, d.cols), *expected = dense_multiply(d, x);
        double *junk = zeroed(d.rows, sizeof *junk);
        for (int64_t i = 0; i < d.rows; i++) junk[i] = NAN;
        keel_vector *x_vector = vector_of(stream, d.cols, x), *y = vector_of(stream, d.rows, junk);
        OK(keel_sparse_multiply(a, (keel_transpose)op, 1, x_vector, 0, y));
        CLOSE(values_of(y), expected, d.rows, 1e-13);

        OK(keel_sparse_multiply(a, (keel_transpose)op, -3, x_vector, 0.5, y));
        for (int64_t i = 0; i < d.rows; i++) expected[i] *= -2.5;
        CLOSE(values_of(y), expected, d.rows, 1e-13);
    }
}

static void check_normal_product_and_norms(keel_stream *stream, keel_sparse *a, dense reference,
                                           uint64_t *random)
{
    int64_t n = reference.cols;
    double *x = random_values(random, n), *d = random_values(random, n),
           *squares = zeroed(n, sizeof *squares);
    double *expected = dense_multiply(dense_transpose(reference), dense_multiply(reference, x));
    keel_vector *y = vector_of(stream, n, d);
    OK(keel_sparse_normal_multiply(a, NULL, vector_of(stream, n, x), y));
    CLOSE(values_of(y), expected, n, 1e-13);
    OK(keel_sparse_normal_multiply(a, vector_of(stream, n, d), vector_of(stream, n, x), y));
    for (int64_t j = 0; j < n; j++) expected[j] += d[j] * d[j] * x[j];
    CLOSE(values_of(y), expected, n, 1e-13);

    OK(keel_sparse_squared_norms(a, y));
    for (int64_t k = 0; k < reference.rows * n; k++)
        squares[k % n] += reference.at[k] * reference.at[k];
    CLOSE(values_of(y), squares, n, 1e-13);
}

/* Scales by powers of two, which f32 storage keeps exact. */
static void check_all_operations(keel_stream *stream, keel_sparse *a, dense reference,
                                 uint64_t *random)
{
    check_products(stream, a, reference, random);
    double *scale = zeroed(reference.cols, sizeof *scale);
    for (int64_t j = 0; j < reference.cols; j++)
        scale[j] = ldexp(-1, (int)random_below(random, 5) - 2);
    for (int64_t k = 0; k < reference.rows * reference.cols; k++)
        reference.at[k] *= scale[k % reference.cols];
    OK(keel_sparse_scale_columns(a, vector_of(stream, reference.cols, scale)));
    check_products(stream, a, reference, random);
    check_normal_product_and_norms(stream, a, reference, random);
}

DEVICE_TEST(block_products_match_dense_arithmetic)
{
    uint64_t random = 1;
    for (int i = 0; i < matrices_to_draw(stream); i++) {
        block_matrix *m = draw(stream, i, &random);
        check_all_operations(stream, m->a, m->reference, &random);
    }
}

/* S x, by eliminating E from the dense A^T A + D^2. */
static double *dense_schur_product(const block_matrix *m, const double *d, const double *x,
                                   int64_t f_cols)
{
    int64_t n = m->reference.cols, e_cols = n - f_cols, next[] = {e_cols, 0}, column = 0;
    dense e_first = dense_zeros(n, n);
    for (const keel_column_set *set = m->sets; set < m->sets + m->blocks.set_count; set++)
        for (int64_t j = 0; j < set->blocks * set->width; j++)
            e_first.at[next[set->eliminate]++ * n + column++] = 1;
    dense t = dense_product(e_first, dense_transpose(m->reference));
    dense normal = dense_product(t, dense_transpose(t));
    double *moved_d = dense_multiply(e_first, d), *padded = zeroed(n, sizeof *padded);
    for (int64_t j = 0; j < n; j++) normal.at[j * n + j] += moved_d[j] * moved_d[j];
    dense_eliminate(normal, e_cols);
    memcpy(padded + e_cols, x, (size_t)f_cols * sizeof *x);
    return dense_multiply(normal, padded) + e_cols;
}

static void release_schur(void *s)
{
    keel_schur_destroy(s);
}

static keel_schur *schur_of(keel_sparse *a)
{
    keel_schur *s;
    OK(keel_schur_create(a, &s));
    defer(release_schur, s);
    return s;
}

DEVICE_TEST(schur_product_matches_dense_elimination)
{
    uint64_t random = 2;
    for (int i = 0; i < matrices_to_draw(stream); i++) {
        block_matrix *m = draw(stream, i, &random);
        keel_schur *s = schur_of(m->a);
        int64_t n = keel_schur_size(s);
        double *d = random_values(&random, m->reference.cols), *x = random_values(&random, n);
        for (int64_t j = 0; j < m->reference.cols; j++) d[j] = 0.3 + fabs(d[j]);
        OK(keel_schur_update(s, vector_of(stream, m->reference.cols, d)));
        keel_vector *y = vector_of(stream, n, NULL);
        const double *expected = dense_schur_product(m, d, x, n);
        for (int twice = 0; twice < 2; twice++) {
            OK(keel_schur_multiply(s, vector_of(stream, n, x), y));
            CLOSE(values_of(y), expected, n, 1e-11);
        }
    }
}

DEVICE_TEST(schur_refuses_singular_blocks_and_stale_values)
{
    const keel_column_set sets[] = {{1, 9}, {2, 3, .eliminate = true}};
    const keel_row_group group = {2, 2, 2, {0, 1}, {(int32_t[]){0, 0}, (int32_t[]){0, 0}}};
    keel_sparse *a;
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){2, 1, sets, &group}, &a));
    defer(release_sparse, a);
    uint64_t random = 3;
    keel_schur *s = schur_of(a);
    keel_vector *x = vector_of(stream, 9, NULL), *y = vector_of(stream, 9, NULL);
    OK(keel_sparse_set_group(a, 0, random_values(&random, 48)));
    REFUSED(KEEL_ERR_NUMERIC, "block 1 of column set 1", keel_schur_update(s, NULL));
    REFUSED(KEEL_ERR_ARG, "keel_schur_update", keel_schur_multiply(s, x, y));
    OK(keel_schur_update(s, vector_of(stream, 15, random_values(&random, 15))));
    OK(keel_schur_multiply(s, x, y));
    OK(keel_sparse_set_group(a, 0, random_values(&random, 48)));
    REFUSED(KEEL_ERR_ARG, "keel_schur_update", keel_schur_multiply(s, x, y));
}

DEVICE_TEST(values_come_back_from_the_host_and_from_the_device)
{
    /* Enough for two batches, in no order, with one camera for all. */
    const int64_t count = 200000, values = 24 * count;
    uint64_t random = 6;
    int32_t *cameras = zeroed(count, sizeof *cameras), *points = zeroed(count, sizeof *points);
    for (int64_t i = 0; i < count; i++) points[i] = (int32_t)random_below(&random, 40000);
    const keel_column_set sets[] = {{1, 9}, {40000, 3, .eliminate = true}};
    const keel_row_group group = {count, 2, 2, {0, 1}, {cameras, points}};
    keel_sparse *a;
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){2, 1, sets, &group}, &a));
    defer(release_sparse, a);
    double *given = NULL, *back = random_values(&random, values), squares[9] = {0};
    OK(keel_sparse_get_group(a, 0, back));
    CLOSE(back, zeroed(values, sizeof *back), values, 0);
    for (int on_device = 0; on_device < 2; on_device++) {
        given = random_values(&random, values);
        OK(on_device
               ? keel_sparse_set_group_from_device(a, 0, device_copy(stream, given, 8 * values))
               : keel_sparse_set_group(a, 0, given));
        OK(keel_sparse_get_group(a, 0, back));
        CLOSE(back, given, values, 0);
    }
    REFUSED(KEEL_ERR_ARG, "no row group 1", keel_sparse_get_group(a, 1, back));

    keel_vector *norms = vector_of(stream, keel_sparse_cols(a), NULL);
    OK(keel_sparse_squared_norms(a, norms));
    for (int64_t k = 0; k < values; k++)
        if (k % 24 < 18) squares[k % 24 % 9] += given[k] * given[k];
    CLOSE(values_of(norms), squares, 9, 1e-12);
}

/* A^T y, A^T A x and S x for one large random matrix. */
static void large_products(keel_stream *stream, int64_t camera_count, double *results[3])
{
    const int64_t count = 500000, point_count = 90000, cols = 9 * camera_count + 3 * point_count;
    uint64_t random = 7;
    int32_t *cameras = zeroed(count, sizeof *cameras), *points = zeroed(count, sizeof *points);
    for (int64_t i = 0; i < count; i++) {
        cameras[i] = (int32_t)random_below(&random, camera_count);
        points[i] = (int32_t)random_below(&random, i % 50 ? point_count : 20);
    }
    const keel_column_set sets[] = {{camera_count, 9}, {point_count, 3, .eliminate = true}};
    const keel_row_group group = {count, 2, 2, {0, 1}, {cameras, points}};
    keel_sparse *a;
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){2, 1, sets, &group}, &a));
    defer(release_sparse, a);
    double *values = random_values(&random, 24 * count), *d = zeroed(cols, sizeof *d);
    for (int64_t j = 0; j < cols; j++) d[j] = 1;
    OK(keel_sparse_set_group(a, 0, values));
    keel_vector *y = vector_of(stream, cols, NULL), *f = vector_of(stream, 9 * camera_count, NULL);
    keel_schur *s = schur_of(a);
    OK(keel_sparse_multiply(a, KEEL_TRANSPOSED, 1, vector_of(stream, 2 * count, values), 0, y));
    results[0] = values_of(y);
    OK(keel_sparse_normal_multiply(a, NULL, vector_of(stream, cols, values), y));
    results[1] = values_of(y);
    OK(keel_schur_update(s, vector_of(stream, cols, d)));
    OK(keel_schur_multiply(s, vector_of(stream, 9 * camera_count, values), f));
    results[2] = values_of(f);
}

/* Too large for a dense reference. The sums take little shared memory, much, and none. */
GPU_TEST(large_products_equal_the_cpus)
{
    static const int64_t cameras[] = {5, 700, 5000};
    for (int i = 0; i < LENGTH(cameras); i++) {
        double *got[3], *expected[3];
        release_deferred();
        large_products(stream, cameras[i], got);
        large_products(stream_on(KEEL_CPU), cameras[i], expected);
        for (int k = 0; k < 3; k++)
            CLOSE(got[k], expected[k], 9 * cameras[i] + (k < 2 ? 270000 : 0), 1e-12);
    }
}

DEVICE_TEST(invalid_block_structures_are_refused_by_name)
{
    keel_column_set sets[] = {{2, 9}, {3, 3, .eliminate = true}};
    int32_t cameras[] = {0, 1, 1}, points[] = {2, 3, -1};
    keel_row_group group = {3, 2, 2, {0, 1}, {cameras, points}};
    const keel_blocks blocks = {2, 1, sets, &group};
    keel_sparse *a;
    REFUSED(KEEL_ERR_ARG, "cell 1 of row block 1 in group 0 is in block 3",
            keel_sparse_from_blocks(stream, &blocks, &a));
    CHECK(!a);
    group.set[0] = 1;
    REFUSED(KEEL_ERR_ARG, "both eliminated", keel_sparse_from_blocks(stream, &blocks, &a));
    group.set[0] = 2;
    REFUSED(KEEL_ERR_ARG, "column set 2, but there are 2",
            keel_sparse_from_blocks(stream, &blocks, &a));
    sets[0].width = 3;
    group = (keel_row_group){3, 3, 2, {0, 0}, {cameras, (int32_t[]){1, 0, 1}}};
    REFUSED(KEEL_ERR_ARG, "row block 2 in group 0 has two cells",
            keel_sparse_from_blocks(stream, &blocks, &a));
    sets[0].width = KEEL_MAX_WIDTH + 1;
    REFUSED(KEEL_ERR_ARG, "width 17", keel_sparse_from_blocks(stream, &blocks, &a));
    sets[0].blocks = INT64_C(1) << 31;
    REFUSED(KEEL_ERR_ARG, "the limit is 2^31 - 1", keel_sparse_from_blocks(stream, &blocks, &a));
}

DEVICE_TEST(triplets_may_come_in_any_order_and_repeat)
{
    static const int64_t sizes[][3] = {{1, 1, 0},    {0, 4, 0},      {4, 0, 0},        {3, 3, 20},
                                       {900, 7, 60}, {40, 700, 900}, {300, 200, 70000}};
    uint64_t random = 4;
    for (int i = 0; i < LENGTH(sizes); i++) {
        int64_t count = sizes[i][2];
        keel_triplets t = {sizes[i][0],
                           sizes[i][1],
                           count,
                           zeroed(count, sizeof *t.row),
                           zeroed(count, sizeof *t.col),
                           random_values(&random, count)};
        dense reference = dense_zeros(t.rows, t.cols);
        for (int64_t k = 0; k < count; k++) {
            t.row[k] = (int32_t)random_below(&random, t.rows);
            t.col[k] = (int32_t)random_below(&random, t.cols);
            reference.at[t.row[k] * t.cols + t.col[k]] += t.value[k];
        }
        keel_sparse *a;
        OK(keel_sparse_from_triplets(stream, &t, &a));
        defer(release_sparse, a);
        check_all_operations(stream, a, reference, &random);
    }
}

DEVICE_TEST(bad_triplets_and_vectors_are_refused)
{
    keel_sparse *a;
    keel_triplets t = {2, 3, 1, (int32_t[]){2}, (int32_t[]){0}, (double[]){1}};
    REFUSED(KEEL_ERR_ARG, "triplet 0 is at (2, 0)", keel_sparse_from_triplets(stream, &t, &a));
    a = sparse_of(stream, dense_zeros(2, 2));
    keel_vector *x = vector_of(stream, 2, NULL);
    REFUSED(KEEL_ERR_ARG, "y has 3 values, but the matrix needs 2",
            keel_sparse_multiply(a, KEEL_PLAIN, 1, x, 0, vector_of(stream, 3, NULL)));
    REFUSED(KEEL_ERR_ARG, "same vector", keel_sparse_multiply(a, KEEL_PLAIN, 1, x, 0, x));
}

DEVICE_TEST(vectors_start_as_zeros_and_take_new_values)
{
    uint64_t random = 8;
    const double *values = random_values(&random, 1000);
    keel_vector *x = vector_of(stream, 1000, NULL);
    CLOSE(values_of(x), zeroed(1000, sizeof *values), 1000, 0);
    OK(keel_vector_upload(x, values));
    CLOSE(values_of(x), values, 1000, 0);
}

DEVICE_TEST(sort_is_stable)
{
    static const int64_t cases[][2] = {{1, 1}, {129, 2}, {5000, INT32_MAX}, {400000, 70000}};
    uint64_t random = 5;
    for (int c = 0; c < LENGTH(cases); c++) {
        int64_t count = cases[c][0], bytes = count * (int64_t)sizeof(int32_t);
        int32_t *key = zeroed(count, sizeof *key), *order = zeroed(count, sizeof *order);
        for (int64_t i = 0; i < count; i++) key[i] = (int32_t)random_below(&random, cases[c][1]);
        int32_t *sorted = device_copy(stream, NULL, bytes);
        OK(keel__sort(&(keel__job){stream}, count, device_copy(stream, key, bytes), cases[c][1],
                      NULL, sorted));
        OK(keel_download(stream, order, sorted, bytes));
        /* Strictly rising pairs are distinct, so this is a permutation too. */
        for (int64_t i = 0; i < count; i++) {
            CHECK(order[i] >= 0 && order[i] < count);
            CHECK(i == 0 || key[order[i - 1]] < key[order[i]] ||
                  (key[order[i - 1]] == key[order[i]] && order[i - 1] < order[i]));
        }
    }
}
