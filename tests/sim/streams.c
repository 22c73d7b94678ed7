/* The simulated driver: streams, events and graphs, ordered by vector clocks. */
#include "state.h"

enum { CLOCKS = 512, SLOTS = 64, MOST_NODES = 256 };

/* For each stream that there ever was, how many of its operations are known to come before. */
typedef struct vector_clock {
    unsigned of[CLOCKS];
} vector_clock;

struct CUuserObject_st {
    CUhostFn destroy;
    void *argument;
};

/* Also serves as its own executable. */
struct CUgraph_st {
    int references, node_count, object_count;
    unsigned long long id;
    CUstreamCaptureMode mode;
    bool spoiled;
    operation nodes[MOST_NODES];
    CUuserObject objects[SLOTS];
};

struct CUstream_st {
    bool alive;
    int serial;
    CUcontext context;
    CUgraph capture;
    vector_clock clock;
};

struct CUevent_st {
    CUevent next;
    int queries; /* work does end in time, for one who keeps asking */
    CUcontext context;
    CUgraph capture;
    vector_clock clock;
};

typedef struct pending {
    struct pending *next;
    int serial;
    unsigned tick;
    operation op;
} pending;

/* The first are the devices' default streams. A handle is reused as soon as it is free. */
static struct CUstream_st streams[SLOTS];
static int serials;
static CUcontext context_of_serial[CLOCKS];
static vector_clock host, issued;
static pending *queue;
static CUevent events; /* so that those left at a shutdown are no leak */
static thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

static void merge(vector_clock *into, const vector_clock *other)
{
    for (int i = 0; i < serials; i++)
        if (other->of[i] > into->of[i]) into->of[i] = other->of[i];
}

static void open_stream(CUstream s)
{
    if (serials == CLOCKS) abort();
    *s = (struct CUstream_st){true, serials++, current_context()};
    context_of_serial[s->serial] = s->context;
}

static CUstream resolve(CUstream s)
{
    if ((uintptr_t)s <= (uintptr_t)CU_STREAM_PER_THREAD) {
        if (!current_context()) abort();
        s = &streams[current_context() - devices];
        if (!s->alive) open_stream(s);
    }
    if (!s->alive) violate("a destroyed stream was used");
    return s;
}

static CUresult spoil(CUgraph capture)
{
    capture->spoiled = true;
    violate("a call spoiled a capture");
    return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
}

CUresult unsafe_call(void)
{
    for (CUstream s = streams; thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL && s < streams + SLOTS;
         s++)
        if (s->capture && s->capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL)
            return spoil(s->capture);
    return CUDA_SUCCESS;
}

static bool overlap(const char *a, size_t a_bytes, const char *b, size_t b_bytes)
{
    return a && b && a < b + b_bytes && b < a + a_bytes;
}

static bool touches(const operation *op, const char *memory, size_t bytes)
{
    return overlap(op->to, op->bytes, memory, bytes) || overlap(op->from, op->bytes, memory, bytes);
}

bool in_use(const char *memory, size_t bytes)
{
    for (const pending *p = queue; p; p = p->next)
        if (touches(&p->op, memory, bytes)) return true;
    return false;
}

CUresult enqueue(CUstream stream, operation op)
{
    CUstream s = resolve(stream);
    if (s->capture) {
        if (s->capture->node_count == MOST_NODES) abort();
        s->capture->nodes[s->capture->node_count++] = op;
        return CUDA_SUCCESS;
    }
    merge(&s->clock, &host);
    pending **end = &queue;
    for (; *end; end = &(*end)->next) {
        const pending *p = *end;
        if (p->tick > s->clock.of[p->serial] &&
            (touches(&p->op, op.to, op.bytes) || overlap(p->op.to, p->op.bytes, op.from, op.bytes)))
            violate("two streams use the same bytes in no order");
    }
    *end = malloc(sizeof **end);
    issued.of[s->serial] = ++s->clock.of[s->serial];
    **end = (pending){NULL, s->serial, s->clock.of[s->serial], op};
    counts.pending++;
    return CUDA_SUCCESS;
}

static void run(const operation *op)
{
    if (op->to && op->from) memcpy(op->to, op->from, op->bytes);
    if (op->to && !op->from && op->value >= 0) memset(op->to, op->value, op->bytes);
    if (op->then) op->then(op->argument);
}

static void wait_for(const vector_clock *clock)
{
    merge(&host, clock);
    for (pending **link = &queue; *link;) {
        pending *p = *link;
        if (p->tick > host.of[p->serial]) {
            link = &p->next;
            continue;
        }
        *link = p->next;
        counts.pending--;
        run(&p->op);
        free(p);
    }
}

CUresult wait_for_stream(CUstream stream)
{
    CUstream s = resolve(stream);
    if (s->capture) return spoil(s->capture);
    wait_for(&s->clock);
    return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
    ENTER(true);
    vector_clock clock = {};
    for (CUstream s = streams; s < streams + SLOTS; s++) {
        if (s->context != current_context()) continue;
        if (s->capture) return spoil(s->capture);
        merge(&clock, &s->clock);
    }
    for (int i = 0; i < serials; i++)
        if (context_of_serial[i] == current_context()) clock.of[i] = issued.of[i];
    wait_for(&clock);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(true);
    for (*stream = streams + SIM_DEVICES; (*stream)->alive;)
        if (++*stream == streams + SLOTS) abort();
    open_stream(*stream);
    counts.streams++;
    return CUDA_SUCCESS;
}

CALL(cuStreamDestroy, (CUstream s), false, resolve(s)->alive = false; counts.streams--)
CALL(cuStreamSynchronize, (CUstream s), false, return wait_for_stream(s))
CALL(cuStreamGetCtx, (CUstream s, CUcontext *context), false, *context = resolve(s)->context)

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    ENTER(false);
    CUstream s = resolve(stream);
    *id = (unsigned)s->serial + 1;
    return s->capture ? spoil(s->capture) : CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(true);
    *event = calloc(1, sizeof **event);
    (*event)->context = current_context();
    (*event)->next = events;
    events = *event;
    counts.events++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER(false);
    CUevent *link = &events;
    while (*link != event) link = &(*link)->next;
    *link = event->next;
    free(event);
    counts.events--;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER(false);
    CUstream s = resolve(stream);
    if (event->context != s->context) return CUDA_ERROR_INVALID_HANDLE;
    event->capture = s->capture;
    event->clock = s->clock;
    event->queries = 0;
    return CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(false);
    if (event->capture) return spoil(event->capture);
    CUresult result = unsafe_call();
    if (result == CUDA_SUCCESS) wait_for(&event->clock);
    return result;
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(false);
    if (event->capture) return spoil(event->capture);
    if (++event->queries > 4) wait_for(&event->clock);
    for (int i = 0; i < serials; i++)
        if (event->clock.of[i] > host.of[i]) return CUDA_ERROR_NOT_READY;
    return unsafe_call();
}

#undef cuEventElapsedTime
EXPORTED CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    *milliseconds = 0;
    return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    ENTER(false);
    CUstream s = resolve(stream);
    if (s->capture && s->capture != event->capture) return spoil(s->capture);
    s->capture = event->capture;
    if (!s->capture) merge(&s->clock, &event->clock);
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER(false);
    CUgraph graph = resolve(stream)->capture = calloc(1, sizeof *graph);
    graph->references = 1;
    graph->id = (unsigned long long)counts.calls;
    graph->mode = mode;
    return CUDA_SUCCESS;
}

static void release_graph(void *object)
{
    CUgraph graph = object;
    if (--graph->references > 0) return;
    for (int i = 0; i < graph->object_count; i++) {
        graph->objects[i]->destroy(graph->objects[i]->argument);
        free(graph->objects[i]);
    }
    free(graph);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *out)
{
    CUresult injected = begin_call(__func__, false); /* it ends the capture even then */
    CUgraph graph = resolve(stream)->capture;
    for (CUstream s = streams; s < streams + SLOTS; s++)
        if (s->capture == graph) s->capture = NULL;
    bool spoiled = injected != CUDA_SUCCESS || graph->spoiled;
    if (spoiled) release_graph(graph);
    *out = spoiled ? NULL : graph;
    end_call(&injected);
    return spoiled ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

static CUstreamCaptureStatus status_of(CUgraph capture)
{
    if (!capture) return CU_STREAM_CAPTURE_STATUS_NONE;
    return capture->spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                            : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

CALL(cuStreamIsCapturing, (CUstream s, CUstreamCaptureStatus *status), false,
     *status = status_of(resolve(s)->capture))

EXPORTED CUresult cuStreamGetCaptureInfo_v2(CUstream stream, CUstreamCaptureStatus *status,
                                            cuuint64_t *id, CUgraph *graph,
                                            const CUgraphNode **dependencies, size_t *count)
{
    ENTER(false);
    CUgraph capture = resolve(stream)->capture;
    *status = status_of(capture);
    if (capture && id) *id = capture->id;
    if (graph) *graph = capture;
    return CUDA_SUCCESS;
}

CALL(cuThreadExchangeStreamCaptureMode, (CUstreamCaptureMode * mode), false,
     CUstreamCaptureMode old = thread_mode;
     thread_mode = *mode; *mode = old)
CALL(cuUserObjectCreate,
     (CUuserObject * object, void *argument, CUhostFn destroy, unsigned count, unsigned flags),
     false, *object = malloc(sizeof **object);
     **object = (struct CUuserObject_st){destroy, argument})
CALL(cuGraphRetainUserObject, (CUgraph graph, CUuserObject object, unsigned count, unsigned flags),
     false, graph->objects[graph->object_count++] = object)
CALL(cuGraphInstantiateWithFlags,
     (CUgraphExec * executable, CUgraph graph, unsigned long long flags), false,
     graph->references++;
     *executable = (CUgraphExec)graph)
CALL(cuGraphDestroy, (CUgraph graph), false, release_graph(graph))
CALL(cuGraphExecDestroy, (CUgraphExec executable), false, release_graph(executable))

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
    ENTER(false);
    CUgraph graph = (CUgraph)executable;
    for (const operation *op = graph->nodes; op < graph->nodes + graph->node_count; op++) {
        if (op->to && !is_allocated(op->to, op->bytes)) violate("a graph uses freed memory");
        enqueue(stream, *op);
    }
    graph->references++;
    return enqueue(stream, (operation){.then = release_graph, .argument = graph});
}
