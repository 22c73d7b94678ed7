/* Products of matrices in ordinary host memory, on GPUs. All views here have a NULL stream and one
 * precision, and all calls wait. Uploads, products and downloads overlap. */
#ifndef KEEL_OFFLOAD_H
#define KEEL_OFFLOAD_H

#include <keel/dense.h>

KEEL_BEGIN_DECLS

/** C = alpha A B + beta C on the stream's device, in tiles that fit its memory. If it fails after
 * it began, part of C may be new. */
KEEL_API keel_status keel_gemm_host(keel_stream *stream, double alpha, keel_view a, keel_view b,
                                    double beta, keel_view c);

/** Computes A^T B C for many B, with A and C resident on each of its devices. Thread-safe. */
typedef struct keel_sandwich keel_sandwich;

/** @param a  NULL for plain B C; neither it nor C is needed afterwards */
KEEL_API keel_status keel_sandwich_create(const keel_device *devices, int device_count,
                                          const keel_view *a, keel_view c, keel_sandwich **out);
KEEL_API void keel_sandwich_destroy(keel_sandwich *s);

/** result = A^T B C, on the least busy device. The result may overwrite B. */
KEEL_API keel_status keel_sandwich_apply(keel_sandwich *s, keel_view b, keel_view result);

/** The same for `count` matrices, on threads of its own. Every shape is checked before any result
 * is written. A result may overwrite its own B, but no other. */
KEEL_API keel_status keel_sandwich_apply_all(keel_sandwich *s, int64_t count, const keel_view *b,
                                             const keel_view *results);

KEEL_END_DECLS
#endif
