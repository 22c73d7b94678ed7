#include "samples.h"

static void release_view(void *view)
{
    keel_crs_view_destroy(view);
}

static keel_crs_view *crs_view_of(keel_stream *stream, const keel_structure *s,
                                  keel_crs_view_options options)
{
    keel_crs_view *view;
    OK(keel_crs_view_create(stream, s, &options, &view));
    defer(release_view, view);
    return view;
}

typedef struct host_crs {
    double *offsets, *columns, *values;
} host_crs;

static double *indices(keel_stream *stream, keel_index_type type, const void *device, int64_t count)
{
    const void *host = host_copy(stream, device, count * (type == KEEL_INT64 ? 8 : 4));
    double *numbers = repeated(0, count);
    for (int64_t i = 0; i < count; i++)
        numbers[i] =
            (double)(type == KEEL_INT64 ? ((const int64_t *)host)[i] : ((const int32_t *)host)[i]);
    return numbers;
}

static host_crs fetch(keel_stream *stream, keel_crs crs)
{
    return (host_crs){indices(stream, crs.index_type, crs.offsets, crs.rows + 1),
                      indices(stream, crs.index_type, crs.columns, crs.entries),
                      values_of(vector_at(stream, crs.precision, crs.entries, (void *)crs.values))};
}

DEVICE_TEST(the_view_of_three_thin_cells_and_of_its_parts)
{
    const keel_structure s = {1,
                              3,
                              3,
                              &(keel_block){2},
                              (keel_block[]){{1, 0}, {1, 1}, {1, 2}},
                              (int32_t[]){0, 3},
                              (int32_t[]){0, 1, 2},
                              .e_blocks = 1};
    static const struct {
        int64_t entries;
        bool straight;
        double offsets[3], columns[6], values[6];
    } expected[] = {[KEEL_WHOLE] = {6, false, {0, 3, 6}, {0, 1, 2, 0, 1, 2}, {1, 3, 5, 2, 4, 6}},
                    [KEEL_PART_E] = {2, true, {0, 1, 2}, {0, 0}, {1, 2}},
                    [KEEL_PART_F] = {4, false, {0, 2, 4}, {0, 1, 0, 1}, {3, 5, 4, 6}}};
    for (keel_part part = KEEL_WHOLE; part <= KEEL_PART_F; part++) {
        keel_crs_view *view = crs_view_of(stream, &s, (keel_crs_view_options){part});
        OK(keel_crs_view_set_values(view, (double[]){1, 2, 3, 4, 5, 6}));
        keel_crs crs = keel_crs_view_arrays(view);
        CHECK(crs.entries == expected[part].entries &&
              keel_crs_view_is_straight(view) == expected[part].straight);
        host_crs got = fetch(stream, crs);
        CLOSE(got.offsets, expected[part].offsets, 3, 0);
        CLOSE(got.columns, expected[part].columns, crs.entries, 0);
        CLOSE(got.values, expected[part].values, crs.entries, 0);
    }
}

DEVICE_TEST(a_partitioned_layout_is_copied_straight)
{
    /* Row blocks with only E, with both, with nothing, with only F, and with nothing. */
    const keel_structure s = {5,
                              2,
                              4,
                              (keel_block[]){{2, 0}, {2, 2}, {1, 4}, {2, 5}, {3, 7}},
                              (keel_block[]){{1, 0}, {2, 1}},
                              (int32_t[]){0, 1, 3, 3, 4, 4},
                              (int32_t[]){0, 0, 1, 1},
                              (int64_t[]){0, 2, 4, 8},
                              12,
                              1};
    const double values[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    keel_crs_view *f = crs_view_of(stream, &s, (keel_crs_view_options){KEEL_PART_F});
    CHECK(keel_crs_view_is_straight(f) &&
          keel_crs_view_is_straight(crs_view_of(stream, &s, (keel_crs_view_options){KEEL_PART_E})));
    CHECK(!keel_crs_view_is_straight(crs_view_of(stream, &s, (keel_crs_view_options){})));
    OK(keel_crs_view_set_values(f, values));
    host_crs got = fetch(stream, keel_crs_view_arrays(f));
    CLOSE(got.offsets, ((double[]){0, 0, 0, 2, 4, 4, 6, 8, 8, 8, 8}), 11, 0);
    CLOSE(got.values, values + 4, 8, 0);
}

static void check_view(keel_stream *stream, const keel_crs_view *view, dense reference)
{
    keel_crs crs = keel_crs_view_arrays(view);
    CHECK(crs.rows == reference.rows && crs.cols == reference.cols);
    host_crs got = fetch(stream, crs);
    dense a = dense_zeros(crs.rows, crs.cols);
    CHECK(got.offsets[0] == 0 && got.offsets[crs.rows] == (double)crs.entries);
    for (int64_t i = 0; i < crs.rows; i++)
        for (int64_t k = (int64_t)got.offsets[i]; k < (int64_t)got.offsets[i + 1]; k++) {
            CHECK(got.columns[k] >= 0 && got.columns[k] < (double)crs.cols);
            a.at[i * crs.cols + (int64_t)got.columns[k]] += got.values[k];
        }
    CLOSE(a.at, reference.at, crs.rows * crs.cols, 0);
}

DEVICE_TEST(views_equal_the_dense_matrix_and_refresh_without_allocating)
{
    uint64_t random = 1;
    for (int i = 0; i < 4 * SAMPLE_KINDS; i++) {
        const sample *m = draw_sample(NULL, (sample_kind)(i % SAMPLE_KINDS), NULL, &random);
        keel_precision precision = (keel_precision)(i / SAMPLE_KINDS % 2);
        keel_vector *values = vector_in(stream, precision, m->structure.value_count, m->values);
        for (keel_part part = KEEL_WHOLE; part <= KEEL_PART_F; part++) {
            keel_crs_view *view =
                crs_view_of(stream, &m->structure,
                            (keel_crs_view_options){part, (keel_index_type)random_below(&random, 2),
                                                    precision});
            int64_t before = stats_of(keel_stream_device(stream)).allocations;
            OK(random_below(&random, 2)
                   ? keel_crs_view_set_values(
                         view, numbers_in(precision, m->structure.value_count, m->values))
                   : keel_crs_view_set_values_from_device(view, keel_vector_data(values)));
            CHECK(stats_of(keel_stream_device(stream)).allocations == before);
            check_view(stream, view, part_of(m, part));
        }
        release_deferred();
    }
}
