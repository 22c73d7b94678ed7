/* Values on their way into and out of a matrix. */
#include "samples.h"

static void check_same_bits(const double *got, const double *expected, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        CHECK(got[i] == expected[i] || (isnan(got[i]) && isnan(expected[i])));
}

DEVICE_TEST(values_come_back_in_the_callers_layout_and_gaps_stay)
{
    uint64_t random = 1;
    for (int i = 0; i < 4 * SAMPLE_KINDS; i++) {
        release_deferred();
        const sample *m = draw_sample(stream, (sample_kind)(i % SAMPLE_KINDS), NULL, &random);
        keel_precision precision = (keel_precision)(i / SAMPLE_KINDS % 2);
        int64_t n = m->structure.value_count;
        keel_vector *on_device = vector_in(stream, precision, n, repeated(NAN, n));
        OK(keel_sparse_get_values_to_device(m->a, precision, keel_vector_data(on_device)));
        check_same_bits(values_of(on_device), m->values, n);

        for (int from_host = 0; from_host < 2; from_host++) {
            for (int64_t k = 0; k < n; k++) m->values[k] *= -2;
            OK(keel_vector_scale(on_device, -2));
            OK(from_host
                   ? keel_sparse_set_values(m->a, precision, numbers_in(precision, n, m->values))
                   : keel_sparse_set_values_from_device(m->a, precision,
                                                        keel_vector_data(on_device)));
            void *back = numbers_in(precision, n, repeated(NAN, n));
            OK(keel_sparse_get_values(m->a, precision, back));
            check_same_bits(doubles_from(precision, n, back), m->values, n);
        }
    }
}

DEVICE_TEST(values_in_one_run_may_start_after_a_gap)
{
    const keel_block blocks[] = {{1, 0}, {1, 1}};
    const keel_structure s = {
        2, 2, 3, blocks, blocks, (int32_t[]){0, 2, 3}, (int32_t[]){0, 1, 1}, (int64_t[]){2, 3, 4},
        6};
    const double values[] = {NAN, NAN, 1, 2, 3, NAN}, expected[] = {7, 7, 1, 2, 3, 7};
    const int n = (int)s.value_count;
    uint64_t random = 1;
    for (keel_precision precision = KEEL_F64; precision <= KEEL_F32; precision++) {
        keel_sparse *a;
        OK(keel_sparse_from_structure(stream, &s, NULL, &a));
        defer(release_sparse, a);
        OK(keel_sparse_set_values(a, precision, numbers_in(precision, n, values)));
        check_products(stream, a, KEEL_WHOLE, dense_of(&s, values), KEEL_F64, &random);

        keel_vector *on_device = vector_in(stream, precision, n, repeated(7, n));
        OK(keel_sparse_get_values_to_device(a, precision, keel_vector_data(on_device)));
        check_same_bits(values_of(on_device), expected, n);
        void *back = numbers_in(precision, n, repeated(7, n));
        OK(keel_sparse_get_values(a, precision, back));
        check_same_bits(doubles_from(precision, n, back), expected, n);
    }
}

KEEL_RANGE_KERNEL(number_entries, (keel_rows a; const double *lengths;),
                  for (int64_t k = 0; k < (int64_t)args->lengths[i]; k++)
                      keel_rows_set(args->a, i, k, keel_rows_get(args->a, i, k) * (double)(k + 1));)

DEVICE_TEST(a_callers_kernel_writes_the_values_in_place)
{
    uint64_t random = 2;
    for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
        release_deferred();
        const sample *m = draw_sample(stream, kind, NULL, &random);
        const keel_structure *s = &m->structure;
        dense a = m->reference;
        check_products(stream, m->a, KEEL_WHOLE, a, KEEL_F64, &random);
        double *lengths = repeated(0, a.rows);
        for (int64_t b = 0; b < s->row_blocks; b++)
            for (int64_t i = s->rows[b].position; i < s->rows[b].position + s->rows[b].size; i++)
                for (int64_t k = s->first_cell[b]; k < s->first_cell[b + 1]; k++)
                    for (int c = 0; c < s->cols[s->cell_block[k]].size; c++)
                        a.at[i * a.cols + s->cols[s->cell_block[k]].position + c] *= ++lengths[i];

        number_entries_args args = {.lengths =
                                        keel_vector_data(vector_of(stream, a.rows, lengths))};
        OK(keel_sparse_open_rows(m->a, &args.a));
        OK(keel_for_each(stream, &number_entries, a.rows, &args));
        OK(keel_sparse_values_changed(m->a));
        check_products(stream, m->a, KEEL_WHOLE, a, KEEL_F64, &random);
    }
}

static void release_graph(void *graph)
{
    keel_graph_destroy(graph);
}

DEVICE_TEST(a_graph_that_writes_values_leaves_no_stale_transpose)
{
    uint64_t random = 3;
    const sample *m = draw_sample(stream, SCALAR, NULL, &random);
    keel_vector *twos = vector_of(stream, m->reference.cols, repeated(2, m->reference.cols));
    keel_graph *graph;
    OK(keel_capture_begin(stream));
    OK(keel_sparse_scale_columns(m->a, twos));
    OK(keel_capture_end(stream, &graph));
    defer(release_graph, graph);
    for (int replay = 0; replay < 2; replay++) {
        OK(keel_graph_launch(graph, stream));
        for (int64_t k = 0; k < m->reference.rows * m->reference.cols; k++) m->reference.at[k] *= 2;
        check_products(stream, m->a, KEEL_WHOLE, m->reference, KEEL_F64, &random);
    }
}
