/* Matrices, and moving views between memories. */
#include "dense/view.h"

struct keel_matrix {
    keel__arrays arrays;
    keel_view view;
};

keel_status keel_matrix_create(keel_stream *stream, keel_precision precision, int64_t rows,
                               int64_t cols, keel_matrix **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL_PASS(keel__precision_check(precision));
    keel_matrix *m = NULL;
    KEEL_PASS(KEEL__HOST_NEW(m, 1));
    m->arrays.stream = stream;
    keel_status status =
        keel__new_view(&m->arrays, (keel_view){NULL, precision, NULL, rows, cols}, &m->view);
    if (status == KEEL_OK)
        *out = m;
    else
        keel_matrix_destroy(m);
    return status;
}

keel_status keel_matrix_from_view(keel_stream *stream, keel_view from, keel_matrix **out)
{
    KEEL_PASS(keel_matrix_create(stream, from.precision, from.rows, from.cols, out));
    keel_status status = keel_view_copy(from, (*out)->view);
    if (status == KEEL_OK) return KEEL_OK;
    keel_matrix_destroy(*out);
    *out = NULL;
    return status;
}

void keel_matrix_destroy(keel_matrix *m)
{
    if (!m) return;
    keel__arrays_release(&m->arrays);
    free(m);
}

keel_view keel_matrix_view(const keel_matrix *m)
{
    return m->view;
}

keel_status keel_matrix_reshape(keel_matrix *m, int64_t rows, int64_t cols)
{
    KEEL__NOT_NULL(m);
    keel_view *v = &m->view;
    int64_t count;
    KEEL__REQUIRE(rows >= 0 && cols >= 0 && !__builtin_mul_overflow(rows, cols, &count) &&
                      count == v->rows * v->cols,
                  "a matrix of " KEEL__SHAPE_FORMAT " cannot become " KEEL__SHAPE_FORMAT, v->rows,
                  v->cols, rows, cols);
    *v = keel_column_major(v->stream, v->precision, v->data, rows, cols, keel__max(rows, 1));
    return KEEL_OK;
}

/* For views of one orientation and precision. */
static keel_status transfer(keel_view from, keel_view to)
{
    int64_t size = keel__real_size(from.precision == KEEL_F32);
    keel_rectangle shape = {keel__stored_rows(from) * size, keel__stored_cols(from),
                            to.stride * size, from.stride * size};
    if (!from.stream) return keel_upload_2d(to.stream, to.data, from.data, shape);
    return (to.stream ? keel_copy_2d : keel_download_2d)(from.stream, to.data, from.data, shape);
}

/* The device turns and converts the host's view, a slice at a time. */
static keel_status transfer_converting(keel_view from, keel_view to)
{
    enum { SLICE = 1 << 23 }; /* elements */
    bool upload = !from.stream;
    if ((upload ? from : to).transposed)
        from = keel_view_transpose(from), to = keel_view_transpose(to);
    keel_view host = upload ? from : to, slice = host;
    slice.rows = keel__min(host.rows, SLICE);
    slice.cols = keel__min(host.cols, SLICE / slice.rows);

    keel_status status;
    keel__arrays temporary = {upload ? to.stream : from.stream};
    KEEL_TRY(keel__new_view(&temporary, slice, &slice));
    for (int64_t j = 0; j < host.cols; j += slice.cols)
        for (int64_t i = 0; i < host.rows; i += slice.rows) {
            int64_t rows = keel__min(slice.rows, host.rows - i),
                    cols = keel__min(slice.cols, host.cols - j);
            keel_view source = keel_view_block(from, i, j, rows, cols),
                      target = keel_view_block(to, i, j, rows, cols),
                      between = keel_view_block(slice, 0, 0, rows, cols);
            if (upload) KEEL_TRY(transfer(source, between));
            KEEL_TRY(keel__map_view(
                (keel__mapping){1, upload ? between : source, 0, upload ? target : between}));
            if (!upload) KEEL_TRY(transfer(between, target));
        }
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_view_copy(keel_view from, keel_view to)
{
    KEEL_PASS(keel__view_check(&from, "the source"));
    KEEL_PASS(keel__view_check(&to, "the target"));
    KEEL__REQUIRE(from.rows == to.rows && from.cols == to.cols,
                  "the shapes do not match: the source is " KEEL__SHAPE_FORMAT
                  " and the target " KEEL__SHAPE_FORMAT,
                  from.rows, from.cols, to.rows, to.cols);
    KEEL__REQUIRE(!from.stream || !to.stream || from.stream == to.stream,
                  "the source and the target are on different streams");
    KEEL__REQUIRE(!keel__views_overlap(from, to), "the source overlaps the target");
    if (keel__is_empty(to)) return KEEL_OK;
    if (!from.stream && !to.stream)
        KEEL_PASS(keel__operands_check((keel_view *[]){&from, &to}, "AB"));
    bool alike = from.transposed == to.transposed && from.precision == to.precision;
    if (!from.stream || !to.stream)
        return alike ? transfer(from, to) : transfer_converting(from, to);
    /* A copy engine is slow at short lines. */
    return alike && keel__stored_rows(from) >= 256
               ? transfer(from, to)
               : keel__map_view((keel__mapping){1, from, 0, to});
}

enum {
    EDGE = 4,
    SHOWN = 2 * EDGE + 2
}; /* rows or columns at each end, and the most shown in full */

/* Gathers the whole of a small view, or its corners. */
static keel_status gather_shown(keel_view a, keel_view shown)
{
    for (int corner = 0; corner < 4; corner++) {
        bool bottom = corner & 1, right = corner & 2;
        int64_t rows = bottom ? shown.rows / 2 : (shown.rows + 1) / 2,
                cols = right ? shown.cols / 2 : (shown.cols + 1) / 2;
        KEEL_PASS(keel_view_copy(
            keel_view_block(a, bottom * (a.rows - rows), right * (a.cols - cols), rows, cols),
            keel_view_block(shown, bottom * (shown.rows - rows), right * (shown.cols - cols), rows,
                            cols)));
    }
    return KEEL_OK;
}

keel_status keel_view_print(keel_view a, FILE *to)
{
    KEEL__NOT_NULL(to);
    KEEL_PASS(keel__view_check(&a, "the matrix"));
    double values[SHOWN][SHOWN] = {{0}};
    int64_t rows = a.rows > SHOWN ? 2L * EDGE : a.rows, cols = a.cols > SHOWN ? 2L * EDGE : a.cols;
    KEEL_PASS(gather_shown(a, keel_row_major(NULL, KEEL_F64, values, rows, cols, SHOWN)));
    fprintf(to, KEEL__SHAPE_FORMAT ", %s\n", a.rows, a.cols,
            a.precision == KEEL_F32 ? "f32" : "f64");
    for (int i = 0; i < rows && cols > 0; i++) {
        if (i == EDGE && rows < a.rows) fprintf(to, " %12s\n", "...");
        for (int j = 0; j < cols; j++)
            fprintf(to, "%s %12.6g", j == EDGE && cols < a.cols ? " ..." : "", values[i][j]);
        fputc('\n', to);
    }
    return ferror(to) ? KEEL_FAIL(KEEL_ERR_IO, "the matrix could not be printed") : KEEL_OK;
}
