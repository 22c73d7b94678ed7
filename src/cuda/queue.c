/* Streams, events and graphs. */
#include "cuda/driver.h"

static keel_status create(keel__queue *queue)
{
    CUstream stream = NULL;
    KEEL__CU_ON(queue->device, StreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    queue->native = stream;
    return KEEL_OK;
}

static void destroy(keel__queue *queue)
{
    KEEL__CU_QUIETLY(queue->device, StreamDestroy, queue->native);
}

static keel_status wait_for_queue(const keel__queue *queue)
{
    KEEL__CU_ON(queue->device, StreamSynchronize, queue->native);
    return KEEL_OK;
}

/* Only the default streams' handles need a current context to mean something. */
static bool is_default(const keel__queue *queue)
{
    return (uintptr_t)queue->native <= (uintptr_t)CU_STREAM_PER_THREAD;
}

/* It is never destroyed or captured, so the driver need not be asked about it. */
static bool is_legacy(const keel__queue *queue)
{
    return (uintptr_t)queue->native <= (uintptr_t)CU_STREAM_LEGACY;
}

static keel_status identity(const keel__queue *queue, uint64_t *id)
{
    unsigned long long number = 0;
    *id = 0;
    if (is_legacy(queue)) return KEEL_OK;
    if (is_default(queue))
        KEEL__CU_ON(queue->device, StreamGetId, queue->native, &number);
    else
        KEEL_PASS(KEEL__CU(StreamGetId, queue->native, &number));
    *id = number;
    return KEEL_OK;
}

static keel_status device_of(void *native, keel_device *device)
{
    CUcontext context;
    KEEL_PASS(KEEL__CU(StreamGetCtx, native, &context));
    KEEL_PASS(KEEL__CU(CtxPushCurrent, context));
    keel_status status = KEEL__CU(CtxGetDevice, device);
    keel__context_leave(true);
    return status;
}

static keel_status event_create(keel_device device, bool timed, void **event)
{
    KEEL__CU_ON(device, EventCreate, (CUevent *)event,
                timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
    return KEEL_OK;
}

static void event_destroy(keel_device device, void *event)
{
    KEEL__CU_QUIETLY(device, EventDestroy, event);
}

static keel_status event_record(const keel__queue *queue, void *event)
{
    KEEL__CU_ON(queue->device, EventRecord, event, queue->native);
    return KEEL_OK;
}

static keel_status event_done(keel_device device, void *event, bool *done)
{
    CUresult result;
    KEEL__IN_CONTEXT(result, device, EventQuery(event));
    *done = result == CUDA_SUCCESS;
    return result == CUDA_ERROR_NOT_READY ? KEEL_OK : keel__driver_check(result, "cuEventQuery");
}

static keel_status event_wait(keel_device device, void *event)
{
    KEEL__CU_ON(device, EventSynchronize, event);
    return KEEL_OK;
}

static keel_status event_seconds(keel_device device, void *start, void *end, double *seconds)
{
    float milliseconds = 0;
    KEEL__CU_ON(device, EventElapsedTime, &milliseconds, start, end);
    *seconds = 1e-3 * milliseconds;
    return KEEL_OK;
}

static keel_status wait_event(const keel__queue *queue, void *event)
{
    KEEL__CU_ON(queue->device, StreamWaitEvent, queue->native, event, 0);
    return KEEL_OK;
}

/* Relaxed: in the stricter modes, unrelated calls in this or any thread would spoil the capture. */
static keel_status capture_begin(keel__queue *queue)
{
    KEEL__CU_ON(queue->device, StreamBeginCapture, queue->native, CU_STREAM_CAPTURE_MODE_RELAXED);
    return KEEL_OK;
}

static keel_status capture_end(keel__queue *queue, void **executable)
{
    CUgraph graph = NULL;
    CUresult result;
    KEEL__CU_ON(queue->device, StreamEndCapture, queue->native, &graph);
    KEEL__IN_CONTEXT(result, queue->device,
                     GraphInstantiateWithFlags((CUgraphExec *)executable, graph, 0));
    KEEL__CU_QUIETLY(queue->device, GraphDestroy, graph);
    return keel__driver_check(result, "cuGraphInstantiateWithFlags");
}

static keel_status capture_id(const keel__queue *queue, uint64_t *id)
{
    *id = 0;
    if (is_legacy(queue)) return KEEL_OK;
    CUstreamCaptureStatus state;
    if (!is_default(queue)) {
        KEEL_PASS(KEEL__CU(StreamIsCapturing, queue->native, &state));
        if (state == CU_STREAM_CAPTURE_STATUS_NONE) return KEEL_OK;
    }
    cuuint64_t number = 0;
    KEEL__CU_ON(queue->device, StreamGetCaptureInfo, queue->native, &state, &number, NULL, NULL,
                NULL);
    if (state == CU_STREAM_CAPTURE_STATUS_ACTIVE) *id = number + 1;
    if (state == CU_STREAM_CAPTURE_STATUS_INVALIDATED) *id = KEEL__SPOILED_CAPTURE;
    return KEEL_OK;
}

static void set_ended(void *ended)
{
    *(atomic_bool *)ended = true;
}

/* The graph, each executable made from it and each running launch hold the user object. */
static keel_status capture_watch(const keel__queue *queue, atomic_bool *ended)
{
    CUstreamCaptureStatus state;
    CUgraph graph = NULL;
    CUuserObject object;
    CUresult result;
    KEEL__CU_ON(queue->device, StreamGetCaptureInfo, queue->native, &state, NULL, &graph, NULL,
                NULL);
    KEEL__CU_ON(queue->device, UserObjectCreate, &object, ended, set_ended, 1,
                CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    /* If this fails the object stays: releasing it would set the flag at some later time. */
    KEEL__IN_CONTEXT(result, queue->device,
                     GraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    return keel__driver_check(result, "cuGraphRetainUserObject");
}

static void capture_mode(int *mode)
{
    static_assert((int)KEEL__BESIDE_CAPTURES == CU_STREAM_CAPTURE_MODE_RELAXED, "the same mode");
    CUstreamCaptureMode exchanged = (CUstreamCaptureMode)*mode;
    if (keel__cu.count > 0) keel__cu.ThreadExchangeStreamCaptureMode(&exchanged);
    *mode = (int)exchanged;
}

static keel_status graph_launch(const keel__queue *queue, void *graph)
{
    KEEL__CU_ON(queue->device, GraphLaunch, graph, queue->native);
    return KEEL_OK;
}

static void graph_destroy(keel_device device, void *graph)
{
    KEEL__CU_QUIETLY(device, GraphExecDestroy, graph);
}

const keel__queue_table keel__cuda_queues = {
    .create = create,
    .destroy = destroy,
    .wait = wait_for_queue,
    .identity = identity,
    .device_of = device_of,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_done = event_done,
    .event_wait = event_wait,
    .event_seconds = event_seconds,
    .wait_event = wait_event,
    .capture_begin = capture_begin,
    .capture_end = capture_end,
    .capture_id = capture_id,
    .capture_watch = capture_watch,
    .capture_mode = capture_mode,
    .graph_launch = graph_launch,
    .graph_destroy = graph_destroy,
};
