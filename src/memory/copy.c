#include "runtime/runtime.h"

#include <keel/memory.h>

keel_status keel_copy(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(bytes >= 0, "cannot copy %" PRId64 " bytes", bytes);
    if (bytes == 0) return KEEL_OK;
    KEEL__NOT_NULL(to);
    KEEL__NOT_NULL(from);
    return stream->backend->copy(&stream->queue, to, from, (size_t)bytes);
}

keel_status keel_upload(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    KEEL_PASS(keel_copy(stream, to, from, bytes));
    return keel_stream_wait(stream); /* a pinned source is still being read */
}

keel_status keel_download(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    KEEL_PASS(keel_copy(stream, to, from, bytes));
    return keel_stream_wait(stream);
}

keel_status keel_fill(keel_stream *stream, void *to, unsigned char value, int64_t bytes)
{
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(bytes >= 0, "cannot fill %" PRId64 " bytes", bytes);
    if (bytes == 0) return KEEL_OK;
    KEEL__NOT_NULL(to);
    return stream->backend->fill(&stream->queue, to, value, (size_t)bytes);
}
