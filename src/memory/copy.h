#ifndef KEEL_MEMORY_COPY_H
#define KEEL_MEMORY_COPY_H

#include "runtime/runtime.h"

#include <keel/memory.h>

/* keel_upload(), but a source that is not pageable is still being read when it returns. */
keel_status keel__upload_start(keel_stream *stream, void *to, const void *from, int64_t bytes);

#endif
