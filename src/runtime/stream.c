#include "runtime/runtime.h"

keel_status keel_stream_create(keel_device device, keel_stream **out)
{
    KEEL__CLEAR_OUT(out);
    const keel__backend *backend;
    keel_device_properties properties;
    KEEL_PASS(keel__device_backend(device, &backend));
    KEEL_PASS(keel_device_get_properties(device, &properties));

    keel_stream *stream = NULL;
    KEEL_PASS(KEEL__HOST_NEW(stream, 1));
    *stream = (keel_stream){backend, {.device = device, .processors = properties.processors}};
    keel_status status = backend->queue_create(&stream->queue);
    if (status == KEEL_OK)
        *out = stream;
    else
        free(stream);
    return status;
}

void keel_stream_destroy(keel_stream *stream)
{
    if (!stream) return;
    stream->backend->queue_destroy(&stream->queue);
    free(stream);
}

keel_status keel_stream_wait(keel_stream *stream)
{
    KEEL__NOT_NULL(stream);
    return stream->backend->queue_wait(&stream->queue);
}

keel_device keel_stream_device(const keel_stream *stream)
{
    return stream->queue.device;
}

void *keel_stream_native(const keel_stream *stream)
{
    return stream->queue.native;
}
