/* Matrices whose cells all have one size: BSR, and a dense matrix as a single cell. */
#include "dense/view.h"
#include "sparse/matrix.h"

static keel_status uniform_blocks(int64_t count, int size, keel_block **blocks)
{
    KEEL_PASS(KEEL__HOST_NEW(*blocks, count));
    for (int32_t i = 0; i < count; i++) (*blocks)[i] = (keel_block){size, i * size};
    return KEEL_OK;
}

/* Indices beyond 32 bits become -1, which the structure's check refuses. */
static keel_status narrowed(int64_t count, keel__offsets from, int32_t **to)
{
    KEEL_PASS(KEEL__HOST_NEW(*to, count));
    for (int64_t i = 0; from.at && i < count; i++) {
        int64_t index = keel__offset(from, i);
        (*to)[i] = index == (int32_t)index ? (int32_t)index : -1;
    }
    return KEEL_OK;
}

static keel_status plan_bsr(keel_sparse *a, const keel_crs *bsr, int height, int width)
{
    KEEL__REQUIRE(!bsr->on_device, "BSR must be on the host");
    KEEL__REQUIRE(height > 0 && width > 0, "BSR's blocks are %d by %d", height, width);
    KEEL_PASS(keel__crs_check(a->arrays.stream, bsr, bsr->offsets != NULL));
    KEEL_PASS(keel__count_check(bsr->rows * height, "rows"));
    KEEL_PASS(keel__count_check(bsr->cols * width, "columns"));
    keel_status status;
    keel_block *rows = NULL, *cols = NULL;
    int32_t *first_cell = NULL, *cell_block = NULL;
    KEEL_TRY(uniform_blocks(bsr->rows, height, &rows));
    KEEL_TRY(uniform_blocks(bsr->cols, width, &cols));
    KEEL_TRY(narrowed(bsr->rows + 1, keel__indices_of(bsr, bsr->offsets), &first_cell));
    KEEL_TRY(narrowed(bsr->entries, keel__indices_of(bsr, bsr->columns), &cell_block));
    keel_structure structure = {bsr->rows, bsr->cols,  bsr->entries, rows,
                                cols,      first_cell, cell_block};
    KEEL_TRY(keel__sparse_plan(a, &structure, false));
    KEEL_TRY(keel_sparse_set_values(a, bsr->precision, bsr->values));
done:
    free(rows);
    free(cols);
    free(first_cell);
    free(cell_block);
    return status;
}

keel_status keel_sparse_from_bsr(keel_stream *stream, const keel_crs *bsr, int height, int width,
                                 const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(bsr);
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    return keel__sparse_conclude(plan_bsr(a, bsr, height, width), a, out);
}

static keel_status plan_dense(keel_sparse *a, keel__arrays *temporary, keel_view dense)
{
    KEEL_PASS(keel__count_check(dense.rows, "rows"));
    KEEL_PASS(keel__count_check(dense.cols, "columns"));
    const keel_block rows = {(int32_t)dense.rows}, cols = {(int32_t)dense.cols};
    KEEL_PASS(keel__sparse_plan(
        a, &(keel_structure){1, 1, 1, &rows, &cols, (int32_t[]){0, 1}, (int32_t[]){0}}, false));
    keel_view by_rows = keel_view_transpose(dense), packed;
    KEEL_PASS(keel__columns_open(temporary, by_rows, "the dense matrix", true, &packed));
    if (keel__col_step(packed) != packed.rows) {
        packed.transposed = false;
        KEEL_PASS(keel__new_view(temporary, packed, &packed));
        KEEL_PASS(keel_view_copy(by_rows, packed));
    }
    KEEL_PASS(keel_sparse_set_values_from_device(a, packed.precision, packed.data));
    return keel_stream_wait(temporary->stream);
}

keel_status keel_sparse_from_view(keel_stream *stream, keel_view dense,
                                  const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    keel__arrays temporary = {stream};
    keel_status status = plan_dense(a, &temporary, dense);
    keel__arrays_release(&temporary);
    return keel__sparse_conclude(status, a, out);
}
