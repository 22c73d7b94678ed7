/* Rings of pinned memory, through which pageable memory moves to and from a GPU. */
#ifndef KEEL_MEMORY_RING_H
#define KEEL_MEMORY_RING_H

#include "runtime/runtime.h"

enum { KEEL__PIECE = 128 << 10, KEEL__SLOTS = 256, KEEL__FLIGHTS = 32 };

/* Pieces are numbered on from transfer to transfer; piece i lies in slot i modulo KEEL__SLOTS. */
typedef struct keel__ring {
    char *buffer;
    int64_t issued, landed; /* pieces that were given to the copy engine, and that it has moved */
    /* The copies between those two, oldest first. */
    int64_t flights_begun, flights_ended;
    struct {
        void *event;
        int64_t end;
    } flights[KEEL__FLIGHTS];

    struct keel__ring *next;
    keel_device device;
    bool taken;
    const keel_stream *last_stream; /* to compare only */
} keel__ring;

/* A ring for this thread alone, until it is returned. Uploads may still be in flight from it. */
keel_status keel__ring_take(keel_stream *stream, keel__ring **out);
void keel__ring_return(keel__ring *ring);

/* Frees the device's rings that are not in use. Waits for their last copies. */
void keel__rings_release(keel_device device);

#endif
