/* Dense vectors and matrices. */
#ifndef KEEL_DENSE_H
#define KEEL_DENSE_H

#include <keel/runtime.h>

KEEL_BEGIN_DECLS

typedef enum keel_precision { KEEL_F64 = 0, KEEL_F32 } keel_precision;

/** Doubles in a device's memory, tied to a stream. */
typedef struct keel_vector keel_vector;

/** @param values  `size` doubles on the host, or NULL for zeros */
KEEL_API keel_status keel_vector_create(keel_stream *stream, int64_t size, const double *values,
                                        keel_vector **out);
KEEL_API void keel_vector_destroy(keel_vector *vector);

KEEL_API int64_t keel_vector_size(const keel_vector *vector);

/** The values, in the device's memory. */
KEEL_API double *keel_vector_data(const keel_vector *vector);

/** Copy all the values from the host. */
KEEL_API keel_status keel_vector_upload(keel_vector *vector, const double *values);

/** Copy all the values to the host. Waits. */
KEEL_API keel_status keel_vector_download(const keel_vector *vector, double *values);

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
