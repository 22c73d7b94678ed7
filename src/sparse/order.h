/* The primitives that plans are written over, on the job's device. */
#ifndef KEEL_SPARSE_ORDER_H
#define KEEL_SPARSE_ORDER_H

#include "memory/arrays.h"
#include "sparse/kernels/order.h"

/* Replaces each value by the sum of those before it. */
keel_status keel__scan(const keel__job *job, int64_t count, keel__offsets values);

/* The same for `count` values and one more, which gets their total. Waits. */
keel_status keel__scan_total(const keel__job *job, int64_t count, keel__offsets values,
                             int64_t *total);

typedef struct keel__list {
    int32_t *at;
    int64_t count;
} keel__list;

/* Lists, in a new array, the i with key[i] == value; or if not `equal`, the others. Waits. */
keel_status keel__select(keel__arrays *arrays, int64_t count, const int32_t *key, int32_t value,
                         bool equal, keel__list *list);

/* Lists the elements by rising key[element], each in [0, limit). Equal keys keep their order in
 * `before`, which may be NULL for 0, 1, 2..., or `order` itself. */
keel_status keel__sort(const keel__job *job, int64_t count, const int32_t *key, int64_t limit,
                       const int32_t *before, int32_t *order);

#endif
