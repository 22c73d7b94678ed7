/* A copy of a rectangle within a device. */
#ifndef KEEL_MEMORY_KERNELS_ROWS_H
#define KEEL_MEMORY_KERNELS_ROWS_H

#include "core/kernel.h"

enum { KEEL__WORDS_EACH = 4 };

/* Sizes are in words, whose bytes the shape gives as its first width: 1, 2, 4 or 8. An item takes
 * its own word of the rectangle, and those that lie multiples of `items` further on. */
typedef struct keel__copy_rows_args {
    void *to;
    const void *from;
    int64_t width, to_pitch, from_pitch, words, items;
} keel__copy_rows_args;
KEEL__DECLARE_KERNEL(copy_rows, keel__copy_rows_args);

#endif
