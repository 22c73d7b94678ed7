#include "memory/ring.h"

#include "memory/crew.h"

#include <keel/memory.h>
#include <pthread.h>

static int64_t tune(const char *name, int64_t otherwise)
{
    const char *t = getenv(name);
    return t ? atol(t) : otherwise;
} // TUNE
enum { LARGEST_CHUNK = 2 << 20, MOST_RINGS = 4 };
#define SMALLEST_CHUNK tune("TUNE_CHUNK", 256 << 10)

typedef struct stage {
    char *buffer;
    void *event; /* after the last copy that uses the buffer */
} stage;

/* Each member of the crew fills one of its two stages while the other is in flight. */
typedef struct ring {
    struct ring *next;
    keel_device device;
    bool taken;
    const keel_stream *last_stream; /* to compare only */
    void *last_use;
    int members;
    struct {
        stage stages[2];
        int turn;
    } of[KEEL__LARGEST_CREW];
} ring;

static pthread_mutex_t rings_lock = PTHREAD_MUTEX_INITIALIZER;
static ring *rings;

/* A ring whose last copies wait behind another stream's work would hold this stream up too. */
static ring *take_ring(const keel_stream *stream)
{
    ring *chosen = NULL, *any = NULL;
    int count = 0;
    pthread_mutex_lock(&rings_lock);
    for (ring *r = rings; r && !chosen; r = r->next) {
        if (r->device != stream->queue.device || r->taken) continue;
        bool idle = r->last_stream == stream || !r->last_use;
        if (!idle) stream->backend->queues->event_done(r->device, r->last_use, &idle);
        if (idle) chosen = r;
        any = r;
        count++;
    }
    if (!chosen && count >= MOST_RINGS) chosen = any;
    if (!chosen && (chosen = calloc(1, sizeof *chosen))) {
        *chosen = (ring){rings, stream->queue.device};
        rings = chosen;
    }
    if (chosen) chosen->taken = true;
    pthread_mutex_unlock(&rings_lock);
    return chosen;
}

static void return_ring(ring *r, const keel_stream *stream)
{
    pthread_mutex_lock(&rings_lock);
    r->last_stream = stream;
    r->taken = false;
    pthread_mutex_unlock(&rings_lock);
}

static keel_status equip(ring *r, keel_stream *stream, int members)
{
    const keel__queue_table *queues = stream->backend->queues;
    if (!r->last_use) KEEL_PASS(queues->event_create(r->device, false, &r->last_use));
    for (; r->members < members; r->members++)
        for (stage *s = r->of[r->members].stages; s < r->of[r->members].stages + 2; s++) {
            if (!s->event) KEEL_PASS(queues->event_create(r->device, false, &s->event));
            if (!s->buffer)
                KEEL_PASS(keel_alloc_pinned(stream, LARGEST_CHUNK, (void **)&s->buffer));
        }
    return KEEL_OK;
}

static void destroy(ring *r)
{
    keel_stream *stream;
    if (keel_stream_default(r->device, &stream) != KEEL_OK) return;
    const keel__queue_table *queues = stream->backend->queues;
    for (int i = 0; i < 2 * KEEL__LARGEST_CREW; i++) {
        const stage *s = &r->of[i / 2].stages[i % 2];
        if (!s->event) continue;
        if (queues->event_wait(r->device, s->event) == KEEL_OK) keel_free(stream, s->buffer);
        queues->event_destroy(r->device, s->event);
    }
    if (r->last_use) queues->event_destroy(r->device, r->last_use);
    free(r);
}

void keel__rings_release(keel_device device)
{
    pthread_mutex_lock(&rings_lock);
    for (ring **link = &rings; *link;) {
        ring *r = *link;
        if (r->device != device || r->taken) {
            link = &r->next;
            continue;
        }
        *link = r->next;
        destroy(r);
    }
    pthread_mutex_unlock(&rings_lock);
}

typedef struct transfer {
    keel_stream *stream;
    ring *ring;
    keel__copy whole;
    bool upload;
    /* A chunk is some whole rows, or a piece of one long row. */
    int64_t chunk_rows, chunk_width, pieces, chunks;
    _Atomic int64_t next;
    atomic_int status;
    char message[512]; /* of the first failure, which may be a helper's */
} transfer;

static bool claim(transfer *t, keel__copy *chunk)
{
    int64_t i = t->next++;
    if (i >= t->chunks || t->status != KEEL_OK) return false;
    size_t row = (size_t)(i / t->pieces * t->chunk_rows),
           column = (size_t)(i % t->pieces * t->chunk_width);
    *chunk = t->whole;
    chunk->to = (char *)chunk->to + row * chunk->to_pitch + column;
    chunk->from = (const char *)chunk->from + row * chunk->from_pitch + column;
    chunk->rows = (size_t)keel__min(t->chunk_rows, (int64_t)(chunk->rows - row));
    chunk->width = (size_t)keel__min(t->chunk_width, (int64_t)(chunk->width - column));
    return true;
}

/* The two halves of a chunk's way. Its rows are packed in the buffer. */
static keel__copy into(const stage *s, keel__copy chunk)
{
    return (keel__copy){s->buffer,  chunk.from,  chunk.width,
                        chunk.rows, chunk.width, chunk.from_pitch};
}

static keel__copy out_of(const stage *s, keel__copy chunk)
{
    return (keel__copy){chunk.to, s->buffer, chunk.width, chunk.rows, chunk.to_pitch, chunk.width};
}

static void copy_on_host(keel__copy c)
{
    for (size_t row = 0; row < c.rows; row++)
        memcpy((char *)c.to + row * c.to_pitch, (const char *)c.from + row * c.from_pitch, c.width);
}

static keel_status copy_on_stream(const transfer *t, const stage *s, keel__copy c)
{
    const keel__backend *backend = t->stream->backend;
    KEEL_PASS(backend->memory->copy(&t->stream->queue, &c));
    keel_status status = backend->queues->event_record(&t->stream->queue, s->event);
    if (status != KEEL_OK)
        backend->queues->wait(&t->stream->queue); /* nothing else guards the buffer */
    return status;
}

static keel_status wait_for(const transfer *t, const stage *s)
{
    return t->stream->backend->queues->event_wait(t->ring->device, s->event);
}

static keel_status move_chunks(transfer *t, int member)
{
    const stage *stages = t->ring->of[member].stages, *arriving = NULL;
    keel__copy chunk, previous = {0};
    for (bool more = true; more;) {
        const stage *s = NULL;
        if ((more = claim(t, &chunk))) {
            s = &stages[t->ring->of[member].turn ^= 1];
            KEEL_PASS(wait_for(t, s));
            if (t->upload) copy_on_host(into(s, chunk));
            KEEL_PASS(copy_on_stream(t, s, t->upload ? out_of(s, chunk) : into(s, chunk)));
        }
        if (arriving) {
            KEEL_PASS(wait_for(t, arriving));
            copy_on_host(out_of(arriving, previous));
        }
        if (more && !t->upload) arriving = s, previous = chunk;
    }
    return KEEL_OK;
}

static void work(void *context, int member)
{
    transfer *t = context;
    int mode = KEEL__BESIDE_CAPTURES, none = KEEL_OK;
    t->stream->backend->queues->capture_mode(&mode);
    keel_status status = move_chunks(t, member);
    if (status != KEEL_OK && atomic_compare_exchange_strong(&t->status, &none, status))
        snprintf(t->message, sizeof t->message, "%s", keel_last_error());
    t->stream->backend->queues->capture_mode(&mode);
}

static int members_for(const keel_stream *stream, int64_t bytes)
{
    /* The per-thread handle would mean another stream in each helper. */
    if ((uintptr_t)stream->queue.native == 2) return 1;
    return keel__crew_size((int)keel__min(keel__divide_up(bytes, SMALLEST_CHUNK),
                                          tune("TUNE_CREW", KEEL__LARGEST_CREW)));
}

static keel_status run(transfer *t, int members)
{
    t->ring = take_ring(t->stream);
    if (!t->ring) return keel__out_of_host_memory(__func__);
    keel_status status;
    KEEL_TRY(equip(t->ring, t->stream, members));
    keel__crew_run(members, work, t);
    if (t->status != KEEL_OK) KEEL_TRY(KEEL_FAIL((keel_status)t->status, "%s", t->message));
    if (t->upload)
        status = t->stream->backend->queues->event_record(&t->stream->queue, t->ring->last_use);
done:
    return_ring(t->ring, t->stream);
    return status;
}

void keel__ring_prepare(keel_stream *stream, int64_t bytes)
{
    if (stream->queue.device == KEEL_CPU || bytes < KEEL__SMALLEST_STAGED) return;
    keel__kept_error error;
    keel__error_keep(&error);
    run(&(transfer){stream}, members_for(stream, bytes));
    keel__error_restore(&error);
}

keel_status keel__ring_transfer(keel_stream *stream, const keel__copy *copy, bool upload)
{
    int64_t width = (int64_t)copy->width, rows = (int64_t)copy->rows;
    int members = members_for(stream, width * rows);
    /* Several chunks for each member keep the copy engine fed from early on. */
    int64_t chunk =
        keel__min(keel__max(width * rows / (tune("TUNE_PER", 4) * members) & -4096, SMALLEST_CHUNK),
                  tune("TUNE_MOST", LARGEST_CHUNK));
    transfer t = {
        stream, NULL, *copy, upload, keel__max(chunk / width, 1), keel__min(chunk, width)};
    t.pieces = keel__divide_up(width, t.chunk_width);
    t.chunks = t.pieces * keel__divide_up(rows, t.chunk_rows);
    return run(&t, members);
}
