/* Dense matrices, and operations on views of them, by cuBLAS or BLAS. f32 means f32, never TF32. */
#ifndef KEEL_DENSE_H
#define KEEL_DENSE_H

#include <keel/vector.h>
#include <stdio.h>

KEEL_BEGIN_DECLS

/* ---- Views */

/** Memory seen as a matrix, not owned. Element (i, j) is data[i + j * stride], or
 *  data[j + i * stride] if `transposed`; `rows` and `cols` are the shape as seen. */
typedef struct keel_view {
    keel_stream *stream; /**< whose device has the data; NULL for ordinary host memory */
    keel_precision precision;
    void *data;
    int64_t rows, cols, stride;
    bool transposed;
    int64_t keel__overrun[3]; /**< private; leave it zero */
} keel_view;

/** The caller's memory, with its columns or its rows `stride` elements apart. */
KEEL_API keel_view keel_column_major(keel_stream *stream, keel_precision precision,
                                     const void *data, int64_t rows, int64_t cols, int64_t stride);
KEEL_API keel_view keel_row_major(keel_stream *stream, keel_precision precision, const void *data,
                                  int64_t rows, int64_t cols, int64_t stride);

/** A vector as one column. */
KEEL_API keel_view keel_vector_view(const keel_vector *vector);

/** Parts of a view. One that reaches outside it is refused by whatever call is given it. */
KEEL_API keel_view keel_view_block(keel_view a, int64_t row, int64_t col, int64_t rows,
                                   int64_t cols);
KEEL_API keel_view keel_view_rows(keel_view a, int64_t first, int64_t count);
KEEL_API keel_view keel_view_cols(keel_view a, int64_t first, int64_t count);
KEEL_API keel_view keel_view_row(keel_view a, int64_t i);
KEEL_API keel_view keel_view_col(keel_view a, int64_t j);
KEEL_API keel_view keel_view_transpose(keel_view a);

/** to = from, in any orientation and precision. This is also the upload and the download, which
 *  wait. Views on a device must share a stream. */
KEEL_API keel_status keel_view_copy(keel_view from, keel_view to);
KEEL_API keel_status keel_view_zero(keel_view a);

/** Prints the shape and the values; of a large matrix, only its corners. Waits. */
KEEL_API keel_status keel_view_print(keel_view a, FILE *to);

/* ---- Matrices */

/** Column-major storage in a device's memory, tied to a stream. */
typedef struct keel_matrix keel_matrix;

/** The values are not set. */
KEEL_API keel_status keel_matrix_create(keel_stream *stream, keel_precision precision, int64_t rows,
                                        int64_t cols, keel_matrix **out);

/** A copy of a view on the host or on the stream, in its precision. */
KEEL_API keel_status keel_matrix_from_view(keel_stream *stream, keel_view from, keel_matrix **out);
KEEL_API void keel_matrix_destroy(keel_matrix *m);
KEEL_API keel_view keel_matrix_view(const keel_matrix *m);

/** Keeps the data, and so the number of elements. */
KEEL_API keel_status keel_matrix_reshape(keel_matrix *m, int64_t rows, int64_t cols);

/* ---- Operations
 *
 * All views of a call share a stream; if that is NULL, the CPU does the work at once. With beta = 0
 * the output may hold anything. Products need one precision, dimensions and strides below 2^31,
 * and an output that overlaps no input. */

/** C = alpha A B + beta C. */
KEEL_API keel_status keel_gemm(double alpha, keel_view a, keel_view b, double beta, keel_view c);

/** The operands of product i start i steps of elements after the first's. A step of 0 repeats an
 * input. */
typedef struct keel_batch {
    int64_t count, a_step, b_step, c_step;
} keel_batch;

KEEL_API keel_status keel_gemm_batched(double alpha, keel_view a, keel_view b, double beta,
                                       keel_view c, keel_batch batch);

/** y = alpha A x + beta y, where x and y are each one row or one column. */
KEEL_API keel_status keel_gemv(double alpha, keel_view a, keel_view x, double beta, keel_view y);

/** C = alpha A A^T + beta C, in C's lower triangle alone. */
KEEL_API keel_status keel_syrk(double alpha, keel_view a, double beta, keel_view c);

/** C = diag(d) A, and C = A diag(d), where d is one row or one column. C may be A. */
KEEL_API keel_status keel_scale_rows(keel_view d, keel_view a, keel_view c);
KEEL_API keel_status keel_scale_cols(keel_view a, keel_view d, keel_view c);

/** B += alpha A. */
KEEL_API keel_status keel_axpy(double alpha, keel_view a, keel_view b);

typedef enum keel_norm {
    KEEL_NORM_FROBENIUS = 0,
    KEEL_NORM_ONE,      /**< the largest column sum of magnitudes */
    KEEL_NORM_INFINITY, /**< the largest row sum */
    KEEL_NORM_MAX       /**< the largest magnitude */
} keel_norm;

/** NaN if any element is. Waits. */
KEEL_API keel_status keel_view_norm(keel_view a, keel_norm kind, double *norm);

/** The cublasHandle_t that a GPU stream owns, made at the first call. Leave its settings alone. */
KEEL_API keel_status keel_stream_blas(keel_stream *stream, void **handle);

KEEL_END_DECLS
#endif
