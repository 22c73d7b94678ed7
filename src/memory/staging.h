/* Moves pageable memory to and from a GPU. Helpers copy pieces between the caller's memory and a
 * pinned ring. The calling thread alone talks to the driver, whose locks make threads queue up, and
 * hands it runs of pieces. */
#ifndef KEEL_MEMORY_STAGING_H
#define KEEL_MEMORY_STAGING_H

#include "memory/ring.h"

/* Whether a transfer of this size is faster through a ring than through the driver. */
bool keel__worth_staging(int64_t bytes);

/* Returns when the host's side is done with; an upload may still be on the stream. */
keel_status keel__stage(keel_stream *stream, const keel__copy *copy, bool upload);

/* Does ahead of time all that a first transfer of this size would: pins a ring, starts threads. If
 * that fails, the transfer will find out again. */
void keel__staging_prepare(keel_stream *stream, int64_t bytes);

#endif
