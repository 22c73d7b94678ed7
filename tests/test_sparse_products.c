/* Every operation on random structures, against dense arithmetic. */
#include "samples.h"

typedef struct trial {
    keel_stream *stream;
    uint64_t random;
    const sample *m;
    keel_precision precision; /* of the vectors */
    double tolerance;
} trial;

static keel_vector *operand(const trial *t, int64_t size, const double *values)
{
    return vector_in(t->stream, t->precision, size, values ? values : repeated(NAN, size));
}

static void check_normal_product_and_norms(trial *t)
{
    dense a = t->m->reference;
    int64_t n = a.cols;
    double *x = random_floats(&t->random, n), *d = random_floats(&t->random, n),
           *squares = repeated(0, n);
    double *expected = dense_multiply(dense_transpose(a), dense_multiply(a, x));
    keel_vector *y = operand(t, n, NULL);
    OK(keel_sparse_normal_multiply(t->m->a, NULL, operand(t, n, x), y));
    CLOSE(values_of(y), expected, n, t->tolerance);
    OK(keel_sparse_normal_multiply(t->m->a, operand(t, n, d), operand(t, n, x), y));
    for (int64_t j = 0; j < n; j++) expected[j] += d[j] * d[j] * x[j];
    CLOSE(values_of(y), expected, n, t->tolerance);

    OK(keel_sparse_squared_norms(t->m->a, y));
    for (int64_t k = 0; k < a.rows * n; k++) squares[k % n] += a.at[k] * a.at[k];
    CLOSE(values_of(y), squares, n, t->tolerance);
}

static void check_block_diagonal(const trial *t, keel_part part)
{
    const keel_structure *s = &t->m->structure;
    int64_t size = keel_sparse_block_diagonal_size(t->m->a, part), done = 0;
    double *expected = repeated(0, size);
    for (int64_t b = part == KEEL_PART_F ? s->e_blocks : 0;
         b < (part == KEEL_PART_E ? s->e_blocks : s->col_blocks); b++) {
        dense columns = dense_columns(t->m->reference, s->cols[b].position, s->cols[b].size);
        int64_t count = columns.cols * columns.cols;
        CHECK(done + count <= size);
        memcpy(expected + done, dense_product(dense_transpose(columns), columns).at,
               (size_t)count * sizeof *expected);
        done += count;
    }
    CHECK(done == size);
    keel_vector *blocks = operand(t, size, NULL);
    OK(keel_sparse_block_diagonal(t->m->a, part, blocks));
    CLOSE(values_of(blocks), expected, size, t->tolerance);
}

static double *dense_schur_product(const sample *m, const double *d, const double *x)
{
    dense e = part_of(m, KEEL_PART_E), f = part_of(m, KEEL_PART_F), et = dense_transpose(e);
    dense gram = dense_product(et, e);
    for (int64_t j = 0; j < e.cols; j++) gram.at[j * e.cols + j] += d[j] * d[j];
    double *fx = dense_multiply(f, x),
           *within_e = dense_multiply(e, dense_solve(gram, dense_multiply(et, fx)));
    for (int64_t i = 0; i < f.rows; i++) fx[i] -= within_e[i];
    double *y = dense_multiply(dense_transpose(f), fx);
    for (int64_t j = 0; j < f.cols; j++) y[j] += d[e.cols + j] * d[e.cols + j] * x[j];
    return y;
}

static void check_schur_product(trial *t)
{
    keel_schur *s = schur_of(t->m->a);
    int64_t n = keel_schur_size(s), cols = t->m->reference.cols;
    CHECK(n == cols - t->m->e_cols);
    double *d = random_floats(&t->random, cols), *x = random_floats(&t->random, n);
    for (int64_t j = 0; j < cols; j++) d[j] = (float)(0.3 + fabs(d[j]));
    OK(keel_schur_update(s, operand(t, cols, d)));
    keel_vector *y = operand(t, n, NULL);
    const double *expected = dense_schur_product(t->m, d, x);
    for (int twice = 0; twice < 2; twice++) {
        OK(keel_schur_multiply(s, operand(t, n, x), y));
        CLOSE(values_of(y), expected, n, fmax(t->tolerance, 1e-11));
    }
}

/* By powers of two, which f32 storage keeps exact. */
static void scale_columns(trial *t)
{
    dense a = t->m->reference;
    double *scale = repeated(0, a.cols);
    for (int64_t j = 0; j < a.cols; j++) scale[j] = ldexp(-1, (int)random_below(&t->random, 3) - 1);
    for (int64_t k = 0; k < a.rows * a.cols; k++) a.at[k] *= scale[k % a.cols];
    OK(keel_sparse_scale_columns(t->m->a, operand(t, a.cols, scale)));
}

/* A GPU compiles for each shape, part and setting, so there the parts are tried on fewer kinds. */
static void check_all_operations(keel_stream *stream, keel_sparse_options options,
                                 keel_precision vectors)
{
    bool on_cpu = keel_stream_device(stream) == KEEL_CPU;
    trial t = {stream, 1 + options.storage + 2u * options.deterministic, NULL, vectors,
               vectors == KEEL_F32 ? 2e-7 : 1e-13};
    for (int i = 0; i < (on_cpu ? 5 : 3) * (SAMPLE_KINDS + on_cpu); i++) {
        release_deferred();
        sample_kind kind = (sample_kind)(i % (SAMPLE_KINDS + on_cpu));
        t.m = draw_sample(stream, kind == SAMPLE_KINDS ? GROUPS_ANY_SHAPE : kind, &options,
                          &t.random);
        check_products(stream, t.m->a, KEEL_WHOLE, t.m->reference, vectors, &t.random);
        scale_columns(&t);
        for (keel_part part = KEEL_WHOLE; part <= KEEL_PART_F; part++) {
            if (part == KEEL_WHOLE || on_cpu || kind == GROUPS_BUNDLE || kind >= RAGGED)
                check_products(stream, t.m->a, part, part_of(t.m, part), vectors, &t.random);
            check_block_diagonal(&t, part);
        }
        check_normal_product_and_norms(&t);
        check_schur_product(&t);
    }
}

DEVICE_TEST(sparse_operations_match_dense_arithmetic)
{
    check_all_operations(stream, (keel_sparse_options){}, KEEL_F64);
}

DEVICE_TEST(sparse_operations_match_dense_arithmetic_in_f32)
{
    check_all_operations(stream, (keel_sparse_options){KEEL_F32}, KEEL_F32);
}

DEVICE_TEST(deterministic_operations_match_dense_arithmetic)
{
    check_all_operations(stream, (keel_sparse_options){.deterministic = true}, KEEL_F64);
}

DEVICE_TEST(f32_storage_is_summed_in_f64)
{
    uint64_t random = 5;
    for (sample_kind kind = RAGGED; kind < SAMPLE_KINDS; kind++) {
        const sample *m = draw_sample(stream, kind, &(keel_sparse_options){KEEL_F32}, &random);
        check_products(stream, m->a, KEEL_WHOLE, m->reference, KEEL_F64, &random);
    }
}

DEVICE_TEST(a_part_does_not_see_the_other_parts_nans)
{
    uint64_t random = 6;
    sample *m = draw_sample(stream, COMMON_SHAPES, NULL, &random);
    double *scale = repeated(1, m->reference.cols);
    for (int64_t j = 0; j < m->e_cols; j++) scale[j] = NAN;
    OK(keel_sparse_scale_columns(m->a, vector_of(stream, m->reference.cols, scale)));
    check_products(stream, m->a, KEEL_PART_F, part_of(m, KEEL_PART_F), KEEL_F64, &random);
}

/* F's one triangle has as many values as A has columns, as in a scalar matrix. */
DEVICE_TEST(a_narrow_block_diagonal_is_not_taken_for_column_norms)
{
    keel_structure s = {1,
                        2,
                        2,
                        &(keel_block){1},
                        (keel_block[]){{1, 0}, {2, 1}},
                        (int32_t[]){0, 2},
                        (int32_t[]){0, 1},
                        .e_blocks = 1};
    keel_sparse *a;
    OK(keel_sparse_from_structure(stream, &s, NULL, &a));
    defer(release_sparse, a);
    OK(keel_sparse_set_values(a, KEEL_F64, (double[]){2, 3, 5}));
    keel_vector *blocks = vector_of(stream, 5, NULL);
    OK(keel_sparse_block_diagonal(a, KEEL_WHOLE, blocks));
    CLOSE(values_of(blocks), ((double[]){4, 9, 15, 15, 25}), 5, 0);
}

/* The sum down one column of 2-row cells, each of which brings one term. */
static double deterministic_sum(keel_stream *stream, int count, const double *terms)
{
    keel_block *rows = zeroed(count, sizeof *rows);
    int32_t *first_cell = zeroed(count + 1, sizeof *first_cell);
    double *values = repeated(0, 2L * count);
    for (int64_t i = 0; i < count; i++) {
        rows[i] = (keel_block){2, (int32_t)(2 * i)};
        first_cell[i + 1] = (int32_t)i + 1;
        values[2 * i] = terms[i];
    }
    keel_structure s = {
        count, 1, count, rows, &(keel_block){1}, first_cell, zeroed(count, sizeof(int32_t))};
    keel_sparse *a;
    OK(keel_sparse_from_structure(stream, &s, &(keel_sparse_options){.deterministic = true}, &a));
    defer(release_sparse, a);
    OK(keel_sparse_set_values(a, KEEL_F64, values));
    keel_vector *y = vector_of(stream, 1, NULL);
    OK(keel_sparse_multiply(a, KEEL_TRANSPOSED, 1,
                            vector_of(stream, 2L * count, repeated(1, 2L * count)), 0, y));
    return *values_of(y);
}

DEVICE_TEST(deterministic_sums_span_the_whole_range)
{
    CHECK(deterministic_sum(stream, 3, (double[]){0x1p60, 1, -0x1p60}) == 1);
    CHECK(deterministic_sum(stream, 3, (double[]){1.5e308, 1.5e308, -1.5e308}) == 1.5e308);
    CHECK(deterministic_sum(stream, 2, (double[]){0x1p-1074, 0x1p-1073}) == 3 * 0x1p-1074);
    CHECK(deterministic_sum(stream, 2, (double[]){0, 0}) == 0);
    CHECK(isnan(deterministic_sum(stream, 2, (double[]){1, NAN})));
    CHECK(!isfinite(deterministic_sum(stream, 2, (double[]){1, -INFINITY})));
}

DEVICE_TEST(schur_refuses_singular_blocks_and_stale_values)
{
    const keel_column_set sets[] = {{2, 3, .eliminate = true}, {1, 9}};
    const keel_row_group group = {2, 2, 2, {1, 0}, {(int32_t[]){0, 0}, (int32_t[]){0, 0}}};
    keel_sparse *a;
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){2, 1, sets, &group}, NULL, &a));
    defer(release_sparse, a);
    uint64_t random = 3;
    keel_schur *s = schur_of(a);
    keel_vector *x = vector_of(stream, 9, NULL), *y = vector_of(stream, 9, NULL);
    OK(keel_sparse_set_values(a, KEEL_F64, random_values(&random, 48)));
    REFUSED(KEEL_ERR_NUMERIC, "column block 1", keel_schur_update(s, NULL));
    REFUSED(KEEL_ERR_ARG, "keel_schur_update", keel_schur_multiply(s, x, y));
    OK(keel_schur_update(s, vector_of(stream, 15, random_values(&random, 15))));
    OK(keel_schur_multiply(s, x, y));
    OK(keel_sparse_set_values(a, KEEL_F64, random_values(&random, 48)));
    REFUSED(KEEL_ERR_ARG, "keel_schur_update", keel_schur_multiply(s, x, y));
}

DEVICE_TEST(products_refuse_vectors_that_do_not_fit_or_overlap)
{
    keel_sparse *a = sparse_of(stream, dense_zeros(2, 2));
    keel_vector *x = vector_of(stream, 2, NULL);
    double *buffer = keel_vector_data(vector_of(stream, 3, NULL));
    REFUSED(KEEL_ERR_ARG, "y has 3 values, but needs 2",
            keel_sparse_multiply(a, KEEL_PLAIN, 1, x, 0, vector_of(stream, 3, NULL)));
    REFUSED(KEEL_ERR_ARG, "overlap", keel_sparse_multiply(a, KEEL_PLAIN, 1, x, 0, x));
    REFUSED(KEEL_ERR_ARG, "overlap",
            keel_sparse_multiply(a, KEEL_PLAIN, 1, vector_at(stream, KEEL_F64, 2, buffer), 0,
                                 vector_at(stream, KEEL_F64, 2, buffer + 1)));
}
