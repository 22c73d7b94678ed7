#include "runtime/runtime.h"

#include <keel/memory.h>

keel_status keel_alloc(keel_stream *stream, int64_t bytes, void **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(bytes >= 0, "cannot allocate %" PRId64 " bytes", bytes);
    return bytes ? stream->backend->alloc(stream->queue.device, (size_t)bytes, out) : KEEL_OK;
}

keel_status keel_free(keel_stream *stream, void *memory)
{
    KEEL__NOT_NULL(stream);
    if (memory) stream->backend->free(stream->queue.device, memory);
    return KEEL_OK;
}
