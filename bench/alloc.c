/* The alloc suite. Its times are for a free and an allocation together. */
#include "alloc.h"

#include "random.h"

#include <pthread.h>
#include <stdlib.h>

enum { MOST_LIVE = 1000, MOST_THREADS = 8, SCRIPT = 1 << 16, ROUND = 256 };

typedef struct pattern {
    const char *op;
    int threads, live;
    double least_bytes, most_bytes;
} pattern;

typedef struct worker {
    const allocator *allocator;
    const pattern *pattern;
    keel_device device;
    bool borrow; /* use the stream as a caller's raw one */
    pthread_barrier_t *barrier;
    uint64_t seed;
    struct {
        int32_t slot, bytes;
    } script[SCRIPT];
    void *blocks[MOST_LIVE];
    int64_t pairs;
    double seconds;
    keel_status status;
} worker;

static keel_status churn_for(worker *w, keel_stream *stream, double seconds, int *step)
{
    double started = keel_clock();
    for (w->pairs = 0; (w->seconds = keel_clock() - started) < seconds; w->pairs += ROUND)
        for (int i = 0; i < ROUND; i++, *step = (*step + 1) % SCRIPT) {
            void **block = &w->blocks[w->script[*step].slot];
            KEEL_PASS(w->allocator->free(stream, *block));
            KEEL_PASS(w->allocator->alloc(stream, w->script[*step].bytes, block));
        }
    return KEEL_OK;
}

static keel_status warm_up(worker *w, keel_stream **own, keel_stream **stream, int *step)
{
    for (int i = 0; i < SCRIPT; i++) {
        w->script[i].slot = (int32_t)random_below(&w->seed, w->pattern->live);
        w->script[i].bytes = (int32_t)lround(exp(
            random_between(&w->seed, log(w->pattern->least_bytes), log(w->pattern->most_bytes))));
    }
    KEEL_PASS(keel_device_set(w->device));
    KEEL_PASS(keel_stream_create(w->device, own));
    *stream = *own;
    if (w->borrow) KEEL_PASS(keel_stream_borrow(w->device, keel_stream_native(*own), stream));
    for (int i = 0; i < w->pattern->live; i++)
        KEEL_PASS(w->allocator->alloc(*stream, w->script[i].bytes, &w->blocks[i]));
    return churn_for(w, *stream, 0.15, step);
}

static void *work(void *context)
{
    worker *w = context;
    keel_stream *own = NULL, *stream = NULL;
    int step = 0;
    w->status = warm_up(w, &own, &stream, &step);
    pthread_barrier_wait(w->barrier);
    if (w->status == KEEL_OK) w->status = churn_for(w, stream, 0.15, &step);
    if (w->status != KEEL_OK) fprintf(stderr, "%s: %s\n", w->allocator->name, keel_last_error());
    pthread_barrier_wait(w->barrier);
    for (int i = 0; i < w->pattern->live && w->blocks[i]; i++)
        w->allocator->free(stream, w->blocks[i]);
    if (stream != own) keel_stream_destroy(stream);
    keel_stream_destroy(own);
    return NULL;
}

/* With several threads, the time is the inverse of their joint rate. */
static keel_status time_pattern(const bench *b, const allocator *a, const pattern *p, bool borrow,
                                double *seconds)
{
    worker *workers = host_array(p->threads, sizeof *workers);
    pthread_t threads[MOST_THREADS];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)p->threads);
    for (int i = 0; i < p->threads; i++) {
        workers[i] = (worker){a, p, keel_stream_device(b->stream), borrow, &barrier, (uint64_t)i};
        if (pthread_create(&threads[i], NULL, work, &workers[i]) != 0)
            exit(finish(KEEL_FAIL(KEEL_ERR_MEMORY, "cannot start a thread")));
    }
    keel_status status = KEEL_OK;
    double rate = 0;
    for (int i = 0; i < p->threads; i++) {
        pthread_join(threads[i], NULL);
        if (workers[i].status != KEEL_OK)
            status = KEEL_FAIL(workers[i].status, "%s failed", a->name);
        rate += (double)workers[i].pairs / workers[i].seconds;
    }
    *seconds = 1 / rate;
    pthread_barrier_destroy(&barrier);
    free(workers);
    return status;
}

static keel_status host_alloc(keel_stream *, int64_t bytes, void **out)
{
    return posix_memalign(out, 256, (size_t)bytes) == 0
               ? KEEL_OK
               : KEEL_FAIL(KEEL_ERR_MEMORY, "out of memory");
}

static keel_status host_free(keel_stream *, void *memory)
{
    free(memory);
    return KEEL_OK;
}

static keel_status time_peers(const bench *b, const pattern *p, result *r)
{
    double seconds;
    if (keel_stream_device(b->stream) == KEEL_CPU) {
        KEEL_PASS(time_pattern(b, &(allocator){"posix_memalign", host_alloc, host_free}, p, false,
                               &seconds));
        offer_peer(r, "posix_memalign", seconds);
        return KEEL_OK;
    }
#ifdef BENCH_NVCC
    KEEL_PASS(gpu_peers_start(keel_stream_device(b->stream)));
    for (int i = 0; i < GPU_PEERS; i++) {
        KEEL_PASS(time_pattern(b, &gpu_peers[i], p, false, &seconds));
        offer_peer(r, gpu_peers[i].name, seconds);
    }
    gpu_peers_stop(keel_stream_device(b->stream));
#endif
    return KEEL_OK;
}

keel_status suite_alloc(const bench *b)
{
    static const pattern patterns[] = {{"hot", 1, 1, 1 << 20, 1 << 20},
                                       {"churn", 1, MOST_LIVE, 256, 4 << 20},
                                       {"threads", MOST_THREADS, MOST_LIVE, 256, 4 << 20}};
    static const allocator ours = {"keel", keel_alloc, keel_free};
    for (const pattern *p = patterns; p < patterns + LENGTH(patterns); p++) {
        result r = {"alloc", p->op, "keel's stream", (int64_t)p->threads * p->live};
        if (r.size > b->largest) continue;
        KEEL_PASS(time_peers(b, p, &r));
        KEEL_PASS(time_pattern(b, &ours, p, false, &r.keel_s));
        report(b, &r);
        if (keel_stream_device(b->stream) != KEEL_CPU) {
            r.label = "raw stream";
            KEEL_PASS(time_pattern(b, &ours, p, true, &r.keel_s));
            report(b, &r);
        }
        KEEL_PASS(keel_pool_trim_all());
    }
    return KEEL_OK;
}
