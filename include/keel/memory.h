/* Memory on a stream's device, and copies. */
#ifndef KEEL_MEMORY_H
#define KEEL_MEMORY_H

#include <keel/runtime.h>

KEEL_BEGIN_DECLS

/** Allocate uninitialised memory, aligned to 256 bytes. Size 0 gives NULL. */
KEEL_API keel_status keel_alloc(keel_stream *stream, int64_t bytes, void **out);

/** Free memory once the work now on the stream is done with it. NULL is allowed. */
KEEL_API keel_status keel_free(keel_stream *stream, void *memory);

/** Copy from the host. The source may be changed or freed as soon as the call returns. */
KEEL_API keel_status keel_upload(keel_stream *stream, void *to, const void *from, int64_t bytes);

/** Copy to the host. Waits. */
KEEL_API keel_status keel_download(keel_stream *stream, void *to, const void *from, int64_t bytes);

/** Copy within the device. The ranges must not overlap. */
KEEL_API keel_status keel_copy(keel_stream *stream, void *to, const void *from, int64_t bytes);

/** Set every byte to `value`. */
KEEL_API keel_status keel_fill(keel_stream *stream, void *to, unsigned char value, int64_t bytes);

KEEL_END_DECLS
#endif
