/* keel-bench replay: runs a trace of allocations through the pool. */
#include "bench.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel-bench replay TRACE [--pool slabs|growable|driver] [--device D] [--json]\n"
    "\n"
    "A trace, plain or gzipped, has the lines `a ID BYTES` and `f ID`; # starts a comment.\n"
    "It is run twice, to show what the driver is still asked for once a workload repeats.\n";

enum { MOST_IDS = 1 << 26 };

typedef struct event {
    int64_t id, bytes; /* -1 bytes for a free */
} event;

typedef struct trace {
    event *events;
    int64_t count, room, ids;
} trace;

static keel_status read_event(keel_reader *reader, bool *live, event *o)
{
    const char *word;
    KEEL_PASS(keel_reader_word(reader, "a or f", &word));
    bool allocates = strcmp(word, "a") == 0;
    if (!allocates && strcmp(word, "f") != 0)
        return keel_reader_fail(reader, "expected a or f, but found \"%.60s\"", word);

    KEEL_PASS(keel_reader_integer(reader, "the block's id", 0, MOST_IDS - 1, &o->id));
    if (allocates) KEEL_PASS(keel_reader_integer(reader, "the size", 0, INT64_MAX, &o->bytes));
    if (live[o->id] == allocates)
        return keel_reader_fail(reader, "block %" PRId64 " is %s", o->id,
                                allocates ? "live already" : "not live");
    live[o->id] = allocates;
    return KEEL_OK;
}

static keel_status read_trace(const char *path, trace *t)
{
    keel_status status;
    keel_reader *reader = NULL;
    bool *live = host_array(MOST_IDS, sizeof *live);
    KEEL_TRY(keel_reader_open(path, NULL, &reader));
    for (int next;;) {
        KEEL_TRY(keel_reader_skip_comments(reader, '#', &next));
        if (next == -1 && t->count > 0) break;
        if (t->count == t->room) {
            t->room = 2 * t->room + 1024;
            event *grown = realloc(t->events, (size_t)t->room * sizeof *grown);
            if (!grown) KEEL_TRY(KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory"));
            t->events = grown;
        }
        event *o = &t->events[t->count++];
        *o = (event){0, -1};
        KEEL_TRY(read_event(reader, live, o));
        if (o->id >= t->ids) t->ids = o->id + 1;
    }
done:
    keel_reader_close(reader);
    free(live);
    return status;
}

static keel_status run_trace(keel_stream *stream, const trace *t, double *seconds,
                             keel_pool_stats *stats)
{
    keel_status status = KEEL_OK;
    void **blocks = host_array(t->ids, sizeof *blocks);
    double started = keel_clock();
    for (const event *o = t->events; o < t->events + t->count; o++) {
        KEEL_TRY(o->bytes >= 0 ? keel_alloc(stream, o->bytes, &blocks[o->id])
                               : keel_free(stream, blocks[o->id]));
        if (o->bytes < 0) blocks[o->id] = NULL;
    }
    *seconds = keel_clock() - started;
    status = keel_pool_get_stats(keel_stream_device(stream), KEEL_DEVICE_MEMORY, stats);
done:
    for (int64_t id = 0; id < t->ids; id++) keel_free(stream, blocks[id]);
    free(blocks);
    return status;
}

keel_status command_replay(int argc, char **argv)
{
    const char *device = "auto", *source = "slabs";
    bool json = false;
    const option options[] = {
        {"device", .text = &device}, {"pool", .text = &source}, {"json", .flag = &json}};
    const char *path =
        *parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 1, 1});
    keel_pool_options settings = {};
    if (keel_pool_source_parse(source, &settings.source) != KEEL_OK)
        usage_error("%s", keel_last_error());

    keel_status status;
    bench b = {};
    trace t = {};
    keel_pool_stats first, second;
    double seconds[2];
    KEEL_TRY(read_trace(path, &t));
    KEEL_TRY(open_bench(device, &b));
    KEEL_TRY(keel_pool_configure(keel_stream_device(b.stream), KEEL_DEVICE_MEMORY, &settings));
    KEEL_TRY(run_trace(b.stream, &t, &seconds[0], &first));
    KEEL_TRY(run_trace(b.stream, &t, &seconds[1], &second));
    if (json) {
        json_open(NULL, '{');
        json_text("device", b.device.id);
        json_text("pool", keel_pool_source_name(first.source));
        json_integer("operations", t.count);
        json_integer("requested_peak", first.requested_peak);
        json_integer("reserved_peak", first.reserved_peak);
        json_integer("driver_calls", first.driver_calls);
        json_real("seconds", seconds[0]);
        json_integer("repeat_driver_calls", second.driver_calls - first.driver_calls);
        json_real("repeat_seconds", seconds[1]);
        json_close('}');
    } else {
        printf("%s on %s: reserved %" PRId64 " for %" PRId64 " requested, %.4f; %" PRId64
               " driver calls in %.4f s, then %" PRId64 " in %.4f s\n",
               keel_pool_source_name(first.source), b.device.id, first.reserved_peak,
               first.requested_peak,
               (double)first.reserved_peak / fmax(1, (double)first.requested_peak),
               first.driver_calls, seconds[0], second.driver_calls - first.driver_calls,
               seconds[1]);
    }
done:
    keel_stream_destroy(b.stream);
    free(t.events);
    return status;
}
