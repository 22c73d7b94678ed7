#include "check.h"

static unsigned char *random_bytes(uint64_t *random, int64_t bytes)
{
    uint64_t *words = zeroed(bytes / 8, 8);
    for (int64_t i = 0; i <= bytes / 8; i++) words[i] = random_bits(random);
    return (unsigned char *)words;
}

DEVICE_TEST(copies_of_every_size_come_back_and_release_the_host_buffer)
{
    static const int64_t sizes[] = {1, 4097, (256 << 10) + 1, (2 << 20) - 3, (70 << 20) + 5};
    uint64_t random = 1;
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        release_deferred();
        int64_t bytes = sizes[i / 2];
        unsigned char *data = random_bytes(&random, bytes),
                      *host = (unsigned char *)zeroed(bytes + 2, 1) + 1;
        char *on_device = (char *)device_copy(stream, NULL, bytes + 3) + 3;
        void *pinned = NULL;
        if (i % 2) OK(keel_alloc_pinned(stream, bytes + 1, &pinned));
        if (pinned) host = pinned;
        host[bytes] = 0;
        OK(keel_upload(stream, on_device, memcpy(host, data, (size_t)bytes), bytes));
        memset(host, 0, (size_t)bytes);
        OK(keel_download(stream, host, on_device, bytes));
        CHECK(memcmp(host, data, (size_t)bytes) == 0 && host[bytes] == 0);
        OK(keel_free(stream, pinned));
    }
    OK(keel_upload(stream, NULL, NULL, 0));
    REFUSED(KEEL_ERR_ARG, "-1 bytes", keel_upload(stream, &random, &random, -1));
}

DEVICE_TEST(strided_copies_leave_the_gaps_alone)
{
    static const int64_t shapes[][2] = {
        {(3 << 20) + 1, 3}, {3, 5}, {1000, 900}, {77, 1}}; /* width, rows */
    uint64_t random = 2;
    for (int i = 0; i < LENGTH(shapes); i++) {
        int64_t width = shapes[i][0], rows = shapes[i][1], wide = width + 13, wider = width + 300;
        unsigned char *data = random_bytes(&random, wide * rows), *back = zeroed(wide * rows, 1),
                      *whole = zeroed(wider * rows, 1);
        void *spread = device_copy(stream, NULL, wider * rows),
             *packed = device_copy(stream, NULL, width * rows);
        OK(keel_upload_2d(stream, spread, data, (keel_rectangle){width, rows, wider, wide}));
        OK(keel_copy_2d(stream, packed, spread, (keel_rectangle){width, rows, width, wider}));
        OK(keel_download_2d(stream, back, packed, (keel_rectangle){width, rows, wide, width}));
        OK(keel_download(stream, whole, spread, wider * rows));
        for (int64_t k = 0; k < wide * rows; k++)
            CHECK(back[k] == (k % wide < width ? data[k] : 0));
        for (int64_t k = 0; k < wider * rows; k++) CHECK(k % wider < width || whole[k] == 0);
    }
    REFUSED(KEEL_ERR_ARG, "pitch of 3",
            keel_copy_2d(stream, &random, &random, (keel_rectangle){4, 2, 4, 3}));
}

typedef struct batches {
    char *target;
    int64_t size, count, next;
    keel_stream *last;
    bool regular;
} batches;

static keel_status take_batch(void *context, void *batch, int64_t count, int64_t offset,
                              keel_stream *stream)
{
    batches *b = context;
    b->regular &= offset == b->next && stream != b->last &&
                  (count == b->size || (count < b->size && offset + count == b->count));
    b->next += count;
    b->last = stream;
    return keel_copy(stream, b->target + 8 * offset, batch, 8 * count);
}

static keel_status refuse_batch(void *, void *, int64_t, int64_t, keel_stream *)
{
    return KEEL_FAIL(KEEL_ERR_CANCELLED, "no thanks");
}

static void release_streamed(void *streamed)
{
    keel_streamed_destroy(streamed);
}

DEVICE_TEST(streamed_buffer_sends_batches_in_order_on_two_streams)
{
    static const int64_t cases[][2] = {
        {2, 5}, {7, 9}, {7, 10}, {100, 0}, {1 << 20, 2500000}}; /* capacity, count */
    uint64_t random = 3;
    keel_streamed *streamed;
    for (int i = 0; i < 2 * LENGTH(cases); i++) {
        int64_t count = cases[i / 2][1];
        void *data = random_bytes(&random, 8 * count), *back = zeroed(count, 8), *pinned = NULL;
        batches b = {device_copy(stream, NULL, 8 * count), cases[i / 2][0] / 2, count,
                     .regular = true};
        if (i % 2) OK(keel_alloc_pinned(stream, 8 * count, &pinned));
        OK(keel_streamed_create(stream, 8, cases[i / 2][0], &streamed));
        defer(release_streamed, streamed);
        OK(keel_streamed_send(streamed, pinned ? memcpy(pinned, data, 8 * (size_t)count) : data,
                              count, take_batch, &b));
        OK(keel_free(stream, pinned));
        OK(keel_download(stream, back, b.target, 8 * count));
        CHECK(b.regular && b.next == count && !b.last == !count &&
              memcmp(back, data, 8 * (size_t)count) == 0);
    }
    REFUSED(KEEL_ERR_CANCELLED, "no thanks",
            keel_streamed_send(streamed, &random, 1, refuse_batch, NULL));
    if (keel_stream_device(stream) != KEEL_CPU)
        REFUSED(KEEL_ERR_ARG, "device memory",
                keel_streamed_send(streamed, device_copy(stream, NULL, 8), 1, take_batch, NULL));
    REFUSED(KEEL_ERR_ARG, "room for 2", keel_streamed_create(stream, 8, 1, &streamed));
}

DEVICE_TEST(copies_between_devices_follow_both_streams_with_and_without_peers)
{
    const int64_t bytes = (17 << 20) + 1;
    keel_device here = keel_stream_device(stream);
    for (int forbidden = 0; forbidden < 2; forbidden++)
        for (keel_device there = KEEL_CPU; there < (here == KEEL_CPU ? 0 : keel_cuda_count());
             there++) {
            release_deferred();
            keel_stream *other = stream_on(there);
            void *from = device_copy(stream, NULL, bytes), *to = device_copy(other, NULL, bytes);
            keel_peer_forbid(forbidden);
            OK(keel_fill(stream, from, 6, bytes));
            OK(keel_copy_between(other, to, stream, from, bytes));
            OK(keel_fill(stream, from, 7, bytes));
            check_bytes(other, to, bytes, 6);
            OK(keel_copy_between(stream, from, other, to, bytes));
            check_bytes(stream, from, bytes, 6);
            keel_peer_forbid(false);
        }
}
