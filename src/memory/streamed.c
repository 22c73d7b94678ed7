/* Sends a large array through two small buffers in turn. */
#include "memory/copy.h"

struct keel_streamed {
    keel_stream *streams[2]; /* the caller's, and one of its own */
    keel_buffer halves[2];
    int64_t element_bytes, batch;
};

keel_status keel_streamed_create(keel_stream *stream, int64_t element_bytes, int64_t capacity,
                                 keel_streamed **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(element_bytes > 0 && capacity >= 2,
                  "a streamed buffer needs room for 2 elements of some size, not %" PRId64
                  " of %" PRId64 " bytes",
                  capacity, element_bytes);
    keel_status status;
    keel_streamed *s = NULL;
    int64_t bytes;
    KEEL_PASS(keel__bytes(capacity / 2, (size_t)element_bytes, &bytes));
    KEEL_PASS(KEEL__HOST_NEW(s, 1));
    *s = (keel_streamed){{stream}, {{stream}, {stream}}, element_bytes, capacity / 2};
    KEEL_TRY(keel_stream_create(stream->queue.device, &s->streams[1]));
    for (int i = 0; i < 2; i++) KEEL_TRY(keel_buffer_reserve(&s->halves[i], bytes));
    *out = s;
    s = NULL;
done:
    keel_streamed_destroy(s);
    return status;
}

void keel_streamed_destroy(keel_streamed *streamed)
{
    if (!streamed) return;
    for (int i = 0; i < 2; i++) keel_buffer_release(&streamed->halves[i]);
    keel_stream_destroy(streamed->streams[1]);
    free(streamed);
}

static keel_status send_batches(const keel_streamed *s, const char *from, int64_t count,
                                keel_batch_function *consume, void *context)
{
    for (int64_t offset = 0, turn = 0; offset < count; offset += s->batch, turn ^= 1) {
        int64_t size = keel__min(s->batch, count - offset);
        void *batch = s->halves[turn].data;
        KEEL_PASS(keel__upload_start(s->streams[turn], batch, from + offset * s->element_bytes,
                                     size * s->element_bytes));
        KEEL_PASS(consume(context, batch, size, offset, s->streams[turn]));
    }
    return KEEL_OK;
}

keel_status keel_streamed_send(keel_streamed *streamed, const void *from, int64_t count,
                               keel_batch_function *consume, void *context)
{
    KEEL__NOT_NULL(streamed);
    KEEL__NOT_NULL(consume);
    int64_t bytes;
    KEEL_PASS(keel__bytes(count, (size_t)streamed->element_bytes, &bytes));
    if (count == 0) return KEEL_OK;
    KEEL__NOT_NULL(from);
    keel_stream *stream = streamed->streams[0];
    KEEL__REQUIRE(stream->backend->memory->space_of(stream->queue.device, from) < KEEL__DEVICE,
                  "the source is in device memory already; use it where it is");
    KEEL_PASS(keel_stream_wait(stream));

    keel_status status = send_batches(streamed, from, count, consume, context);
    /* Also after a failure, since the source may still be being read. */
    keel__kept_error error;
    keel__error_keep(&error);
    keel_status first = keel_stream_wait(stream), second = keel_stream_wait(streamed->streams[1]);
    if (status == KEEL_OK) return second != KEEL_OK ? second : first;
    keel__error_restore(&error);
    return status;
}
