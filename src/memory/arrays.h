/* The device arrays of one object or one call, released together. */
#ifndef KEEL_MEMORY_ARRAYS_H
#define KEEL_MEMORY_ARRAYS_H

#include "runtime/runtime.h"

#include <keel/memory.h>

typedef struct keel__arrays {
    keel_stream *stream; /* set this, and leave the rest zero */
    void **memory;
    int count, capacity;
} keel__arrays;

enum { KEEL__UNSET = -1 };

/* Stores the new array's address in the pointer at `out`. The array starts as a copy of `host` if
 * there is one, else with every byte `byte`, unless that is KEEL__UNSET. */
keel_status keel__arrays_add(keel__arrays *arrays, int64_t count, size_t size, const void *host,
                             int byte, void *out);
void keel__arrays_release(keel__arrays *arrays);

#define KEEL__NEW(arrays, pointer, count) KEEL__NEW_FILLED(arrays, pointer, count, KEEL__UNSET)
#define KEEL__NEW_FILLED(arrays, pointer, count, byte)                                             \
    keel__arrays_add(arrays, count, sizeof *(pointer), NULL, byte, (void *)&(pointer))
#define KEEL__NEW_FROM(arrays, pointer, count, host)                                               \
    keel__arrays_add(arrays, count, sizeof *(pointer), host, KEEL__UNSET, (void *)&(pointer))

keel_status keel__new_reals(keel__arrays *arrays, int64_t count, bool f32, int byte,
                            keel__reals *out);
/* As narrow as values up to `most` allow. */
keel_status keel__new_offsets(keel__arrays *arrays, int64_t count, int64_t most,
                              keel__offsets *out);

keel_status keel__new_scratch(keel__arrays *arrays, keel__scratch **out);

/* Downloads one offset, or one value. Waits. */
keel_status keel__fetch_offset(keel_stream *stream, keel__offsets from, int64_t i, int64_t *value);
#define KEEL__FETCH(stream, variable, from)                                                        \
    keel_download(stream, &(variable), from, sizeof(variable))

#endif
