#include "cpu/cpu.h"

static void do_nothing(void *, int, int64_t, int64_t) {}

static keel_status prepare(const keel__queue *queue, const keel__launch *, int)
{
    static thread_local bool has_threads;
    if (!has_threads) keel__cpu_share(queue, queue->processors, 1, do_nothing, NULL);
    has_threads = true;
    return KEEL_OK;
}

typedef struct packed_launch {
    const keel__kernel *kernel;
    keel__shape shape;
    keel__range range;
    int64_t grain;
    void (*loop)(int64_t begin, int64_t end, const void *args);
    alignas(max_align_t) char args[KEEL__MAX_ARGS_BYTES];
} packed_launch;

typedef struct running {
    const packed_launch *launch;
    keel__part part[KEEL__MAX_THREADS];
} running;

static void run_part(void *context, int part, int64_t begin, int64_t end)
{
    running *r = context;
    const packed_launch *launch = r->launch;
    begin += launch->range.first, end += launch->range.first;
    r->part[part] = (keel__part){.index = part, .bounding = launch->range.bounding};
    if (launch->loop)
        launch->loop(begin, end, launch->args);
    else
        launch->kernel->run(launch->args, &launch->shape, begin, end, &r->part[part]);
}

enum { FIXED_PARTS = 64 };

static int fixed_parts(const packed_launch *launch)
{
    return (int)keel__min(FIXED_PARTS,
                          keel__max(1, launch->range.count / keel__max(launch->grain, 1)));
}

static void run_fixed_parts(void *context, int, int64_t first, int64_t end)
{
    const packed_launch *launch = ((running *)context)->launch;
    for (int p = (int)first, parts = fixed_parts(launch); p < end; p++)
        run_part(context, p, keel__part_start(launch->range.count, p, parts),
                 keel__part_start(launch->range.count, p + 1, parts));
}

static void run(const keel__queue *queue, const void *arguments)
{
    running r;
    const packed_launch *launch = r.launch = arguments;
    if (launch->range.skip && *launch->range.skip) return;
    int parts = fixed_parts(launch);
    if (launch->range.repeatable)
        keel__cpu_share(queue, parts, 1, run_fixed_parts, &r);
    else
        parts = keel__cpu_share(queue, launch->range.count, launch->grain, run_part, &r);
    if (!launch->kernel->finish) return;
    double sum[KEEL__MAX_SUMS] = {};
    for (int p = 0; p < parts; p++)
        for (int k = 0; k < KEEL__MAX_SUMS; k++) sum[k] += r.part[p].sum[k];
    if (keel__takes_totals(&launch->range, sum)) launch->kernel->finish(launch->args, sum);
}

static keel_status submit(const keel__queue *queue, const keel__launch *launch)
{
    const keel_range_kernel *users = launch->model.range;
    size_t size = users ? users->args_size : launch->kernel->args_size;
    packed_launch packed;
    packed.kernel = launch->kernel;
    packed.shape = *launch->shape;
    packed.range = launch->range;
    packed.grain = launch->grain ? launch->grain : launch->kernel->grain;
    packed.loop = users ? users->loop : NULL;
    memcpy(packed.args, launch->args, size);
    return keel__cpu_submit(queue, run, &packed, offsetof(packed_launch, args) + size);
}

/* A copy for each thread, so that no addition is atomic. */
static int sum_copies(const keel__queue *queue, int64_t)
{
    return queue->processors;
}

const keel__launch_table keel__cpu_launches = {.prepare = prepare,
                                               .launch = submit,
                                               .largest_team = 1,
                                               .items_per_processor = 1,
                                               .sum_copies = sum_copies};
