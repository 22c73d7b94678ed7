/* Each thread's current device and stream. A current GPU is simply CUDA's, so that keel and the
 * caller's runtime can never disagree about it. */
#include "runtime/runtime.h"

static thread_local bool cpu_is_current;
static thread_local keel_stream *scoped_stream;

keel_device keel_device_current(void)
{
    keel_device device = KEEL_CPU;
    if (!cpu_is_current) keel__cuda_current(&device);
    return device;
}

keel_status keel_device_set(keel_device device)
{
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    if (device != KEEL_CPU) KEEL_PASS(backend->devices->make_current(device));
    cpu_is_current = device == KEEL_CPU;
    return KEEL_OK;
}

keel_status keel_stream_current(keel_stream **out)
{
    KEEL__CLEAR_OUT(out);
    keel_device device = keel_device_current();
    if (!scoped_stream || scoped_stream->queue.device != device)
        return keel_stream_default(device, out);
    *out = scoped_stream;
    return KEEL_OK;
}

keel_status keel_scope_device(keel_scope *scope, keel_device device)
{
    KEEL__NOT_NULL(scope);
    KEEL__REQUIRE(!scope->entered, "the scope has been entered already");
    keel_device previous;
    keel_scope entered = {true, cpu_is_current, keel__cuda_current(&previous), scoped_stream};
    KEEL_PASS(keel_device_set(device));
    *scope = entered;
    return KEEL_OK;
}

keel_status keel_scope_stream(keel_scope *scope, keel_stream *stream)
{
    KEEL__NOT_NULL(stream);
    KEEL_PASS(keel_scope_device(scope, stream->queue.device));
    scoped_stream = stream;
    return KEEL_OK;
}

keel_status keel_scope_new_stream(keel_scope *scope)
{
    keel_stream *stream;
    KEEL_PASS(keel_stream_create(keel_device_current(), &stream));
    keel_status status = keel_scope_stream(scope, stream);
    if (status == KEEL_OK)
        scope->owned = stream;
    else
        keel_stream_destroy(stream);
    return status;
}

void keel_scope_leave(keel_scope *scope)
{
    if (!scope || !scope->entered) return;
    keel__cuda_restore(scope->context);
    cpu_is_current = scope->was_cpu;
    scoped_stream = scope->previous;
    keel_stream_destroy(scope->owned);
    *scope = (keel_scope){};
}
