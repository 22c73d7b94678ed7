/* CPU streams hold no work, so an event is just a time. A graph is a list of tasks. */
#include "cpu/cpu.h"

typedef struct node {
    struct node *next;
    keel__task *task;
    alignas(max_align_t) char arguments[];
} node;

typedef struct watcher {
    struct watcher *next;
    atomic_bool *ended;
} watcher;

typedef struct graph {
    uint64_t id;
    int processors; /* the tasks' workspaces are sized for this many */
    node *first, **last;
    watcher *watchers;
} graph;

keel_status keel__cpu_submit(const keel__queue *queue, keel__task *task, const void *arguments,
                             size_t size)
{
    graph *g = queue->recording;
    if (!g) {
        task(queue, arguments);
        return KEEL_OK;
    }
    node *n = malloc(sizeof *n + size);
    if (!n) return keel__out_of_host_memory(__func__);
    n->next = NULL;
    n->task = task;
    memcpy(n->arguments, arguments, size);
    *g->last = n;
    g->last = &n->next;
    return KEEL_OK;
}

static void graph_destroy(keel_device, void *handle)
{
    graph *g = handle;
    while (g->first) {
        node *n = g->first;
        g->first = n->next;
        free(n);
    }
    while (g->watchers) {
        watcher *w = g->watchers;
        g->watchers = w->next;
        *w->ended = true;
        free(w);
    }
    free(g);
}

static keel_status graph_launch(const keel__queue *queue, void *handle)
{
    const graph *g = handle;
    keel__queue direct = {.device = queue->device, .processors = g->processors};
    for (const node *n = g->first; n; n = n->next) n->task(&direct, n->arguments);
    return KEEL_OK;
}

static keel_status capture_begin(keel__queue *queue)
{
    static _Atomic uint64_t captures;
    graph *g = NULL;
    KEEL_PASS(KEEL__HOST_NEW(g, 1));
    *g = (graph){.id = ++captures, .processors = queue->processors, .last = &g->first};
    queue->recording = g;
    return KEEL_OK;
}

static keel_status capture_end(keel__queue *queue, void **handle)
{
    *handle = queue->recording;
    queue->recording = NULL;
    return KEEL_OK;
}

static keel_status capture_id(const keel__queue *queue, uint64_t *id)
{
    *id = queue->recording ? ((const graph *)queue->recording)->id : 0;
    return KEEL_OK;
}

static keel_status capture_watch(const keel__queue *queue, atomic_bool *ended)
{
    graph *g = queue->recording;
    watcher *w = NULL;
    KEEL_PASS(KEEL__HOST_NEW(w, 1));
    *w = (watcher){g->watchers, ended};
    g->watchers = w;
    return KEEL_OK;
}

static void capture_mode(int *) {}

static keel_status create(keel__queue *queue)
{
    queue->native = NULL;
    return KEEL_OK;
}

static void destroy(keel__queue *) {}

static keel_status wait_for_queue(const keel__queue *)
{
    return KEEL_OK;
}

static keel_status event_create(keel_device, bool, void **event)
{
    double *time = NULL;
    KEEL_PASS(KEEL__HOST_NEW(time, 1));
    *event = time;
    return KEEL_OK;
}

static void event_destroy(keel_device, void *event)
{
    free(event);
}

static keel_status event_record(const keel__queue *, void *event)
{
    *(double *)event = keel_clock();
    return KEEL_OK;
}

static keel_status event_done(keel_device, void *, bool *done)
{
    *done = true;
    return KEEL_OK;
}

static keel_status event_wait(keel_device, void *)
{
    return KEEL_OK;
}

static keel_status event_seconds(keel_device, void *start, void *end, double *seconds)
{
    *seconds = *(double *)end - *(double *)start;
    return KEEL_OK;
}

static keel_status wait_event(const keel__queue *queue, void *event)
{
    return event_wait(queue->device, event);
}

const keel__queue_table keel__cpu_queues = {
    .create = create,
    .destroy = destroy,
    .wait = wait_for_queue,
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
