/* A matrix's life. */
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
    KEEL__REQUIRE(rows >= 0 && cols >= 0 && !ckd_mul(&count, rows, cols) &&
                      count == v->rows * v->cols,
                  "a matrix of " KEEL__SHAPE_FORMAT " cannot become " KEEL__SHAPE_FORMAT, v->rows,
                  v->cols, rows, cols);
    *v = keel_column_major(v->stream, v->precision, v->data, rows, cols, keel__max(rows, 1));
    return KEEL_OK;
}
