#include "memory/staging.h"

#include "memory/crew.h"

#include <sched.h>
#include <time.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    SMALLEST_STAGED = 32 << 10, /* below this the driver's own staging is as fast */
    FIRST_STAGED = 8 << 20,     /* in all, before pinning a ring can pay off */
    MOST_HELPERS = 12,
    FEW_HELPERS = 4,
    LONGEST_RUN = 32 /* pieces */
};

/* The transfer's bytes, with its rows packed, are the pieces from `first` to `end`. */
typedef struct transfer {
    keel_stream *stream;
    keel__ring *ring;
    keel__copy whole;
    bool upload;
    int64_t first, end;
    int64_t copied;                      /* the host is done with all pieces before this */
    alignas(64) _Atomic int64_t next;    /* for the host to claim */
    alignas(64) _Atomic int64_t allowed; /* and up to where; -1 once the transfer is over */
    atomic_bool helped;
    /* 1 + the last piece that the host copied to each slot */
    alignas(64) _Atomic int64_t done[KEEL__SLOTS];
} transfer;

/* Takes the next rectangle off the packed bytes [*at, end): the rest of a row, or whole rows. The
 * ring's side of it is the target if `into_ring`. */
static keel__copy next_rectangle(const transfer *t, bool into_ring, size_t *at, size_t end)
{
    const keel__copy *w = &t->whole;
    size_t row = *at / w->width, column = *at % w->width, width = w->width - column, rows = 1;
    if (width > end - *at)
        width = end - *at;
    else if (column == 0)
        rows = (end - *at) / width;
    char *slot = t->ring->buffer +
                 ((size_t)t->first * KEEL__PIECE + *at) % ((size_t)KEEL__SLOTS * KEEL__PIECE);
    *at += width * rows;
    if (into_ring)
        return (keel__copy){slot,  (const char *)w->from + row * w->from_pitch + column,
                            width, rows,
                            width, w->from_pitch};
    return (keel__copy){
        (char *)w->to + row * w->to_pitch + column, slot, width, rows, w->to_pitch, width};
}

static size_t offset_of(const transfer *t, int64_t piece)
{
    return (size_t)keel__min((piece - t->first) * KEEL__PIECE,
                             (int64_t)(t->whole.width * t->whole.rows));
}

/* The copy engine is slow to fetch lines that are still dirty in many cores' caches, so stores into
 * the ring bypass them. */
static void copy_past_caches(char *to, const char *from, size_t bytes)
{
    size_t at = 0;
#ifdef __SSE2__
    if (bytes >= 1024) {
        at = -(uintptr_t)to % 64;
        memcpy(to, from, at);
        for (; at + 64 <= bytes; at += 64)
            for (size_t k = at; k < at + 64; k += 16)
                _mm_stream_si128((__m128i *)(to + k), _mm_loadu_si128((const __m128i *)(from + k)));
        _mm_sfence();
    }
#endif
    memcpy(to + at, from + at, bytes - at);
}

/* False if there is none to copy just now. */
static bool copy_a_piece(transfer *t)
{
    int64_t piece = t->next;
    do
        if (piece >= t->allowed) return false;
    while (!atomic_compare_exchange_weak(&t->next, &piece, piece + 1));
    for (size_t at = offset_of(t, piece), end = offset_of(t, piece + 1); at < end;) {
        keel__copy c = next_rectangle(t, t->upload, &at, end);
        for (size_t row = 0; row < c.rows; row++) {
            char *to = (char *)c.to + row * c.to_pitch;
            const char *from = (const char *)c.from + row * c.from_pitch;
            if (t->upload)
                copy_past_caches(to, from, c.width);
            else
                memcpy(to, from, c.width);
        }
    }
    t->done[piece % KEEL__SLOTS] = piece + 1;
    return true;
}

/* Spins at first, and sleeps once it is clear that the stream is busy with earlier work. */
static void idle(int turns)
{
    if (turns < 2000)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

static void help(void *context)
{
    transfer *t = context;
    t->helped = true;
    for (int turns = 0; t->next < t->end && t->allowed >= 0; turns += turns < INT32_MAX)
        if (copy_a_piece(t))
            turns = 0;
        else
            idle(turns);
}

/* Hands the copy engine the next run, if one is ready. Runs start short, so that both sides get to
 * work early, and grow, since each costs the engine a pause. */
static keel_status issue(transfer *t, bool *progress)
{
    keel__ring *r = t->ring;
    const keel__backend *backend = t->stream->backend;
    int64_t ready = t->upload ? t->copied : keel__min(t->copied, r->landed) + KEEL__SLOTS;
    int64_t wrap = (r->issued / KEEL__SLOTS + 1) * KEEL__SLOTS, last = keel__min(wrap, t->end);
    int64_t end =
        keel__min(r->issued + keel__min(1 + (r->issued - t->first) / 2, LONGEST_RUN), last);
    if (r->issued == t->end || ready < end || r->flights_begun - r->flights_ended == KEEL__FLIGHTS)
        return KEEL_OK;
    if (t->upload) end = keel__min(keel__min(ready, last), r->issued + 2L * LONGEST_RUN);

    for (size_t at = offset_of(t, r->issued), stop = offset_of(t, end); at < stop;) {
        keel__copy c = next_rectangle(t, !t->upload, &at, stop);
        KEEL_PASS(backend->memory->copy(&t->stream->queue, &c));
    }
    KEEL_PASS(backend->queues->event_record(&t->stream->queue,
                                            r->flights[r->flights_begun % KEEL__FLIGHTS].event));
    r->flights[r->flights_begun++ % KEEL__FLIGHTS].end = r->issued = end;
    *progress = true;
    return KEEL_OK;
}

static keel_status land(const transfer *t, bool *progress)
{
    keel__ring *r = t->ring;
    if (r->flights_ended == r->flights_begun) return KEEL_OK;
    bool done;
    KEEL_PASS(t->stream->backend->queues->event_done(
        r->device, r->flights[r->flights_ended % KEEL__FLIGHTS].event, &done));
    if (done) r->landed = r->flights[r->flights_ended++ % KEEL__FLIGHTS].end;
    *progress |= done;
    return KEEL_OK;
}

static keel_status steer(transfer *t, int helpers)
{
    keel__ring *r = t->ring;
    for (int turns = 0;; turns += turns < INT32_MAX) {
        while (t->copied < t->end && t->done[t->copied % KEEL__SLOTS] == t->copied + 1) t->copied++;
        bool progress = false;
        KEEL_PASS(issue(t, &progress));
        if (t->copied == t->end && r->issued == t->end) return KEEL_OK;
        bool needs_landing = !t->upload || t->allowed < t->end ||
                             r->flights_begun - r->flights_ended == KEEL__FLIGHTS;
        if (needs_landing) KEEL_PASS(land(t, &progress));
        int64_t allowed = keel__min(r->landed + (t->upload ? KEEL__SLOTS : 0), t->end);
        if (allowed != t->allowed) t->allowed = allowed;
        /* With many helpers, keeping the engine fed is worth more than one more pair of hands. */
        if (!progress && (helpers <= FEW_HELPERS || !t->helped)) progress = copy_a_piece(t);
        if (progress)
            turns = 0;
        else if (turns > 100)
            idle(turns);
    }
}

bool keel__worth_staging(int64_t bytes)
{
    static _Atomic int64_t seen;
    return bytes >= SMALLEST_STAGED &&
           (seen >= FIRST_STAGED || atomic_fetch_add(&seen, bytes) + bytes >= FIRST_STAGED);
}

static int helpers_for(int64_t bytes)
{
    return (int)keel__min(bytes / KEEL__PIECE / 2, MOST_HELPERS);
}

keel_status keel__stage(keel_stream *stream, const keel__copy *copy, bool upload)
{
    transfer t = {stream, NULL, *copy, upload};
    int64_t bytes = (int64_t)(copy->width * copy->rows);
    int mode = KEEL__BESIDE_CAPTURES;
    KEEL_PASS(keel__ring_take(stream, &t.ring));
    t.next = t.copied = t.first = t.ring->issued;
    t.end = t.first + keel__divide_up(bytes, KEEL__PIECE);
    t.allowed = keel__min(t.ring->landed + (upload ? KEEL__SLOTS : 0), t.end);

    int helpers = keel__crew_hire(helpers_for(bytes), help, &t);
    stream->backend->queues->capture_mode(&mode);
    keel_status status = steer(&t, helpers);
    t.allowed = -1;
    if (helpers > 0) keel__crew_dismiss();
    if (status != KEEL_OK) { /* a copy may be under way that no event covers */
        keel__kept_error error;
        keel__error_keep(&error);
        stream->backend->queues->wait(&stream->queue);
        keel__error_restore(&error);
    }
    stream->backend->queues->capture_mode(&mode);
    keel__ring_return(t.ring);
    return status;
}

void keel__staging_prepare(keel_stream *stream, int64_t bytes)
{
    if (stream->queue.device == KEEL_CPU || !keel__worth_staging(bytes)) return;
    keel__kept_error error;
    keel__ring *ring;
    keel__error_keep(&error);
    if (keel__ring_take(stream, &ring) == KEEL_OK) keel__ring_return(ring);
    transfer nothing = {};
    if (keel__crew_hire(helpers_for(bytes), help, &nothing) > 0) keel__crew_dismiss();
    keel__error_restore(&error);
}
