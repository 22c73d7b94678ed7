#include "runtime/runtime.h"

static keel_stream borrowed(const keel__backend *backend, keel_device device, void *native)
{
    return (keel_stream){
        backend, {device, native}, .borrowed = device != KEEL_CPU, .may_capture = native != NULL};
}

keel_status keel__stream_wrap(keel_device device, void *native, const char *caller,
                              keel_stream *stream)
{
    const keel__backend *backend;
    KEEL_PASS(keel__gpu_backend(device, caller, &backend));
    *stream = borrowed(backend, device, native);
    return KEEL_OK;
}

static keel_status new_stream(keel_device device, void *native, keel_stream **out)
{
    const keel__backend *backend;
    keel_device_properties properties;
    KEEL_PASS(keel__device_backend(device, &backend));
    KEEL_PASS(keel_device_get_properties(device, &properties));
    KEEL_PASS(KEEL__HOST_NEW(*out, 1));
    **out = borrowed(backend, device, native);
    (*out)->queue.sm_version = properties.sm_version;
    (*out)->queue.processors = properties.processors;
    (*out)->queue.cache_bytes = properties.cache_bytes;
    (*out)->queue.shared_bytes = properties.sm.shared_bytes_per_block;
    return KEEL_OK;
}

keel_status keel_stream_create(keel_device device, keel_stream **out)
{
    KEEL__CLEAR_OUT(out);
    keel_stream *stream;
    KEEL_PASS(new_stream(device, NULL, &stream));
    stream->borrowed = false;
    keel_status status = stream->backend->queues->create(&stream->queue);
    if (status == KEEL_OK)
        *out = stream;
    else
        free(stream);
    return status;
}

keel_status keel_stream_borrow(keel_device device, void *native, keel_stream **out)
{
    KEEL__CLEAR_OUT(out);
    const keel__backend *backend;
    KEEL_PASS(keel__gpu_backend(device, __func__, &backend));
    return new_stream(device, native, out);
}

keel_status keel_stream_default(keel_device device, keel_stream **out)
{
    static _Atomic(keel_stream *) defaults[KEEL__MAX_GPUS + 1];
    KEEL__CLEAR_OUT(out);
    KEEL_PASS(keel_device_validate(device));
    if (!defaults[device + 1]) {
        keel_stream *stream, *none = NULL;
        KEEL_PASS(new_stream(device, NULL, &stream));
        stream->is_default = true;
        if (!atomic_compare_exchange_strong(&defaults[device + 1], &none, stream)) free(stream);
    }
    *out = defaults[device + 1];
    return KEEL_OK;
}

void keel_stream_destroy(keel_stream *stream)
{
    if (!stream || stream->is_default) return;
    if (stream->began_capture) {
        void *graph;
        const keel__queue_table *queues = stream->backend->queues;
        if (queues->capture_end(&stream->queue, &graph) == KEEL_OK)
            queues->graph_destroy(stream->queue.device, graph);
    }
    if (stream->blas.object) stream->blas.release(stream, stream->blas.object);
    if (stream->arena.object) stream->arena.release(stream, stream->arena.object);
    if (!stream->borrowed && !stream->keep_native) stream->backend->queues->destroy(&stream->queue);
    free(stream);
}

keel_status keel__not_capturing(const keel_stream *stream, const char *caller)
{
    uint64_t capture;
    KEEL_PASS(keel__capture_id(stream, &capture));
    KEEL__REQUIRE(!capture, "%s is not possible on a stream that is capturing a graph", caller);
    return KEEL_OK;
}

keel_status keel_stream_wait(keel_stream *stream)
{
    KEEL__NOT_NULL(stream);
    KEEL_PASS(keel__not_capturing(stream, "waiting"));
    return stream->backend->queues->wait(&stream->queue);
}

keel_device keel_stream_device(const keel_stream *stream)
{
    return stream->queue.device;
}

void *keel_stream_native(keel_stream *stream)
{
    if (stream->queue.native) stream->may_capture = true; /* the caller can begin one unseen */
    return stream->queue.native;
}

keel_status keel_context_init(keel_context *context)
{
    KEEL__NOT_NULL(context);
    if (context->streams[0]) return KEEL_OK;
    context->device = keel_device_current();
    for (int i = 0; i < KEEL__LENGTH(context->streams); i++) {
        keel_status status = keel_stream_create(context->device, &context->streams[i]);
        if (status == KEEL_OK) continue;
        keel_context_release(context);
        return KEEL_FAIL(status, "creating the context's %s stream: %s", i ? "second" : "first",
                         keel_last_error());
    }
    return KEEL_OK;
}

void keel_context_release(keel_context *context)
{
    if (!context) return;
    for (int i = 0; i < KEEL__LENGTH(context->streams); i++)
        keel_stream_destroy(context->streams[i]);
    *context = (keel_context){};
}
