#include "runtime/runtime.h"

keel_status keel_event_create(keel_device device, bool timed, keel_event **out)
{
    KEEL__CLEAR_OUT(out);
    keel_event made = {.device = device, .timed = timed}, *event = NULL;
    KEEL_PASS(keel__device_backend(device, &made.backend));
    KEEL_PASS(KEEL__HOST_NEW(event, 1));
    keel_status status = made.backend->queues->event_create(device, timed, &made.native);
    *event = made;
    if (status == KEEL_OK)
        *out = event;
    else
        free(event);
    return status;
}

void keel_event_destroy(keel_event *event)
{
    if (!event) return;
    event->backend->queues->event_destroy(event->device, event->native);
    free(event);
}

keel_status keel_event_record(keel_event *event, keel_stream *stream)
{
    KEEL__NOT_NULL(event);
    KEEL__NOT_NULL(stream);
    KEEL__REQUIRE(event->device == stream->queue.device,
                  "the event and the stream are on different devices");
    KEEL_PASS(event->backend->queues->event_record(&stream->queue, event->native));
    event->recorded = true;
    event->may_be_captured = stream->may_capture;
    event->cpu_capture = stream->queue.recording != NULL;
    event->recorded_on = stream;
    return KEEL_OK;
}

keel_status keel_event_done(keel_event *event, bool *done)
{
    KEEL__NOT_NULL(event);
    KEEL__NOT_NULL(done);
    return event->backend->queues->event_done(event->device, event->native, done);
}

keel_status keel_event_wait(keel_event *event)
{
    KEEL__NOT_NULL(event);
    KEEL__REQUIRE(!event->cpu_capture,
                  "the event was recorded in a capture, so it cannot be waited for");
    return event->backend->queues->event_wait(event->device, event->native);
}

keel_status keel_event_seconds(keel_event *start, keel_event *end, double *seconds)
{
    KEEL_PASS(keel_event_wait(start));
    KEEL_PASS(keel_event_wait(end));
    KEEL__NOT_NULL(seconds);
    KEEL__REQUIRE(start->timed && end->timed && start->recorded && end->recorded &&
                      start->device == end->device,
                  "timing needs two timed events of one device, both recorded");
    return start->backend->queues->event_seconds(start->device, start->native, end->native,
                                                 seconds);
}

keel_status keel_stream_wait_event(keel_stream *stream, keel_event *event)
{
    KEEL__NOT_NULL(stream);
    KEEL__NOT_NULL(event);
    KEEL__REQUIRE(!event->cpu_capture || event->recorded_on == stream,
                  "a capture on the CPU cannot spread to a second stream");
    if (event->backend != stream->backend) {
        KEEL_PASS(keel__not_capturing(stream, "waiting for another kind of device"));
        return keel_event_wait(event);
    }
    if (event->may_be_captured) stream->may_capture = true; /* it would join the capture */
    return stream->backend->queues->wait_event(&stream->queue, event->native);
}

keel_status keel__stream_follow(keel_stream *waiter, keel_stream *leader)
{
    if (waiter == leader) return KEEL_OK;
    keel_status status;
    keel_event *event = NULL;
    KEEL_TRY(keel_event_create(leader->queue.device, false, &event));
    KEEL_TRY(keel_event_record(event, leader));
    KEEL_TRY(keel_stream_wait_event(waiter, event));
done:
    keel_event_destroy(event);
    return status;
}
