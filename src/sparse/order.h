/* The primitives that plans are written over, on the job's device. */
#ifndef KEEL_SPARSE_ORDER_H
#define KEEL_SPARSE_ORDER_H

#include "memory/arrays.h"
#include "sparse/kernels/order.h"

/* Replaces each value by the sum of those before it. */
keel_status keel__scan(const keel__job *job, int64_t count, int32_t *values);

/* Lists the elements by rising key[element], each in [0, limit). Equal keys keep their order in
 * `before`, which may be NULL for 0, 1, 2..., or `order` itself. */
keel_status keel__sort(const keel__job *job, int64_t count, const int32_t *key, int64_t limit,
                       const int32_t *before, int32_t *order);

#endif
