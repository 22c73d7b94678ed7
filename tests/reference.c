#include "reference.h"

dense dense_zeros(int64_t rows, int64_t cols)
{
    return (dense){rows, cols, zeroed(rows * cols, sizeof(double))};
}

dense dense_transpose(dense a)
{
    dense t = dense_zeros(a.cols, a.rows);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.cols; j++) t.at[j * a.rows + i] = a.at[i * a.cols + j];
    return t;
}

dense dense_product(dense a, dense b)
{
    dense c = dense_zeros(a.rows, b.cols);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = 0; k < a.cols; k++) {
            double factor = a.at[i * a.cols + k];
            for (int64_t j = 0; factor != 0 && j < b.cols; j++)
                c.at[i * c.cols + j] += factor * b.at[k * b.cols + j];
        }
    return c;
}

double *dense_multiply(dense a, const double *x)
{
    return dense_product(a, (dense){a.cols, 1, (double *)x}).at;
}

void dense_eliminate(dense a, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = k + 1; i < a.rows; i++) {
            double factor = a.at[i * a.cols + k] / a.at[k * a.cols + k];
            for (int64_t j = k; factor != 0 && j < a.cols; j++)
                a.at[i * a.cols + j] -= factor * a.at[k * a.cols + j];
        }
}

double *dense_solve(dense a, const double *b)
{
    int64_t n = a.rows;
    dense both = dense_zeros(n, n + 1);
    for (int64_t i = 0; i < n; i++) {
        memcpy(both.at + i * (n + 1), a.at + i * n, (size_t)n * sizeof *a.at);
        both.at[i * (n + 1) + n] = b[i];
    }
    dense_eliminate(both, n);
    double *x = zeroed(n, sizeof *x);
    for (int64_t i = n - 1; i >= 0; i--) {
        const double *row = both.at + i * (n + 1);
        double rest = row[n];
        for (int64_t j = i + 1; j < n; j++) rest -= row[j] * x[j];
        x[i] = rest / row[i];
    }
    return x;
}

void release_sparse(void *a)
{
    keel_sparse_destroy(a);
}

keel_sparse *sparse_of(keel_stream *stream, dense a)
{
    int64_t size = a.rows * a.cols;
    keel_triplets t = {a.rows,
                       a.cols,
                       0,
                       zeroed(size, sizeof *t.row),
                       zeroed(size, sizeof *t.col),
                       zeroed(size, sizeof *t.value)};
    for (int64_t k = 0; k < size; k++) {
        if (a.at[k] == 0) continue;
        t.row[t.count] = (int32_t)(k / a.cols);
        t.col[t.count] = (int32_t)(k % a.cols);
        t.value[t.count++] = a.at[k];
    }
    keel_sparse *sparse;
    OK(keel_sparse_from_triplets(stream, &t, NULL, &sparse));
    defer(release_sparse, sparse);
    return sparse;
}

dense dense_columns(dense a, int64_t first, int64_t count)
{
    dense part = dense_zeros(a.rows, count);
    for (int64_t i = 0; i < a.rows; i++)
        memcpy(part.at + i * count, a.at + i * a.cols + first, (size_t)count * sizeof *a.at);
    return part;
}

dense dense_random(int64_t rows, int64_t cols, uint64_t *random)
{
    return (dense){rows, cols, random_floats(random, rows * cols)};
}

keel_view host_view(dense a)
{
    return keel_row_major(NULL, KEEL_F64, a.at, a.rows, a.cols, a.cols);
}

dense dense_from(keel_view v)
{
    dense a = dense_zeros(v.rows, v.cols);
    OK(keel_view_copy(v, host_view(a)));
    return a;
}

keel_view view_of(keel_stream *stream, keel_precision precision, bool transposed, dense a)
{
    dense stored = transposed ? dense_transpose(a) : a;
    int64_t stride = stored.rows + 3, size = stride * (stored.cols + 2);
    double *values = repeated(NAN, size);
    for (int64_t k = 0; k < a.rows * a.cols; k++)
        values[1 + k / stored.cols + (1 + k % stored.cols) * stride] = stored.at[k];
    void *data = stream ? keel_vector_data(vector_in(stream, precision, size, values))
                        : numbers_in(precision, size, values);
    keel_view v =
        keel_view_block(keel_column_major(stream, precision, data, stride, stored.cols + 2, stride),
                        1, 1, stored.rows, stored.cols);
    return transposed ? keel_view_transpose(v) : v;
}
