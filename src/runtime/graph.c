#include "runtime/runtime.h"

struct keel_graph {
    const keel__backend *backend;
    keel_device device;
    void *native;
};

keel_status keel_capture_begin(keel_stream *stream)
{
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(!stream->is_default, "a default stream cannot be captured; create a stream");
    KEEL_PASS(keel__not_capturing(stream, __func__));
    stream->may_capture = true;
    KEEL_PASS(stream->backend->queues->capture_begin(&stream->queue));
    stream->began_capture = true;
    return KEEL_OK;
}

keel_status keel_capture_end(keel_stream *stream, keel_graph **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(stream->began_capture, "the stream has had no keel_capture_begin()");
    stream->began_capture = false;
    keel_graph made = {stream->backend, stream->queue.device}, *graph = NULL;
    KEEL_PASS(made.backend->queues->capture_end(&stream->queue, &made.native));
    keel_status status = KEEL__HOST_NEW(graph, 1);
    if (status == KEEL_OK)
        *graph = made;
    else
        made.backend->queues->graph_destroy(made.device, made.native);
    *out = graph;
    return status;
}

keel_status keel_graph_launch(keel_graph *graph, keel_stream *stream)
{
    KEEL__NOT_NULL(graph);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(graph->device == stream->queue.device,
                  "the graph and the stream are on different devices");
    KEEL_PASS(keel__not_capturing(stream, __func__));
    return graph->backend->queues->graph_launch(&stream->queue, graph->native);
}

void keel_graph_destroy(keel_graph *graph)
{
    if (!graph) return;
    graph->backend->queues->graph_destroy(graph->device, graph->native);
    free(graph);
}
