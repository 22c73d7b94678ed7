/* Descriptions of a matrix: those that are accepted, and those that are refused. */
#include "samples.h"

static keel_sparse *kept(keel_status status, keel_sparse **a)
{
    OK(status);
    defer(release_sparse, *a);
    return *a;
}

DEVICE_TEST(triplets_may_come_in_any_order_and_repeat)
{
    static const int64_t sizes[][3] = {{1, 1, 0},    {0, 4, 0},      {4, 0, 0},        {3, 3, 40},
                                       {900, 7, 60}, {40, 700, 900}, {300, 200, 70000}};
    uint64_t random = 4;
    for (int i = 0; i < LENGTH(sizes); i++) {
        int64_t count = sizes[i][2];
        keel_triplets t = {sizes[i][0], sizes[i][1], count};
        if (count > 0) {
            t.row = zeroed(count, sizeof *t.row);
            t.col = zeroed(count, sizeof *t.col);
            t.value = random_values(&random, count);
        }
        dense reference = dense_zeros(t.rows, t.cols);
        for (int64_t k = 0; k < count; k++) {
            t.row[k] = (int32_t)random_below(&random, t.rows);
            t.col[k] = (int32_t)random_below(&random, t.cols);
            reference.at[t.row[k] * t.cols + t.col[k]] += t.value[k];
        }
        keel_sparse *a;
        check_products(stream, kept(keel_sparse_from_triplets(stream, &t, NULL, &a), &a),
                       KEEL_WHOLE, reference, KEEL_F64, &random);

        /* What is read back makes the same matrix, and so do new values in the same order. */
        OK(keel_sparse_get_values(a, KEEL_F64, t.value));
        for (int64_t k = 0; k < count; k++) t.value[k] *= 3;
        for (int64_t k = 0; k < t.rows * t.cols; k++) reference.at[k] *= 3;
        OK(keel_sparse_set_values(a, KEEL_F64, t.value));
        check_products(stream, a, KEEL_WHOLE, reference, KEEL_F64, &random);
    }
}

static keel_crs crs_of(dense a, keel_index_type index_type, keel_precision precision, bool falling)
{
    int64_t *offsets = zeroed(a.rows + 1, 8), *columns = zeroed(a.rows * a.cols, 8), count = 0;
    double *values = repeated(0, a.rows * a.cols);
    for (int64_t i = 0; i < a.rows; offsets[++i] = count)
        for (int64_t k = 0; k < a.cols; k++) {
            columns[count] = falling ? a.cols - 1 - k : k;
            values[count] = a.at[i * a.cols + columns[count]];
            count += values[count] != 0;
        }
    keel_crs crs = {a.rows,     a.cols,   count,
                    offsets,    columns,  numbers_in(precision, count, values),
                    index_type, precision};
    if (index_type == KEEL_INT64) return crs;
    int32_t *narrow = zeroed(a.rows + 1 + count, sizeof *narrow);
    for (int64_t k = 0; k < a.rows + 1 + count; k++)
        narrow[k] = (int32_t)(k <= a.rows ? offsets[k] : columns[k - a.rows - 1]);
    crs.offsets = narrow;
    crs.columns = narrow + a.rows + 1;
    return crs;
}

DEVICE_TEST(crs_gives_the_same_matrix_and_takes_new_values)
{
    uint64_t random = 5;
    for (int i = 0; i < 2 * (SAMPLE_KINDS - RAGGED); i++) {
        release_deferred();
        dense reference =
            draw_sample(NULL, (sample_kind)(RAGGED + i / 2), NULL, &random)->reference;
        keel_index_type index_type = (keel_index_type)random_below(&random, 2);
        keel_crs crs = crs_of(reference, index_type, KEEL_F32, i % 2);
        keel_sparse *a;
        check_products(stream, kept(keel_sparse_from_crs(stream, &crs, NULL, &a), &a), KEEL_WHOLE,
                       reference, KEEL_F64, &random);
        for (int64_t k = 0; k < reference.rows * reference.cols; k++)
            reference.at[k] *= 1 + (double)k;
        crs = crs_of(reference, index_type, KEEL_F64, i % 2);
        OK(keel_sparse_set_crs_values(a, &crs));
        check_products(stream, a, KEEL_WHOLE, reference, KEEL_F64, &random);
        crs.entries++;
        REFUSED(KEEL_ERR_ARG, "but the matrix is", keel_sparse_set_crs_values(a, &crs));
    }
}

DEVICE_TEST(blocks_are_found_in_scalar_entries)
{
    /* Points of width 3 and cameras of width 9, and two columns that nothing uses. */
    enum { POINTS = 100, CAMERAS = 7, EACH = 3, USED = 3 * POINTS + 9 * CAMERAS };
    uint64_t random = 6;
    dense reference = dense_zeros(2L * POINTS * EACH, USED + 2);
    for (int64_t i = 0; i < reference.rows; i++)
        for (int j = 0; j < 12; j++)
            reference.at[i * reference.cols + (j < 3 ? i / 2 / EACH * 3 + j
                                                     : 3L * POINTS + i / 2 % CAMERAS * 9 + j - 3)] =
                random_between(&random, 1, 2);
    keel_sparse *a = sparse_of(stream, reference);
    keel_sparse_info info = keel_sparse_get_info(a);
    CHECK(info.row_blocks == reference.rows / 2 && info.cells == reference.rows &&
          info.col_blocks == POINTS + CAMERAS + 2);
    keel_block *blocks = zeroed(info.col_blocks, sizeof *blocks);
    OK(keel_sparse_get_col_blocks(a, blocks));
    for (int b = 0; b < info.col_blocks; b++)
        CHECK(blocks[b].size == (b < POINTS ? 3 : b < POINTS + CAMERAS ? 9 : 1));
    CHECK(blocks[info.col_blocks - 1].position == USED + 1);
    check_products(stream, a, KEEL_WHOLE, reference, KEEL_F64, &random);
}

DEVICE_TEST(bsr_blocks_are_row_major)
{
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    keel_crs bsr = {2, 2, 2, (int64_t[]){0, 2, 2}, (int64_t[]){1, 0}, values, KEEL_INT64};
    dense reference = {4, 6, (double[24]){7, 8, 9, 1, 2, 3, 10, 11, 12, 4, 5, 6}};
    keel_sparse *a;
    uint64_t random = 7;
    check_products(stream, kept(keel_sparse_from_bsr(stream, &bsr, 2, 3, NULL, &a), &a), KEEL_WHOLE,
                   reference, KEEL_F64, &random);
    bsr.columns = (int64_t[]){1, INT64_C(1) << 32};
    REFUSED(KEEL_ERR_ARG, "cell 1 of row block 0",
            keel_sparse_from_bsr(stream, &bsr, 2, 3, NULL, &a));
}

DEVICE_TEST(bad_entries_are_refused_by_name)
{
    keel_sparse *a;
    keel_triplets t = {2, 3, 1, (int32_t[]){2}, (int32_t[]){0}, (double[]){1}};
    REFUSED(KEEL_ERR_ARG, "entry 0 is at (2, 0)", keel_sparse_from_triplets(stream, &t, NULL, &a));
    keel_crs crs = {3,
                    3,
                    2,
                    (int64_t[]){0, 1, 1, 2},
                    (int64_t[]){0, INT64_C(1) << 32},
                    (double[]){1, 1},
                    KEEL_INT64};
    REFUSED(KEEL_ERR_ARG, "entry 1 is at (2, 4294967296)",
            keel_sparse_from_crs(stream, &crs, NULL, &a));
    crs.offsets = (int64_t[]){0, 2, 1, 2};
    REFUSED(KEEL_ERR_ARG, "row 1 has the entries from 2 up to 1",
            keel_sparse_from_crs(stream, &crs, NULL, &a));
    crs.offsets = (int64_t[]){1, 2, 2, 3};
    REFUSED(KEEL_ERR_ARG, "offsets run from 1 to 3", keel_sparse_from_crs(stream, &crs, NULL, &a));
    CHECK(!a);
}

DEVICE_TEST(invalid_groups_are_refused_by_name)
{
    keel_column_set sets[] = {{3, 3, .eliminate = true}, {2, 9}};
    int32_t cameras[] = {0, 1, 1}, points[] = {2, 3, -1};
    keel_row_group group = {3, 2, 2, {1, 0}, {cameras, points}};
    const keel_blocks blocks = {2, 1, sets, &group};
    keel_sparse *a;
    REFUSED(KEEL_ERR_ARG, "cell 1 of row block 1 in group 0 is in block 3",
            keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    CHECK(!a);
    group.set[0] = 0;
    REFUSED(KEEL_ERR_ARG, "both eliminated", keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    group.set[0] = 2;
    REFUSED(KEEL_ERR_ARG, "column set 2, but there are 2",
            keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    group = (keel_row_group){3, 3, 2, {1, 1}, {cameras, (int32_t[]){1, 0, 1}}};
    REFUSED(KEEL_ERR_ARG, "row block 2 in group 0 has two cells",
            keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    group.blocks = 0;
    sets[0].eliminate = false;
    sets[1].eliminate = true;
    group.cells = 1;
    REFUSED(KEEL_ERR_ARG, "E comes first", keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    sets[0].width = KEEL_MAX_WIDTH + 1;
    REFUSED(KEEL_ERR_ARG, "width 17", keel_sparse_from_blocks(stream, &blocks, NULL, &a));
    sets[0].blocks = INT64_C(1) << 31;
    REFUSED(KEEL_ERR_ARG, "the limit is 2^31 - 1",
            keel_sparse_from_blocks(stream, &blocks, NULL, &a));
}

/* Row block 0 has two cells, and row block 1 has eleven. */
typedef struct small {
    keel_block rows[2], cols[12];
    int32_t first_cell[3], block[13];
    int64_t position[13];
    keel_structure s;
} small;

static void reset(small *m)
{
    *m = (small){{{2, 0}, {2, 2}}, .first_cell = {0, 2, 13}};
    for (int b = 0; b < 12; b++) m->cols[b] = (keel_block){3, 3 * b};
    for (int k = 0; k < 13; k++) m->block[k] = k < 2 ? 2 * k : k - 1, m->position[k] = 6L * k;
    m->s =
        (keel_structure){2, 12, 13, m->rows, m->cols, m->first_cell, m->block, m->position, 78, 2};
}

#define REFUSED_AFTER(change, text)                                                                \
    (reset(&m), (change),                                                                          \
     REFUSED(KEEL_ERR_ARG, text, keel_sparse_from_structure(stream, &m.s, NULL, &a)))

DEVICE_TEST(invalid_structures_are_refused_by_name)
{
    small m;
    keel_sparse *a;
    reset(&m);
    OK(keel_structure_inspect(stream, &m.s, NULL));
    REFUSED_AFTER(m.rows[1].position = 3, "row block 1 is at 3, but those before it end at 2");
    REFUSED_AFTER(m.rows[1].size = -1, "row block 1 has size -1");
    REFUSED_AFTER(m.rows[1].size = INT32_MAX, "row block 1 ends past");
    REFUSED_AFTER(m.cols[4].position = 0, "column block 4 is at 0");
    REFUSED_AFTER(m.first_cell[1] = 20, "row block 1 has the cells from 20 up to 13");
    REFUSED_AFTER(m.first_cell[2] = 12, "first_cell runs from 0 to 12");
    REFUSED_AFTER(m.block[3] = 12, "cell 1 of row block 1, in column block 12, lies outside");
    REFUSED_AFTER(m.block[3] = -1, "cell 1 of row block 1, in column block -1, lies outside");
    REFUSED_AFTER(m.block[5] = 2, "cell 3 of row block 1, in column block 2, repeats");
    REFUSED_AFTER(m.block[12] = 2, "cell 10 of row block 1, in column block 2, repeats");
    REFUSED_AFTER(m.block[1] = 1, "cell 1 of row block 0, in column block 1, is its second in E");
    REFUSED_AFTER(m.position[12] = 73,
                  "cell 10 of row block 1, in column block 11, has values below 0 or past");
    REFUSED_AFTER(m.position[0] = -1, "cell 0 of row block 0");
    REFUSED_AFTER(m.position[12] = 5, "overlap");
    REFUSED_AFTER(m.position[2] = 11,
                  "cell 0 of row block 1, in column block 1, has values that overlap");
    REFUSED_AFTER(m.s.e_blocks = 13, "e_blocks is 13");
    REFUSED_AFTER(m.s.cell_block = NULL, "NULL");
    REFUSED_AFTER(m.s.cells = INT64_C(1) << 31, "2147483648 cells");
}

DEVICE_TEST(layouts_are_told_apart)
{
    small m;
    keel_structure_info info;
    reset(&m);
    OK(keel_structure_inspect(stream, &m.s, &info));
    CHECK(info.rows == 4 && info.cols == 36 && info.entries == 78 && info.sequential &&
          !info.crs_compatible);
    m.rows[0].size = 1, m.rows[1] = (keel_block){1, 1};
    OK(keel_structure_inspect(stream, &m.s, &info));
    CHECK(info.entries == 39 && info.value_count == 78 && !info.sequential && !info.crs_compatible);
    m.s.cell_position = NULL;
    OK(keel_structure_inspect(stream, &m.s, &info));
    CHECK(info.value_count == 39 && info.sequential && info.crs_compatible);
}

DEVICE_TEST(counts_past_32_bits_are_exact_and_cost_no_memory)
{
    keel_block rows[] = {{50000, 0}, {30000, 50000}}, cols[] = {{50000, 0}};
    keel_structure s = {1, 1, 1, rows, cols, (int32_t[]){0, 1, 2}, (int32_t[]){0, 0}};
    keel_structure_info info;
    CHECK(use_pool(keel_stream_device(stream), KEEL_POOL_DEFAULT, 64 << 20));
    OK(keel_structure_inspect(stream, &s, &info));
    CHECK(info.entries == 2500000000);
    rows[0].size = rows[1].position = 30000;
    s.row_blocks = s.cells = 2;
    OK(keel_structure_inspect(stream, &s, &info));
    CHECK(info.entries == 3000000000);

    keel_crs_view *view;
    keel_sparse *a;
    REFUSED(KEEL_ERR_ARG, "3000000000 entries need 64-bit indices",
            keel_crs_view_create(stream, &s, NULL, &view));
    REFUSED(KEEL_ERR_MEMORY, "", keel_sparse_from_structure(stream, &s, NULL, &a));
    s.cell_position = (int64_t[]){1499999999, 0};
    s.value_count = info.entries;
    REFUSED(KEEL_ERR_ARG, "overlap", keel_structure_inspect(stream, &s, &info));
}

DEVICE_TEST(checking_a_structure_takes_no_memory_for_its_columns)
{
    const keel_block cols[] = {{1, 0}, {INT32_MAX - 1, 1}};
    keel_structure_info info;
    CHECK(use_pool(keel_stream_device(stream), KEEL_POOL_SLABS, 16 << 20));
    OK(keel_structure_inspect(stream, &(keel_structure){0, 2, 0, NULL, cols}, &info));
    CHECK(info.cols == INT32_MAX);
}

DEVICE_TEST(a_matrix_with_no_entries_and_no_arrays_gives_zeros)
{
    static const int64_t shapes[][2] = {{1, 1}, {0, 3}, {3, 0}};
    for (int k = 0; k < 2 * LENGTH(shapes); k++) {
        const int64_t *shape = shapes[k / 2];
        keel_transpose op = k % 2 ? KEEL_TRANSPOSED : KEEL_PLAIN;
        keel_sparse *a;
        OK(keel_sparse_from_crs(stream, &(keel_crs){shape[0], shape[1]}, NULL, &a));
        defer(release_sparse, a);
        keel_vector *y = vector_of(stream, shape[op], repeated(NAN, 3));
        OK(keel_sparse_multiply(a, op, 1, vector_of(stream, shape[!op], repeated(1, 3)), 0, y));
        CLOSE(values_of(y), repeated(0, 3), shape[op], 0);
    }
}

DEVICE_TEST(crs_may_lie_on_the_device)
{
    const int64_t offsets[] = {0, 2, 3}, columns[] = {2, 0, 1}, wrong[] = {2, 0, 3};
    const double values[] = {1, 2, 3};
    keel_crs crs = {2,
                    3,
                    3,
                    device_copy(stream, offsets, sizeof offsets),
                    device_copy(stream, columns, sizeof columns),
                    device_copy(stream, values, sizeof values),
                    KEEL_INT64,
                    .on_device = true};
    keel_sparse *a;
    OK(keel_sparse_from_crs(stream, &crs, NULL, &a));
    defer(release_sparse, a);
    check_products(stream, a, KEEL_WHOLE, (dense){2, 3, (double[]){2, 0, 1, 0, 3, 0}}, KEEL_F64,
                   &(uint64_t){1});
    crs.columns = device_copy(stream, wrong, sizeof wrong);
    REFUSED(KEEL_ERR_ARG, "entry 2 is at (1, 3)", keel_sparse_from_crs(stream, &crs, NULL, &a));
}
