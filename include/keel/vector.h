/* Vectors. Those of one call share a stream, and may differ in precision: arithmetic is in f64. */
#ifndef KEEL_VECTOR_H
#define KEEL_VECTOR_H

#include <keel/runtime.h>

KEEL_BEGIN_DECLS

typedef enum keel_precision { KEEL_F64 = 0, KEEL_F32 } keel_precision;

/** Doubles or floats in a device's memory, tied to a stream. */
typedef struct keel_vector keel_vector;

/** @param values  `size` numbers of that precision on the host, or NULL for zeros */
KEEL_API keel_status keel_vector_create(keel_stream *stream, keel_precision precision, int64_t size,
                                        const void *values, keel_vector **out);

/** Use the caller's device memory, which may start at any element of a buffer. */
KEEL_API keel_status keel_vector_wrap(keel_stream *stream, keel_precision precision, int64_t size,
                                      void *data, keel_vector **out);
KEEL_API void keel_vector_destroy(keel_vector *vector);

KEEL_API int64_t keel_vector_size(const keel_vector *vector);
KEEL_API keel_precision keel_vector_precision(const keel_vector *vector);

/** The values, in the device's memory. */
KEEL_API void *keel_vector_data(const keel_vector *vector);

/** Keeps the leading values and adds zeros. The data may move. Not for a wrapped vector. */
KEEL_API keel_status keel_vector_resize(keel_vector *vector, int64_t size);

/** Copy all the values from or to the host, in the vector's precision. A download waits. */
KEEL_API keel_status keel_vector_upload(keel_vector *vector, const void *values);
KEEL_API keel_status keel_vector_download(const keel_vector *vector, void *values);

/* In these an output may be one of the inputs, but must not overlap one in part. A factor of 0
 * ignores what its vector holds. */

KEEL_API keel_status keel_vector_zero(keel_vector *x);
KEEL_API keel_status keel_vector_fill(keel_vector *x, double value);
KEEL_API keel_status keel_vector_scale(keel_vector *x, double alpha);

/** y = x, converted to y's precision. */
KEEL_API keel_status keel_vector_copy(const keel_vector *x, keel_vector *y);

/** z = alpha x + beta y. */
KEEL_API keel_status keel_vector_combine(double alpha, const keel_vector *x, double beta,
                                         const keel_vector *y, keel_vector *z);

/** y += D^2 x, where d is the diagonal of D. */
KEEL_API keel_status keel_vector_add_damped(const keel_vector *d, const keel_vector *x,
                                            keel_vector *y);

/** These wait. The norm neither overflows nor underflows on the way. */
KEEL_API keel_status keel_vector_dot(const keel_vector *x, const keel_vector *y, double *dot);
KEEL_API keel_status keel_vector_norm(const keel_vector *x, double *norm);

KEEL_END_DECLS
#endif
