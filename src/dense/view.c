/* Making views, and checking them. */
#include "dense/view.h"

keel_view keel_column_major(keel_stream *stream, keel_precision precision, const void *data,
                            int64_t rows, int64_t cols, int64_t stride)
{
    return (keel_view){stream, precision, (void *)data, rows, cols, stride};
}

keel_view keel_row_major(keel_stream *stream, keel_precision precision, const void *data,
                         int64_t rows, int64_t cols, int64_t stride)
{
    return (keel_view){stream, precision, (void *)data, rows, cols, stride, true};
}

keel_view keel_vector_view(const keel_vector *vector)
{
    return keel_column_major(vector->arrays.stream, keel_vector_precision(vector), vector->data.at,
                             vector->size, 1, vector->size);
}

keel_view keel_view_transpose(keel_view a)
{
    return (keel_view){a.stream,      a.precision,
                       a.data,        a.cols,
                       a.rows,        a.stride,
                       !a.transposed, {a.keel__overrun[0], a.keel__overrun[1], a.keel__overrun[2]}};
}

static bool has_overrun(keel_view v)
{
    return v.keel__overrun[0] || v.keel__overrun[1];
}

keel_view keel_view_rows(keel_view a, int64_t first, int64_t count)
{
    if (has_overrun(a)) return a;
    if (first < 0 || count < 0 || first > a.rows || count > a.rows - first)
        return (keel_view){a.stream, a.precision, .keel__overrun = {first, count, a.rows}};
    if (count > 0 && a.cols > 0)
        a.data = keel__reals_from(keel__reals_of(a), first * keel__row_step(a)).at;
    a.rows = count;
    return a;
}

keel_view keel_view_cols(keel_view a, int64_t first, int64_t count)
{
    return keel_view_transpose(keel_view_rows(keel_view_transpose(a), first, count));
}

keel_view keel_view_block(keel_view a, int64_t row, int64_t col, int64_t rows, int64_t cols)
{
    return keel_view_cols(keel_view_rows(a, row, rows), col, cols);
}

keel_view keel_view_row(keel_view a, int64_t i)
{
    return keel_view_rows(a, i, 1);
}

keel_view keel_view_col(keel_view a, int64_t j)
{
    return keel_view_cols(a, j, 1);
}

static int64_t element_bytes(keel_view v)
{
    return keel__real_size(v.precision == KEEL_F32);
}

keel_status keel__view_check(keel_view *v, const char *name)
{
    KEEL__REQUIRE(!has_overrun(*v),
                  "%s reaches outside its matrix: it takes %" PRId64
                  " rows or columns from %" PRId64 " on, of %" PRId64,
                  name, v->keel__overrun[1], v->keel__overrun[0], v->keel__overrun[2]);
    KEEL_PASS(keel__precision_check(v->precision));
    KEEL__REQUIRE(v->rows >= 0 && v->cols >= 0 && v->stride >= keel__stored_rows(*v) &&
                      (double)v->stride * (double)keel__stored_cols(*v) < 0x1p59,
                  "%s is " KEEL__SHAPE_FORMAT " with a stride of %" PRId64 ", which must span a %s",
                  name, v->rows, v->cols, v->stride, v->transposed ? "row" : "column");
    KEEL__REQUIRE(keel__is_empty(*v) ||
                      (v->data && (uintptr_t)v->data % (uintptr_t)element_bytes(*v) == 0),
                  "%s has data that is NULL or not aligned", name);
    v->stride = keel__max(v->stride, 1);
    return KEEL_OK;
}

keel_status keel__operands_check(keel_view *const *views, const char *names)
{
    keel_stream *given = views[0]->stream, *stream = given;
    if (!stream) KEEL_PASS(keel_stream_default(KEEL_CPU, &stream));
    for (int i = 0; names[i]; i++) {
        KEEL_PASS(keel__view_check(views[i], (char[]){names[i], 0}));
        KEEL__REQUIRE(views[i]->stream == given, "%c and %c are not on the same stream", names[0],
                      names[i]);
        views[i]->stream = stream;
    }
    return KEEL_OK;
}

static uintptr_t end_of(keel_view v)
{
    return (uintptr_t)v.data +
           (uintptr_t)(((keel__stored_cols(v) - 1) * v.stride + keel__stored_rows(v)) *
                       element_bytes(v));
}

bool keel__views_overlap(keel_view a, keel_view b)
{
    if (keel__is_empty(a) || keel__is_empty(b)) return false;
    keel_view first = (uintptr_t)a.data <= (uintptr_t)b.data ? a : b,
              second = first.data == a.data ? b : a;
    if ((uintptr_t)second.data >= end_of(first)) return false;
    if (a.stride != b.stride || a.precision != b.precision) return true;
    /* The second starts in this stored row and column of the first, and may run on into the next.
     */
    int64_t offset = (int64_t)((uintptr_t)second.data - (uintptr_t)first.data) / element_bytes(a);
    int64_t row = offset % a.stride, col = offset / a.stride;
    return row < keel__stored_rows(first) ||
           (row + keel__stored_rows(second) > a.stride && col + 1 < keel__stored_cols(first));
}

bool keel__as_column(keel_view *v, int64_t length)
{
    if (v->rows == 1 && v->cols == length) *v = keel_view_transpose(*v);
    return v->cols == 1 && v->rows == length;
}

keel_status keel__new_view(keel__arrays *arrays, keel_view like, keel_view *out)
{
    KEEL__REQUIRE(like.rows >= 0 && like.cols >= 0 &&
                      (double)like.rows * (double)like.cols < 0x1p59,
                  "a matrix cannot be " KEEL__SHAPE_FORMAT, like.rows, like.cols);
    *out = (keel_view){arrays->stream, like.precision, NULL,
                       like.rows,      like.cols,      keel__max(keel__stored_rows(like), 1),
                       like.transposed};
    return keel__arrays_add(arrays, like.rows * like.cols, (size_t)element_bytes(like), NULL,
                            KEEL__UNSET, &out->data);
}
