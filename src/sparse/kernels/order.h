/* Scan, selection and radix sort. An item is a chunk of the array, which one thread walks in order.
 */
#ifndef KEEL_SPARSE_KERNELS_ORDER_H
#define KEEL_SPARSE_KERNELS_ORDER_H

#include "core/kernel.h"

typedef struct keel__scan_args {
    int64_t count, chunk;
    keel__offsets values;
    keel__offsets of_chunk; /* each chunk's total, then where it starts; NULL for a single chunk */
} keel__scan_args;
KEEL__DECLARE_KERNEL(scan_totals, keel__scan_args);
KEEL__DECLARE_KERNEL(scan_chunks, keel__scan_args);

/* Lists the i whose key is, or is not, `value`. */
typedef struct keel__select_args {
    int64_t count, chunk;
    const int32_t *key;
    int32_t value;
    bool equal;
    int32_t *of_chunk; /* how many each has, then where they go */
    int32_t *list;     /* NULL while counting */
} keel__select_args;
KEEL__DECLARE_KERNEL(select_chunks, keel__select_args);

typedef struct keel__sort_args {
    int64_t count, chunk, chunks;
    int shift, bits;  /* of the digit */
    int32_t *counter; /* [digit][chunk] */
    const int32_t *key, *order;
    int32_t *next_key, *next_order;
} keel__sort_args;
KEEL__DECLARE_KERNEL(sort_start, keel__sort_args);
KEEL__DECLARE_KERNEL(sort_count, keel__sort_args);
KEEL__DECLARE_KERNEL(sort_move, keel__sort_args);

#endif
