#include "memory/copy.h"

#include "memory/kernels/rows.h"
#include "memory/staging.h"

typedef enum direction { WITHIN, UP, UP_WITHOUT_WAITING, DOWN } direction;

static keel_status describe(void *to, const void *from, keel_rectangle r, keel__copy *copy)
{
    int64_t span;
    KEEL__REQUIRE(r.width >= 0 && r.rows >= 0 &&
                      (r.rows <= 1 || (r.to_pitch >= r.width && r.from_pitch >= r.width)) &&
                      !ckd_mul(&span, r.rows, keel__max(r.to_pitch, r.from_pitch)),
                  "cannot copy %" PRId64 " rows of %" PRId64 " bytes from a pitch of %" PRId64
                  " to one of %" PRId64,
                  r.rows, r.width, r.from_pitch, r.to_pitch);
    KEEL__REQUIRE((to && from) || r.width == 0 || r.rows == 0, "a side of the copy is NULL");
    if (r.rows <= 1 || (r.to_pitch == r.width && r.from_pitch == r.width))
        *copy = (keel__copy){to, from, (size_t)(r.width * r.rows), 1};
    else
        *copy = (keel__copy){
            to, from, (size_t)r.width, (size_t)r.rows, (size_t)r.to_pitch, (size_t)r.from_pitch};
    return KEEL_OK;
}

/* The driver is slow at short or unaligned rows, and a large copy repays loading a kernel. */
static bool is_for_kernel(const keel_stream *stream, const keel__copy *c)
{
    const keel__memory_table *memory = stream->backend->memory;
    keel_device device = stream->queue.device;
    return device != KEEL_CPU && c->rows > 1 && c->width * c->rows >= 16 << 20 &&
           memory->space_of(device, c->to) == KEEL__DEVICE &&
           memory->space_of(device, c->from) == KEEL__DEVICE;
}

static keel_status copy_by_kernel(keel_stream *stream, const keel__copy *c)
{
    size_t all = (uintptr_t)c->to | (uintptr_t)c->from | c->width | c->to_pitch | c->from_pitch | 8,
           word = all & -all; /* the widest that all are multiples of */
    keel__copy_rows_args args = {c->to, c->from, (int64_t)(c->width / word),
                                 (int64_t)(c->to_pitch / word), (int64_t)(c->from_pitch / word)};
    args.words = args.width * (int64_t)c->rows;
    args.items = keel__divide_up(args.words, KEEL__WORDS_EACH);
    keel__shape shape = {.width = {(int)word}};
    return KEEL__RUN(&(keel__job){stream}, copy_rows, &shape, args.items, &args);
}

static keel_status copy_within(keel_stream *stream, const keel__copy *copy)
{
    if (is_for_kernel(stream, copy)) {
        keel__kept_error error;
        keel__error_keep(&error);
        keel_status status = copy_by_kernel(stream, copy);
        if (status != KEEL_ERR_UNAVAILABLE) return status;
        keel__error_restore(&error); /* copies do not depend on NVRTC */
    }
    return stream->backend->memory->copy(&stream->queue, copy);
}

static keel_status transfer(keel_stream *stream, void *to, const void *from, keel_rectangle shape,
                            direction way)
{
    KEEL__NOT_NULL(stream);
    keel__copy copy;
    KEEL_PASS(describe(to, from, shape, &copy));
    if (copy.width == 0) return KEEL_OK;
    const keel__backend *backend = stream->backend;
    if (way == WITHIN) return copy_within(stream, &copy);

    KEEL_PASS(keel__not_capturing(stream, way == DOWN ? "a download" : "an upload"));
    if (stream->queue.device != KEEL_CPU &&
        keel__worth_staging((int64_t)(copy.width * copy.rows)) &&
        backend->memory->space_of(stream->queue.device, way == DOWN ? to : from) ==
            KEEL__PAGEABLE) {
        keel__kept_error error;
        keel__error_keep(&error);
        keel_status status = keel__stage(stream, &copy, way != DOWN);
        if (status != KEEL_ERR_MEMORY) return status;
        keel__error_restore(&error); /* with no memory to pin, the driver's own way still works */
    }
    KEEL_PASS(backend->memory->copy(&stream->queue, &copy));
    return way == UP_WITHOUT_WAITING ? KEEL_OK : backend->queues->wait(&stream->queue);
}

static keel_rectangle line(int64_t bytes)
{
    return (keel_rectangle){bytes, 1, bytes, bytes};
}

keel_status keel_upload(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    return transfer(stream, to, from, line(bytes), UP);
}

keel_status keel__upload_start(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    return transfer(stream, to, from, line(bytes), UP_WITHOUT_WAITING);
}

keel_status keel_download(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    return transfer(stream, to, from, line(bytes), DOWN);
}

keel_status keel_copy(keel_stream *stream, void *to, const void *from, int64_t bytes)
{
    return transfer(stream, to, from, line(bytes), WITHIN);
}

keel_status keel_upload_2d(keel_stream *stream, void *to, const void *from, keel_rectangle shape)
{
    return transfer(stream, to, from, shape, UP);
}

keel_status keel_download_2d(keel_stream *stream, void *to, const void *from, keel_rectangle shape)
{
    return transfer(stream, to, from, shape, DOWN);
}

keel_status keel_copy_2d(keel_stream *stream, void *to, const void *from, keel_rectangle shape)
{
    return transfer(stream, to, from, shape, WITHIN);
}

keel_status keel_fill(keel_stream *stream, void *to, unsigned char value, int64_t bytes)
{
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(bytes >= 0, "cannot fill %" PRId64 " bytes", bytes);
    if (bytes == 0) return KEEL_OK;
    KEEL__NOT_NULL(to);
    return stream->backend->memory->fill(&stream->queue, to, value, (size_t)bytes);
}

static keel_status copy_through_host(keel_stream *to_stream, char *to, keel_stream *from_stream,
                                     const char *from, int64_t bytes)
{
    const int64_t chunk = 8 << 20;
    keel_status status;
    char *stages = NULL;
    KEEL_TRY(keel_alloc_pinned(to_stream, keel__min(bytes, 2 * chunk), (void **)&stages));
    /* Each download overlaps the upload of the chunk before. */
    for (int64_t at = 0; at < bytes; at += chunk) {
        int64_t size = keel__min(chunk, bytes - at);
        KEEL_TRY(keel_download(from_stream, stages + at % (2 * chunk), from + at, size));
        KEEL_TRY(keel_stream_wait(to_stream));
        KEEL_TRY(keel_copy(to_stream, to + at, stages + at % (2 * chunk), size));
    }
done:
    if (status != KEEL_OK && stages) keel_mark_used(from_stream, stages);
    keel_free(to_stream, stages);
    return status;
}

keel_status keel_copy_between(keel_stream *to_stream, void *to, keel_stream *from_stream,
                              const void *from, int64_t bytes)
{
    KEEL__NOT_NULL(to_stream);
    KEEL__NOT_NULL(from_stream);
    keel__copy copy;
    KEEL_PASS(describe(to, from, line(bytes), &copy));
    if (bytes == 0) return KEEL_OK;
    keel_device to_device = to_stream->queue.device, from_device = from_stream->queue.device;
    if (from_device == KEEL_CPU && to_device != KEEL_CPU) {
        KEEL_PASS(keel_stream_wait(from_stream));
        return keel_upload(to_stream, to, from, bytes);
    }
    if (to_device == KEEL_CPU && from_device != KEEL_CPU) {
        KEEL_PASS(keel_stream_wait(to_stream));
        return keel_download(from_stream, to, from, bytes);
    }

    /* The copy runs on whichever device can reach the other. */
    bool push, pull = false;
    KEEL_PASS(keel_peer_enable(from_device, to_device, &push));
    if (!push) KEEL_PASS(keel_peer_enable(to_device, from_device, &pull));
    if (!push && !pull) return copy_through_host(to_stream, to, from_stream, from, bytes);
    keel_stream *runner = push ? from_stream : to_stream, *other = push ? to_stream : from_stream;
    const keel__memory_table *memory = runner->backend->memory;
    KEEL_PASS(keel__stream_follow(runner, other));
    KEEL_PASS(to_device == from_device ? memory->copy(&runner->queue, &copy)
                                       : memory->copy_peer(&runner->queue, to_device, to,
                                                           from_device, from, (size_t)bytes));
    return keel__stream_follow(other, runner);
}
