/* Dense matrices. */
#ifndef KEEL_DENSE_H
#define KEEL_DENSE_H

#include <keel/vector.h>

KEEL_BEGIN_DECLS

/** A matrix in a device's memory, not owned. Element (i, j) is data[i + j * stride], or
 *  data[j + i * stride] if `transposed`. */
typedef struct keel_view {
    double *data;
    int64_t rows, cols, stride;
    bool transposed;
} keel_view;

/** C = alpha A B + beta C, by cuBLAS or BLAS. With beta = 0, C may hold anything. C must not be
 *  transposed, nor overlap A or B. */
KEEL_API keel_status keel_gemm(keel_stream *stream, double alpha, keel_view a, keel_view b,
                               double beta, keel_view c);

/** The cublasHandle_t that a GPU stream owns, made at the first call. Leave its settings alone. */
KEEL_API keel_status keel_stream_blas(keel_stream *stream, void **handle);

KEEL_END_DECLS
#endif
