/* The CPU back end: work runs at once, on OpenMP's threads. */
#include "core/backend.h"

#include <omp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE = 2 << 20, BYTES_PER_THREAD = 1 << 20, MAX_THREADS = 512 };

static keel_status properties(keel_device device, keel_device_properties *out)
{
    (void)device;
    snprintf(out->name, sizeof out->name, "host processor");
    out->memory_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    out->processors = (int)keel__min(omp_get_max_threads(), MAX_THREADS);
    return KEEL_OK;
}

static keel_status queue_create(keel__queue *queue)
{
    queue->native = NULL;
    return KEEL_OK;
}

static void queue_destroy(const keel__queue *queue)
{
    (void)queue;
}

static keel_status queue_wait(const keel__queue *queue)
{
    (void)queue;
    return KEEL_OK;
}

static keel_status allocate(keel_device device, size_t bytes, void **out)
{
    (void)device;
    bool large = bytes >= HUGE_PAGE;
    if (posix_memalign(out, large ? HUGE_PAGE : 256, bytes) != 0)
        return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory: %zu bytes requested", bytes);
#ifdef MADV_HUGEPAGE
    if (large) madvise(*out, bytes, MADV_HUGEPAGE); /* page faults dominate a first pass */
#endif
    return KEEL_OK;
}

static void release(keel_device device, void *memory)
{
    (void)device;
    free(memory);
}

static int parts_for(const keel__queue *queue, int64_t count, int64_t grain)
{
    return (int)keel__max(1, keel__min(queue->processors, count / grain));
}

/* The team is all threads or one: OpenMP ends and restarts threads when its size changes. */
#define EACH_PART(queue, parts)                                                                    \
    _Pragma("omp parallel for schedule(static, 1) num_threads(queue->processors) if (parts > 1)")

/* Copies if there is a source, else fills. */
static void write_bytes(const keel__queue *queue, char *to, const char *from, int value,
                        int64_t bytes)
{
    int parts = parts_for(queue, bytes, BYTES_PER_THREAD);
    EACH_PART(queue, parts)
    for (int p = 0; p < parts; p++) {
        int64_t begin = keel__part_start(bytes, p, parts);
        size_t size = (size_t)(keel__part_start(bytes, p + 1, parts) - begin);
        if (from)
            memcpy(to + begin, from + begin, size);
        else
            memset(to + begin, value, size);
    }
}

static keel_status copy(const keel__queue *queue, void *to, const void *from, size_t bytes)
{
    write_bytes(queue, to, from, 0, (int64_t)bytes);
    return KEEL_OK;
}

static keel_status fill(const keel__queue *queue, void *to, unsigned char value, size_t bytes)
{
    write_bytes(queue, to, NULL, value, (int64_t)bytes);
    return KEEL_OK;
}

static keel_status prepare(const keel__queue *queue, const keel__launch *launch)
{
    (void)launch;
#pragma omp parallel num_threads(queue->processors)
    {
#pragma omp barrier
    }
    return KEEL_OK;
}

static keel_status run(const keel__queue *queue, const keel__launch *launch)
{
    const keel__kernel *kernel = launch->kernel;
    keel__range range = launch->range;
    if (range.skip && *range.skip) return KEEL_OK;

    int parts = parts_for(queue, range.count, kernel->grain);
    keel__part part[MAX_THREADS];
    EACH_PART(queue, parts)
    for (int p = 0; p < parts; p++) {
        part[p] = (keel__part){.index = p};
        kernel->run(launch->args, launch->shape, keel__part_start(range.count, p, parts),
                    keel__part_start(range.count, p + 1, parts), &part[p]);
    }
    if (kernel->finish) {
        double sum[KEEL__MAX_SUMS] = {0};
        for (int p = 0; p < parts; p++)
            for (int k = 0; k < KEEL__MAX_SUMS; k++) sum[k] += part[p].sum[k];
        kernel->finish(launch->args, sum);
    }
    return KEEL_OK;
}

static int64_t concurrency(const keel__queue *queue)
{
    return queue->processors;
}

/* A copy for each thread, so that no addition is atomic. */
static int sum_copies(const keel__queue *queue, int64_t bytes)
{
    (void)bytes;
    return queue->processors;
}

const keel__backend keel__cpu_backend = {
    .properties = properties,
    .queue_create = queue_create,
    .queue_destroy = queue_destroy,
    .queue_wait = queue_wait,
    .alloc = allocate,
    .free = release,
    .copy = copy,
    .fill = fill,
    .prepare = prepare,
    .launch = run,
    .largest_team = 1,
    .concurrency = concurrency,
    .sum_copies = sum_copies,
};
