/* Matrices too large for a dense reference. */
#include "samples.h"

enum { OBSERVATIONS = 400000, POINTS = 80000 };

typedef struct products {
    int64_t size[3];
    double *values[3]; /* A^T y, A^T A x and S x */
    int64_t bytes;     /* that the matrix took */
} products;

/* A scene with a few long tracks, as a structure whose values are all of E and then all of F. */
static keel_structure scene(int cameras, int narrowest, int widest, uint64_t *random)
{
    keel_block *rows = zeroed(OBSERVATIONS, sizeof *rows),
               *cols = zeroed(POINTS + cameras, sizeof *cols);
    int32_t *first_cell = zeroed(OBSERVATIONS + 1, sizeof *first_cell),
            *block = zeroed(2L * OBSERVATIONS, sizeof *block);
    int64_t *position = zeroed(2L * OBSERVATIONS, sizeof *position), next = 6L * OBSERVATIONS;
    for (int b = 0, at = 0; b < POINTS + cameras; at += cols[b++].size)
        cols[b] = (keel_block){b < POINTS ? 3 : narrowest + b % (widest - narrowest + 1), at};
    for (int64_t i = 0; i < OBSERVATIONS; i++) {
        rows[i] = (keel_block){2, (int32_t)(2 * i)};
        first_cell[i + 1] = (int32_t)(2 * i + 2);
        block[2 * i] = (int32_t)random_below(random, i % 50 ? POINTS : 20);
        block[2 * i + 1] = POINTS + (int32_t)random_below(random, cameras);
        position[2 * i] = 6 * i;
        position[2 * i + 1] = next;
        next += 2L * cols[block[2 * i + 1]].size;
    }
    return (keel_structure){OBSERVATIONS,
                            POINTS + cameras,
                            2L * OBSERVATIONS,
                            rows,
                            cols,
                            first_cell,
                            block,
                            position,
                            next,
                            POINTS};
}

static products products_of(keel_stream *stream, const keel_structure *structure,
                            const double *values, bool deterministic)
{
    keel_sparse *a;
    int64_t before = stats_of(keel_stream_device(stream)).requested_bytes;
    OK(keel_sparse_from_structure(stream, structure,
                                  &(keel_sparse_options){.deterministic = deterministic}, &a));
    defer(release_sparse, a);
    OK(keel_sparse_set_values(a, KEEL_F64, values));
    int64_t bytes = stats_of(keel_stream_device(stream)).requested_bytes - before;
    double *back = repeated(0, structure->value_count);
    OK(keel_sparse_get_values(a, KEEL_F64, back));
    CLOSE(back, values, structure->value_count, 0);

    keel_schur *s = schur_of(a);
    int64_t cols = keel_sparse_cols(a);
    products p = {{cols, cols, keel_schur_size(s)}, .bytes = bytes};
    keel_vector *y = vector_of(stream, cols, NULL), *f = vector_of(stream, p.size[2], NULL);
    OK(keel_sparse_multiply(a, KEEL_TRANSPOSED, 1, vector_of(stream, keel_sparse_rows(a), values),
                            0, y));
    p.values[0] = values_of(y);
    OK(keel_sparse_normal_multiply(a, NULL, vector_of(stream, cols, values), y));
    p.values[1] = values_of(y);
    OK(keel_schur_update(s, vector_of(stream, cols, repeated(1, cols))));
    OK(keel_schur_multiply(s, vector_of(stream, p.size[2], values), f));
    p.values[2] = values_of(f);
    return p;
}

/* A GPU's sums take little shared memory, much, and none; the last scene goes in bands. */
static const int scenes[][3] = {{5, 9, 9}, {700, 9, 9}, {5000, 9, 9}, {300, 5, 16}};

DEVICE_TEST(large_products_equal_the_cpus_exact_ones)
{
    uint64_t random = 1;
    for (int i = 0; i < LENGTH(scenes); i++) {
        release_deferred();
        keel_structure s = scene(scenes[i][0], scenes[i][1], scenes[i][2], &random);
        const double *values = random_values(&random, s.value_count);
        products got = products_of(stream, &s, values, false),
                 expected = products_of(stream_on(KEEL_CPU), &s, values, true);
        for (int k = 0; k < 3; k++) CLOSE(got.values[k], expected.values[k], got.size[k], 1e-12);
    }
}

DEVICE_TEST(deterministic_products_repeat_bit_for_bit)
{
    uint64_t random = 2;
    for (int i = 1; i < LENGTH(scenes); i += 2) {
        release_deferred();
        keel_structure s = scene(scenes[i][0], scenes[i][1], scenes[i][2], &random);
        const double *values = random_values(&random, s.value_count);
        products first = products_of(stream, &s, values, true),
                 second = products_of(stream, &s, values, true);
        for (int k = 0; k < 3; k++) CLOSE(second.values[k], first.values[k], first.size[k], 0);
    }
}

DEVICE_TEST(rows_that_span_a_million_columns_multiply_in_either_order_of_entries)
{
    enum { ROWS = 500, WIDTH = 4, COUNT = ROWS * WIDTH, COLS = 1 << 20 };
    uint64_t random = 9;
    double *x = random_values(&random, COLS), *value = random_values(&random, COUNT);
    for (int by_rows = 0; by_rows < 2; by_rows++) {
        int32_t *row = zeroed(COUNT, sizeof *row), *col = zeroed(COUNT, sizeof *col);
        double *ax = repeated(0, ROWS), *expected = repeated(0, COLS);
        for (int k = 0; k < COUNT; k++) {
            row[k] = by_rows ? k / WIDTH : k % ROWS;
            col[k] = (by_rows ? k % WIDTH * ROWS + row[k] : k) * (COLS / COUNT);
            ax[row[k]] += value[k] * x[col[k]];
        }
        for (int k = 0; k < COUNT; k++) expected[col[k]] += value[k] * ax[row[k]];
        keel_sparse *a;
        OK(keel_sparse_from_triplets(stream, &(keel_triplets){ROWS, COLS, COUNT, row, col, value},
                                     NULL, &a));
        defer(release_sparse, a);
        keel_vector *y = vector_of(stream, COLS, NULL);
        OK(keel_sparse_normal_multiply(a, NULL, vector_of(stream, COLS, x), y));
        CLOSE(values_of(y), expected, COLS, 1e-14);
    }
}

enum {
    FULL_ROWS = 400000,
    FULL_WIDTH = 3,
    FULL_COUNT = FULL_ROWS * FULL_WIDTH,
    FULL_COLS = 300000
};

/* A matrix of ones, whose first column is full. */
static keel_sparse *with_full_column(keel_stream *stream, int32_t *col, uint64_t *random)
{
    enum { STRETCH = FULL_COLS / FULL_WIDTH };
    int32_t *start = zeroed(FULL_ROWS + 1, sizeof *start);
    for (int k = 0; k < FULL_COUNT; k++) {
        start[k / FULL_WIDTH + 1] = k + 1;
        if (k % FULL_WIDTH)
            col[k] = k % FULL_WIDTH * STRETCH + (int32_t)random_below(random, STRETCH);
    }
    keel_sparse *a;
    OK(keel_sparse_from_crs(
        stream, &(keel_crs){FULL_ROWS, FULL_COLS, FULL_COUNT, start, col, repeated(1, FULL_COUNT)},
        NULL, &a));
    defer(release_sparse, a);
    return a;
}

DEVICE_TEST(a_full_column_has_its_norm_when_no_memory_is_left)
{
    enum { LIMIT_MIB = 256 };
    uint64_t random = 4;
    CHECK(use_pool(keel_stream_device(stream), KEEL_POOL_SLABS, (int64_t)LIMIT_MIB << 20));
    keel_sparse *a = with_full_column(stream, zeroed(FULL_COUNT, sizeof(int32_t)), &random);
    keel_vector *norms = vector_of(stream, FULL_COLS, NULL);
    void *taken[LIMIT_MIB];
    int count = 0;
    while (keel_alloc(stream, 1 << 20, &taken[count]) == KEEL_OK) count++;
    keel_status status = keel_sparse_squared_norms(a, norms);
    while (count > 0) OK(keel_free(stream, taken[--count]));
    OK(status);
    CLOSE(values_of(norms), &(double){FULL_ROWS}, 1, 0);
}

DEVICE_TEST(a_full_column_has_its_norm_also_after_the_values_change)
{
    enum { COUNT = FULL_COUNT, COLS = FULL_COLS };
    uint64_t random = 4;
    int32_t *col = zeroed(COUNT, sizeof *col);
    keel_sparse *a = with_full_column(stream, col, &random);
    for (int round = 0; round < 2; round++) {
        double *value = random_values(&random, COUNT), *expected = repeated(0, COLS);
        for (int k = 0; k < COUNT; k++) expected[col[k]] += value[k] * value[k];
        keel_vector *norms = vector_of(stream, COLS, repeated(NAN, COLS)),
                    *blocks = vector_of(stream, COLS, repeated(NAN, COLS));
        OK(keel_sparse_set_values(a, KEEL_F64, value));
        OK(keel_sparse_squared_norms(a, norms));
        OK(keel_sparse_block_diagonal(a, KEEL_WHOLE, blocks));
        CLOSE(values_of(norms), expected, 1, 1e-12);
        CLOSE(values_of(norms) + 1, expected + 1, COLS - 1, 1e-14);
        CLOSE(values_of(blocks), values_of(norms), COLS, 1e-12);
    }
}

DEVICE_TEST(tracks_of_an_awkward_length_do_not_leave_tiles_half_empty)
{
    uint64_t random = 3;
    keel_structure s = scene(50, 9, 9, &random);
    for (int64_t i = 0; i < OBSERVATIONS; i++) ((int32_t *)s.cell_block)[2 * i] = (int32_t)(i / 17);
    products p = products_of(stream, &s, random_values(&random, s.value_count), false);
    CHECK(p.bytes <= (8 * s.value_count + 4 * s.cells) * 5 / 4);
}

/* Entry k of row i is i % 7 + k % 3. */
KEEL_RANGE_KERNEL(fill_pattern, (keel_rows a; int64_t width;),
                  keel_rows_set(args->a, i / args->width, i % args->width,
                                (double)(i / args->width % 7 + i % args->width % 3));)

/* Takes a matrix all of whose entries are there, and destroys it. */
static void check_pattern(keel_stream *stream, keel_sparse *a)
{
    defer(release_sparse, a);
    keel_sparse_info info = keel_sparse_get_info(a);
    CHECK(info.entries > INT32_MAX && info.entries == info.rows * info.cols);
    fill_pattern_args args = {.width = info.cols};
    OK(keel_sparse_open_rows(a, &args.a));
    OK(keel_for_each(stream, &fill_pattern, info.entries, &args));
    OK(keel_sparse_values_changed(a));

    double down = 0, across = 0, *ax = repeated(0, info.rows), *aty = repeated(0, info.cols);
    for (int64_t i = 0; i < info.rows; i++) down += (double)(i % 7);
    for (int64_t k = 0; k < info.cols; k++) across += (double)(k % 3);
    for (int64_t i = 0; i < info.rows; i++) ax[i] = (double)(i % 7 * info.cols) + across;
    for (int64_t k = 0; k < info.cols; k++) aty[k] = (double)(k % 3 * info.rows) + down;
    keel_vector *over_rows = vector_of(stream, info.rows, repeated(1, info.rows)),
                *over_cols = vector_of(stream, info.cols, NULL);
    OK(keel_sparse_multiply(a, KEEL_TRANSPOSED, 1, over_rows, 0, over_cols));
    CLOSE(values_of(over_cols), aty, info.cols, 0);
    OK(keel_sparse_multiply(a, KEEL_PLAIN, 1, vector_of(stream, info.cols, repeated(1, info.cols)),
                            0, over_rows));
    CLOSE(values_of(over_rows), ax, info.rows, 0);
    release_deferred();
}

GPU_TEST(more_than_2_to_the_31_entries_in_one_cell_and_in_tiles)
{
    int64_t free_bytes;
    OK(keel_device_free_bytes(keel_stream_device(stream), &free_bytes));
    if (free_bytes < INT64_C(14) << 30) SKIP("it needs 14 GiB of free GPU memory");
    const keel_sparse_options single = {KEEL_F32};
    const keel_block whole = {50000};
    keel_sparse *a;
    OK(keel_sparse_from_structure(
        stream, &(keel_structure){1, 1, 1, &whole, &whole, (int32_t[]){0, 1}, &(int32_t){0}},
        &single, &a));
    check_pattern(stream, a);

    const int64_t count = 23000000;
    const keel_row_group group = {count, 6, 1, {0}, {zeroed(count, sizeof(int32_t))}};
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){1, 1, &(keel_column_set){1, 16}, &group},
                               &single, &a));
    check_pattern(stream, a);
}
