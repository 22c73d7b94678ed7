/* The pool, by copies and fills alone, so that the simulated driver can run these too. */
#include "check.h"

static constexpr int64_t MIB = INT64_C(1) << 20;

/* Runs the statement with each source up to `last` that the stream's device has. */
#define EACH_SOURCE(last, limit)                                                                   \
    for (keel_pool_source source = KEEL_POOL_SLABS; source <= (last); source++)                    \
        if (use_pool(keel_stream_device(stream), source, limit))

static keel_pool_stats stats(const keel_stream *stream)
{
    return stats_of(keel_stream_device(stream));
}

/* Keeps a GPU's stream busy for some milliseconds. */
static void delay(keel_stream *stream, void *spare, int64_t bytes)
{
    for (int i = 0; i < (simulation_fault ? 1 : 300); i++) OK(keel_fill(stream, spare, 0, bytes));
}

DEVICE_TEST(pool_counts_reuses_and_trims)
{
    keel_device device = keel_stream_device(stream);
    EACH_SOURCE(KEEL_POOL_DEBUG, 0)
    {
        keel_pool_stats before = stats(stream);
        void *none = &none, *kept = block_of(stream, 1000), *large = block_of(stream, 40 * MIB + 1);
        OK(keel_alloc(stream, 0, &none));
        CHECK(!none && keel_free(stream, NULL) == KEEL_OK);
        OK(keel_fill(stream, kept, 7, 1000));
        OK(keel_fill(stream, large, 8, 40 * MIB + 1));
        OK(keel_free(stream, large));

        keel_pool_stats now = stats(stream);
        CHECK(now.source == source && now.requested_bytes == 1000 &&
              now.requested_peak == 40 * MIB + 1001);
        CHECK(now.allocations == before.allocations + 2 && now.frees == before.frees + 1);
        if (source <= KEEL_POOL_GROWABLE) {
            CHECK(now.largest_free_block > 40 * MIB);
            void *again = block_of(stream, 30 * MIB);
            CHECK(again == large && stats(stream).driver_calls == now.driver_calls);
            OK(keel_free(stream, again));
        }
        OK(keel_pool_trim(device));
        CHECK(stats(stream).reserved_bytes <= (source == KEEL_POOL_DRIVER ? 64 : 2) * MIB);
        check_bytes(stream, kept, 1000, 7);
        REFUSED(
            KEEL_ERR_ARG, "cannot change",
            keel_pool_configure(device, KEEL_DEVICE_MEMORY,
                                &(keel_pool_options){source == KEEL_POOL_SLABS ? KEEL_POOL_DEBUG
                                                                               : KEEL_POOL_SLABS}));
        OK(keel_free(stream, kept));
        OK(keel_pool_trim_all());
        CHECK(stats(stream).reserved_bytes == 0);
    }
}

DEVICE_TEST(small_blocks_do_not_pin_a_large_idle_slab)
{
    use_pool(keel_stream_device(stream), KEEL_POOL_SLABS, 0);
    OK(keel_free(stream, block_of(stream, 200 * MIB)));
    void *small = block_of(stream, 256);
    OK(keel_pool_trim_all());
    CHECK(stats(stream).reserved_bytes <= 32 * MIB);
    OK(keel_free(stream, small));
}

DEVICE_TEST(wrong_frees_are_errors_and_change_nothing)
{
    EACH_SOURCE(KEEL_POOL_DEBUG, 0)
    {
        char *block = block_of(stream, 4096);
        REFUSED(KEEL_ERR_ARG, "not a live block", keel_free(stream, block + 256));
        REFUSED(KEEL_ERR_ARG, "not a live block", keel_free(stream, &block));
        OK(keel_free(stream, block));
        REFUSED(KEEL_ERR_ARG, "not a live block", keel_free(stream, block));
        REFUSED(KEEL_ERR_ARG, "not a live block", keel_mark_used(stream, block));
        CHECK(stats(stream).requested_bytes == 0);
    }
    REFUSED(KEEL_ERR_ARG, "-1 bytes", keel_alloc(stream, -1, &(void *){NULL}));
    REFUSED(KEEL_ERR_MEMORY, "bytes", keel_alloc(stream, INT64_MAX, &(void *){NULL}));
}

DEVICE_TEST(out_of_memory_gives_the_numbers_and_the_pool_works_on)
{
    EACH_SOURCE(KEEL_POOL_DEBUG, 64 * MIB)
    {
        void *first = block_of(stream, 40 * MIB), *second = &second;
        REFUSED(KEEL_ERR_MEMORY, "41943040 bytes requested", keel_alloc(stream, 40 * MIB, &second));
        CHECK(!second && strstr(keel_last_error(), " free of ") &&
              strstr(keel_last_error(), "with 41943040 in use, under a limit of 67108864"));
        OK(keel_free(stream, first));

        /* This fits only once the cached block has been given back, which leaves no message. */
        keel_set_error("%s", "");
        OK(keel_free(stream, block_of(stream, 63 * MIB)));
        CHECK(!*keel_last_error());
    }
}

DEVICE_TEST(pool_reclaims_from_other_streams_before_it_gives_up)
{
    keel_stream *other = stream_on(keel_stream_device(stream));
    EACH_SOURCE(KEEL_POOL_GROWABLE, 32 * MIB)
    {
        /* All the memory is the other stream's, and a live block keeps it from being given back. */
        OK(keel_free(other, block_of(other, 32 * MIB)));
        void *pin = block_of(other, 4 * MIB), *busy = block_of(other, 20 * MIB);
        delay(other, busy, 20 * MIB);
        OK(keel_free(other, busy));
        void *ours = block_of(stream, 20 * MIB);
        OK(keel_fill(stream, ours, 3, 20 * MIB));
        OK(keel_stream_wait(other));
        check_bytes(stream, ours, 20 * MIB, 3);
        OK(keel_free(stream, ours));
        OK(keel_free(other, pin));
    }
}

DEVICE_TEST(slowly_rising_sizes_keep_the_pool_bounded)
{
    EACH_SOURCE(KEEL_POOL_GROWABLE, 0)
    {
        for (int i = 0; i < 1000; i++)
            OK(keel_free(stream, block_of(stream, 10 * MIB + i * INT64_C(100000))));
        CHECK(stats(stream).reserved_peak <= stats(stream).requested_peak + 4 * MIB);
    }
}

DEVICE_TEST(memory_of_destroyed_streams_is_reused_in_order)
{
    EACH_SOURCE(KEEL_POOL_GROWABLE, 0)
    {
        for (int i = 0; i < 100; i++) {
            keel_stream *brief;
            OK(keel_stream_create(keel_stream_device(stream), &brief));
            void *block = block_of(brief, 2 * MIB);
            OK(keel_fill(brief, block, 1, 2 * MIB));
            OK(keel_free(brief, block));
            keel_stream_destroy(brief);
        }
        void *block = block_of(stream, 2 * MIB);
        OK(keel_fill(stream, block, 2, 2 * MIB));
        CHECK(stats(stream).reserved_peak == 2 * MIB);
        check_bytes(stream, block, 2 * MIB, 2);
        OK(keel_free(stream, block));
    }
}

DEVICE_TEST(a_block_that_another_stream_reads_is_not_reused_under_it)
{
    keel_device device = keel_stream_device(stream);
    keel_stream *reader = stream_on(device);
    keel_event *written = event_on(device, false);
    for (int marked = 0; marked < 2; marked++) EACH_SOURCE(KEEL_POOL_DEBUG, 0)
        {
            void *block = block_of(stream, 8 * MIB), *seen = block_of(reader, 8 * MIB);
            OK(keel_fill(stream, block, 1, 8 * MIB));
            OK(keel_event_record(written, stream));
            OK(keel_stream_wait_event(reader, written));
            delay(reader, seen, 8 * MIB);
            OK(keel_copy(reader, seen, block, 8 * MIB));
            if (marked) OK(keel_mark_used(reader, block));
            OK(keel_free(marked ? stream : reader, block));

            void *next = block_of(stream, 8 * MIB);
            OK(keel_fill(stream, next, 2, 8 * MIB));
            check_bytes(reader, seen, 8 * MIB, 1);
            OK(keel_free(stream, next));
            OK(keel_free(reader, seen));
        }
}

DEVICE_TEST(memory_that_a_graph_uses_is_not_handed_out_while_it_lives)
{
    keel_device device = keel_stream_device(stream);
    EACH_SOURCE(KEEL_POOL_DEBUG, 0)
    {
        void *input = block_of(stream, MIB), *marked = block_of(stream, MIB),
             *output = block_of(stream, MIB), *others[8];
        OK(keel_fill(stream, input, 5, MIB));
        keel_graph *graph;
        OK(keel_capture_begin(stream));
        void *inner = block_of(stream, MIB);
        OK(keel_copy(stream, inner, input, MIB));
        OK(keel_copy(stream, marked, inner, MIB));
        OK(keel_copy(stream, output, marked, MIB));
        OK(keel_free(stream, inner));
        OK(keel_free(stream, input));
        OK(keel_mark_used(stream, marked));
        OK(keel_capture_end(stream, &graph));
        OK(keel_free(stream, marked));
        OK(keel_pool_trim(device));

        for (int i = 0; i < LENGTH(others); i++)
            OK(keel_fill(stream, others[i] = block_of(stream, MIB), 9, MIB));
        OK(keel_graph_launch(graph, stream));
        check_bytes(stream, output, MIB, 5);
        for (int i = 0; i < LENGTH(others); i++) {
            check_bytes(stream, others[i], MIB, 9);
            OK(keel_free(stream, others[i]));
        }
        OK(keel_free(stream, output));
        keel_graph_destroy(graph);
        /* The driver tells of the graph's end from a thread of its own. */
        for (double until = keel_clock() + 10;
             stats(stream).reserved_bytes > 0 && keel_clock() < until;) {
            OK(keel_device_wait(device));
            OK(keel_pool_trim(device));
        }
        CHECK(stats(stream).reserved_bytes == 0);
    }
}

DEVICE_TEST(pinned_memory_is_not_handed_out_while_a_copy_reads_it)
{
    void *target = device_copy(stream, NULL, MIB), *first, *second;
    OK(keel_alloc_pinned(stream, MIB, &first));
    memset(first, 1, MIB);
    delay(stream, target, MIB);
    OK(keel_copy(stream, target, first, MIB));
    OK(keel_free(stream, first));
    OK(keel_alloc_pinned(stream, MIB, &second));
    memset(second, 2, MIB);
    check_bytes(stream, target, MIB, 1);
    OK(keel_free(stream, second));
}

DEVICE_TEST(leak_report_lists_addresses_sizes_and_tags)
{
    void *tagged = device_copy(stream, NULL, 1234);
    device_copy(stream, NULL, 56);
    OK(keel_tag(tagged, "the %s weights"));
    char *text = zeroed(1024, 1);
    int64_t live;
    FILE *file = fmemopen(text, 1024, "w");
    OK(keel_pool_report(file, &live));
    fclose(file);
    CHECK(live == 2 && strstr(text, "2 live blocks, 1290 bytes"));
    CHECK(strstr(text, text_of("1234 bytes at %p: the %%s weights\n", tagged)));
}

DEVICE_TEST(buffers_only_grow)
{
    for (int kind = KEEL_DEVICE_MEMORY; kind <= KEEL_PINNED_MEMORY; kind++) {
        keel_buffer buffer = {stream, (keel_memory_kind)kind};
        OK(keel_buffer_reserve(&buffer, 5000));
        void *first = buffer.data;
        OK(keel_buffer_reserve(&buffer, 100));
        CHECK(buffer.data == first && buffer.capacity == 5000);
        OK(keel_buffer_reserve(&buffer, 3 * MIB));
        OK(keel_fill(stream, buffer.data, 4, buffer.capacity));
        check_bytes(stream, buffer.data, 3 * MIB, 4);
        keel_buffer_release(&buffer);
    }
}
