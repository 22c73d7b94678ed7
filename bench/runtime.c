/* The runtime suite: calls that move no data. One that makes something also destroys it. */
#include "bench.h"

typedef struct fixture {
    keel_device device;
    keel_stream *stream;
    keel_event *event;
    keel_graph *graph;
    void *block;
} fixture;

KEEL_RANGE_KERNEL(touch, (char *x;), args->x[i] = 1;)

static keel_status launch(const fixture *f)
{
    return keel_for_each(f->stream, &touch, 1, &(touch_args){f->block});
}

static keel_status make_stream(const fixture *f)
{
    keel_stream *stream;
    KEEL_PASS(keel_stream_create(f->device, &stream));
    keel_stream_destroy(stream);
    return KEEL_OK;
}

static keel_status make_event(const fixture *f)
{
    keel_event *event;
    KEEL_PASS(keel_event_create(f->device, false, &event));
    keel_event_destroy(event);
    return KEEL_OK;
}

static keel_status make_graph(fixture *f)
{
    keel_graph_destroy(f->graph);
    f->graph = NULL;
    KEEL_PASS(keel_capture_begin(f->stream));
    keel_status launched = launch(f), ended = keel_capture_end(f->stream, &f->graph);
    return launched != KEEL_OK ? launched : ended;
}

static keel_status enter_scope(const fixture *f)
{
    KEEL_SCOPE(scope);
    return keel_scope_stream(&scope, f->stream);
}

static keel_status take_pinned(const fixture *f)
{
    void *block;
    KEEL_PASS(keel_alloc_pinned(f->stream, 4096, &block));
    return keel_free(f->stream, block);
}

#define CALLS(X)                                                                                   \
    X(properties, 0, keel_device_get_properties(f->device, &(keel_device_properties){}))           \
    X(free_bytes, 0, keel_device_free_bytes(f->device, &(int64_t){}))                              \
    X(stream_create, 0, make_stream(f))                                                            \
    X(stream_wait, 0, keel_stream_wait(f->stream))                                                 \
    X(scope, 0, enter_scope(f))                                                                    \
    X(event_create, 0, make_event(f))                                                              \
    X(event_record, 0, keel_event_record(f->event, f->stream))                                     \
    X(wait_event, 0, keel_stream_wait_event(f->stream, f->event))                                  \
    X(for_each, 0, launch(f))                                                                      \
    X(capture, 0, make_graph(f))                                                                   \
    X(graph_launch, 0, keel_graph_launch(f->graph, f->stream))                                     \
    X(alloc_pinned, 0, take_pinned(f))                                                             \
    X(mark_used, 0, keel_mark_used(f->stream, f->block))                                           \
    X(tag, 0, keel_tag(f->block, "a block"))                                                       \
    X(pool_stats, 0, keel_pool_get_stats(f->device, KEEL_DEVICE_MEMORY, &(keel_pool_stats){}))

CALLS(DEFINE_OPERATION)

keel_status suite_runtime(const bench *b)
{
    static const operation calls[] = {CALLS(LIST_OPERATION)};
    keel_status status;
    fixture f = {keel_stream_device(b->stream), b->stream};
    KEEL_TRY(keel_event_create(f.device, false, &f.event));
    KEEL_TRY(keel_alloc(f.stream, 1, &f.block));
    KEEL_TRY(launch(&f));
    KEEL_TRY(make_graph(&f));
    KEEL_TRY(
        time_operations(b, calls, LENGTH(calls), &f, 1, (result){"runtime", .label = "a call", 1}));
    KEEL_TRY(time_launches(b));
done:
    keel_graph_destroy(f.graph);
    keel_event_destroy(f.event);
    keel_free(f.stream, f.block);
    return status;
}
