/* Carves several arrays out of one buffer, on the host or in a kernel. */
#ifndef KEEL_DEVICE_SCRATCH_H
#define KEEL_DEVICE_SCRATCH_H

#include <keel/device/base.h>

enum { KEEL_ALIGNMENT = 256 };

typedef enum keel_scratch_result {
    KEEL_SCRATCH_OK = 0,
    KEEL_SCRATCH_TOO_SMALL,
    KEEL_SCRATCH_OVERFLOW
} keel_scratch_result;

/** Call it twice. With a NULL `base` it only sets *bytes to the size needed, which is never 0 and
 *  allows for any alignment. With a buffer of *bytes it sets each of `pointers` to an array of the
 *  matching size, aligned to KEEL_ALIGNMENT. A failure sets nothing. */
KEEL_INLINE keel_scratch_result keel_scratch_layout(void *base, size_t *bytes, int count,
                                                    const size_t *sizes, void **pointers)
{
    const size_t spare = KEEL_ALIGNMENT - 1, largest = ~(size_t)0;
    size_t needed = spare;
    for (int i = 0; i < count; i++) {
        if (sizes[i] > largest - needed) return KEEL_SCRATCH_OVERFLOW;
        needed += (sizes[i] + spare) & ~spare;
    }
    if (!base) {
        *bytes = needed;
        return KEEL_SCRATCH_OK;
    }
    if (*bytes < needed) return KEEL_SCRATCH_TOO_SMALL;
    char *next = (char *)base + (-(uintptr_t)base & spare);
    for (int i = 0; i < count; i++) {
        pointers[i] = next;
        next += (sizes[i] + spare) & ~spare;
    }
    return KEEL_SCRATCH_OK;
}

#endif
