/* The arrays suite: what is done element by element to vectors, views and plain memory. */
#include "matrices.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct fixture {
    keel_stream *stream;
    int64_t size;
    double *host, number;
    keel_vector *x, *y, *z, *floats;     /* x stays as it is, and is never an output */
    keel_view a, b, b_by_rows, b_floats; /* of x, y and the floats */
    keel_view over_rows, over_cols;      /* of z */
    keel_streamed *streamed;
} fixture;

static keel_status consume_nothing(void *, void *, int64_t, int64_t, keel_stream *)
{
    return KEEL_OK;
}

static keel_status make_vector(const fixture *f)
{
    keel_vector *made;
    KEEL_PASS(keel_vector_create(f->stream, KEEL_F64, f->size, NULL, &made));
    keel_vector_destroy(made);
    return KEEL_OK;
}

static keel_rectangle halves(keel_view a)
{
    return (keel_rectangle){4 * a.rows, a.cols, 8 * a.rows, 8 * a.rows};
}

#define OPERATIONS(X)                                                                              \
    X(fill, 8, keel_fill(f->stream, f->b.data, 0, 8 * f->size))                                    \
    X(copy, 16, keel_copy(f->stream, f->b.data, f->a.data, 8 * f->size))                           \
    X(copy_2d, 8, keel_copy_2d(f->stream, f->b.data, f->a.data, halves(f->a)))                     \
    X(streamed_send, 8, keel_streamed_send(f->streamed, f->host, f->size, consume_nothing, NULL))  \
    X(vector_create, 8, make_vector(f))                                                            \
    X(vector_fill, 8, keel_vector_fill(f->y, 1))                                                   \
    X(vector_scale, 16, keel_vector_scale(f->y, -1))                                               \
    X(vector_copy, 16, keel_vector_copy(f->x, f->y))                                               \
    X(vector_narrow, 12, keel_vector_copy(f->x, f->floats))                                        \
    X(combine, 24, keel_vector_combine(2, f->x, -1, f->y, f->y))                                   \
    X(add_damped, 32, keel_vector_add_damped(f->z, f->x, f->y))                                    \
    X(dot, 16, keel_vector_dot(f->x, f->z, &f->number))                                            \
    X(norm, 8, keel_vector_norm(f->x, &f->number))                                                 \
    X(norm_f32, 4, keel_vector_norm(f->floats, &f->number))                                        \
    X(view_zero, 8, keel_view_zero(f->b))                                                          \
    X(view_copy, 16, keel_view_copy(f->a, f->b))                                                   \
    X(view_turn, 16, keel_view_copy(f->a, f->b_by_rows))                                           \
    X(view_narrow, 12, keel_view_copy(f->a, f->b_floats))                                          \
    X(axpy, 24, keel_axpy(2, f->a, f->b))                                                          \
    X(axpy_f32, 16, keel_axpy(2, f->a, f->b_floats))                                               \
    X(scale_rows, 16, keel_scale_rows(f->over_rows, f->a, f->b))                                   \
    X(scale_cols, 16, keel_scale_cols(f->a, f->over_cols, f->b))                                   \
    X(norm_frobenius, 8, keel_view_norm(f->a, KEEL_NORM_FROBENIUS, &f->number))                    \
    X(norm_one, 8, keel_view_norm(f->a, KEEL_NORM_ONE, &f->number))                                \
    X(norm_infinity, 8, keel_view_norm(f->a, KEEL_NORM_INFINITY, &f->number))                      \
    X(norm_max, 8, keel_view_norm(f->a, KEEL_NORM_MAX, &f->number))                                \
    X(gemv, 8, keel_gemv(1, f->a, f->over_cols, 0, keel_view_col(f->b, 0)))

OPERATIONS(DEFINE_OPERATION)

static keel_view view_of(const fixture *f, const keel_vector *x, int64_t rows, int64_t cols)
{
    return keel_column_major(f->stream, keel_vector_precision(x), keel_vector_data(x), rows, cols,
                             rows);
}

static keel_status time_shape(const bench *b, int64_t rows, int64_t cols)
{
    static const operation operations[] = {OPERATIONS(LIST_OPERATION)};
    keel_status status;
    fixture f = {b->stream, rows * cols, random_array(rows * cols, -1, 1, 1)};
    char label[64];
    snprintf(label, sizeof label, "%d x %d", (int)rows, (int)cols);
    KEEL_TRY(keel_vector_create(f.stream, KEEL_F64, f.size, f.host, &f.x));
    KEEL_TRY(keel_vector_create(f.stream, KEEL_F64, f.size, f.host, &f.y));
    KEEL_TRY(keel_vector_create(f.stream, KEEL_F64, f.size, f.host, &f.z));
    KEEL_TRY(keel_vector_create(f.stream, KEEL_F32, f.size, NULL, &f.floats));
    KEEL_TRY(keel_vector_copy(f.x, f.floats));
    KEEL_TRY(keel_streamed_create(f.stream, 8, 1 << 20, &f.streamed));
    f.a = view_of(&f, f.x, rows, cols);
    f.b = view_of(&f, f.y, rows, cols);
    f.b_by_rows = keel_row_major(f.stream, KEEL_F64, f.b.data, rows, cols, cols);
    f.b_floats = view_of(&f, f.floats, rows, cols);
    f.over_rows = view_of(&f, f.z, rows, 1);
    f.over_cols = view_of(&f, f.z, cols, 1);
    KEEL_TRY(time_operations(b, operations, LENGTH(operations), &f, (double)f.size,
                             (result){"arrays", .label = label, f.size}));
done:
    keel_streamed_destroy(f.streamed);
    keel_vector_destroy(f.x);
    keel_vector_destroy(f.y);
    keel_vector_destroy(f.z);
    keel_vector_destroy(f.floats);
    free(f.host);
    return status;
}

keel_status suite_arrays(const bench *b)
{
    static const int shapes[][2] = {{10, 10}, {300, 200}, {5001, 4003}, {3000001, 7}, {7, 3000001}};
    for (int i = 0; i < LENGTH(shapes); i++) {
        int64_t rows = llround(shapes[i][0] * sqrt(b->scale)),
                cols = llround(shapes[i][1] * sqrt(b->scale));
        if (rows * cols <= b->largest) KEEL_PASS(time_shape(b, rows, cols));
    }
    return KEEL_OK;
}
