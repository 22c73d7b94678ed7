#include "memory/ring.h"

#include <keel/memory.h>
#include <pthread.h>

enum { MOST_IDLE_RINGS = 4 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static keel__ring *rings;

static void *last_flight(const keel__ring *r)
{
    return r->flights_ended < r->flights_begun
               ? r->flights[(r->flights_begun - 1) % KEEL__FLIGHTS].event
               : NULL;
}

/* A ring whose copies wait behind another stream's work would hold this stream up too. */
static keel__ring *choose(const keel_stream *stream)
{
    keel__ring *any = NULL;
    int count = 0;
    for (keel__ring *r = rings; r; r = r->next) {
        if (r->device != stream->queue.device || r->taken) continue;
        bool idle = r->last_stream == stream || !last_flight(r);
        if (!idle) stream->backend->queues->event_done(r->device, last_flight(r), &idle);
        if (idle) return r;
        any = r;
        count++;
    }
    if (count >= MOST_IDLE_RINGS) return any;
    keel__ring *made = calloc(1, sizeof *made);
    if (!made) return NULL;
    made->device = stream->queue.device;
    made->next = rings;
    return rings = made;
}

keel_status keel__ring_take(keel_stream *stream, keel__ring **out)
{
    pthread_mutex_lock(&lock);
    keel__ring *r = *out = choose(stream);
    if (r) {
        r->taken = true;
        r->last_stream = stream;
    }
    pthread_mutex_unlock(&lock);
    if (!r) return keel__out_of_host_memory(__func__);

    keel_status status = KEEL_OK;
    for (int i = 0; i < KEEL__FLIGHTS && !r->buffer; i++)
        if (!r->flights[i].event)
            KEEL_TRY(stream->backend->queues->event_create(r->device, false, &r->flights[i].event));
    if (!r->buffer)
        KEEL_TRY(
            keel_alloc_pinned(stream, (int64_t)KEEL__SLOTS * KEEL__PIECE, (void **)&r->buffer));
done:
    if (status != KEEL_OK) keel__ring_return(r);
    return status;
}

void keel__ring_return(keel__ring *ring)
{
    pthread_mutex_lock(&lock);
    ring->taken = false;
    pthread_mutex_unlock(&lock);
}

/* Fails if a copy may still be using it. */
static keel_status destroy(keel__ring *r)
{
    keel_stream *stream;
    KEEL_PASS(keel_stream_default(r->device, &stream));
    const keel__queue_table *queues = stream->backend->queues;
    for (; r->flights_ended < r->flights_begun; r->flights_ended++)
        KEEL_PASS(
            queues->event_wait(r->device, r->flights[r->flights_ended % KEEL__FLIGHTS].event));
    r->landed = r->issued;
    KEEL_PASS(keel_free(stream, r->buffer));
    for (int i = 0; i < KEEL__FLIGHTS && r->flights[i].event; i++)
        queues->event_destroy(r->device, r->flights[i].event);
    free(r);
    return KEEL_OK;
}

void keel__rings_release(keel_device device)
{
    keel__kept_error error;
    keel__error_keep(&error);
    pthread_mutex_lock(&lock);
    for (keel__ring **link = &rings, *r; (r = *link);) {
        keel__ring *next = r->next;
        if (r->device == device && !r->taken && destroy(r) == KEEL_OK)
            *link = next;
        else
            link = &r->next;
    }
    pthread_mutex_unlock(&lock);
    keel__error_restore(&error);
}
