/* Compiled kernels on disk. The cache only ever saves time: whatever goes wrong is a miss. */
#ifndef KEEL_CORE_CACHE_H
#define KEEL_CORE_CACHE_H

#include "core/common.h"

/* Bytes from malloc. */
typedef struct keel__blob {
    char *data;
    size_t size;
} keel__blob;

/* The key is all that shapes the value. It is stored whole and compared on loading. */
bool keel__cache_load(keel__blob key, keel__blob *value);
void keel__cache_store(keel__blob key, keel__blob value);

#endif
