/* Moves pageable memory to and from a GPU through a ring of pinned buffers. Several threads copy
 * chunks between the caller's memory and the ring while the GPU's copy engine moves others. */
#ifndef KEEL_MEMORY_RING_H
#define KEEL_MEMORY_RING_H

#include "runtime/runtime.h"

/* Returns when the host's side is done with; an upload may still be on the stream. */
keel_status keel__ring_transfer(keel_stream *stream, const keel__copy *copy, bool upload);

/* Does ahead of time all that a first transfer of this size would: pins buffers, starts threads.
 * If that fails, the transfer will find out again. */
void keel__ring_prepare(keel_stream *stream, int64_t bytes);

/* Frees the device's rings that are not in use. Waits for their last copies. */
void keel__rings_release(keel_device device);

/* Below this the driver's own staging is as fast. */
#define KEEL__SMALLEST_STAGED (getenv("TUNE_SMALL") ? atol(getenv("TUNE_SMALL")) : 256 << 10)

#endif
