/* The buffer that only grows. */
#include "core/common.h"

#include <keel/memory.h>

keel_status keel_buffer_reserve(keel_buffer *buffer, int64_t bytes)
{
    KEEL__NOT_NULL(buffer);
    KEEL__REQUIRE(bytes >= 0, "cannot reserve %" PRId64 " bytes", bytes);
    if (bytes <= buffer->capacity) return KEEL_OK;
    keel_buffer_release(buffer);
    KEEL_PASS((buffer->kind == KEEL_PINNED_MEMORY ? keel_alloc_pinned : keel_alloc)(
        buffer->stream, bytes, &buffer->data));
    buffer->capacity = bytes;
    return KEEL_OK;
}

void keel_buffer_release(keel_buffer *buffer)
{
    if (!buffer) return;
    keel_free(buffer->stream, buffer->data);
    *buffer = (keel_buffer){buffer->stream, buffer->kind};
}
