/* Launches keel's own kernels. */
#include "cuda/compiler.h"
#include "cuda/modules.h"

/* Each block of a summing kernel ends in a queue. So its threads get 3 items once every SM has
 * work, and 32 before they fill more than half the GPU. */
static int64_t summing_blocks(int64_t blocks_of_items, int processors)
{
    int64_t few = keel__min(blocks_of_items, processors),
            some = keel__min(keel__divide_up(blocks_of_items, 3), KEEL__MAX_PARTS / 2),
            many = keel__min(blocks_of_items / 32, KEEL__MAX_PARTS);
    return keel__max(few, keel__max(some, many));
}

/* Starting a block takes longer than a light kernel's items do, so threads that may loop do. */
static unsigned grid_size(const keel__queue *queue, const keel__launch *launch)
{
    const keel__kernel *kernel = launch->kernel;
    int64_t per_block = kernel->tiled ? KEEL__BLOCK_THREADS / KEEL__TILE : KEEL__BLOCK_THREADS;
    int64_t blocks = keel__max(1, keel__divide_up(launch->range.count, per_block));
    if (kernel->finish)
        blocks = summing_blocks(blocks, launch->range.repeatable ? 128 : queue->processors);
    bool loops = !kernel->tiled && !kernel->in_step;
    return (unsigned)keel__min(blocks, loops ? 64L * queue->processors : INT32_MAX);
}

static int64_t exchange_bytes(const keel__launch *launch, int threads)
{
    return (int64_t)sizeof(double) * threads / KEEL__TILE * keel__exchange_size(launch->shape);
}

/* The shared memory that the kernel's resident form needs; 0 if that would not fit or not pay. Its
 * threads have 128 registers, and each SM ends by adding all the sums once more. */
static int64_t resident_bytes(const keel__queue *queue, const keel__launch *launch)
{
    const keel__shape *s = launch->shape;
    int64_t size = launch->range.f_sums.size,
            rows_each = launch->range.count * KEEL__TILE / queue->processors;
    int64_t bytes = exchange_bytes(launch, KEEL__RESIDENT_THREADS) +
                    size * keel__resident_copies(size) * (int64_t)sizeof(double);
    bool pays = size > 0 && rows_each >= keel__max(2L * KEEL__RESIDENT_THREADS, size / 2) &&
                !s->exact && s->height * keel__total_width(s) <= 32;
    return launch->kernel->resident && pays && bytes <= queue->shared_bytes ? bytes : 0;
}

static keel_status run(const keel__queue *queue, const keel__launch *given)
{
    keel__launch launch = *given;
    unsigned blocks = grid_size(queue, given), threads = KEEL__BLOCK_THREADS;
    int64_t shared = resident_bytes(queue, given);
    if (shared > 0) {
        launch.kernel = given->kernel->resident;
        blocks = (unsigned)queue->processors;
        threads = KEEL__RESIDENT_THREADS;
    } else if (given->kernel->tiled) {
        shared = exchange_bytes(given, KEEL__BLOCK_THREADS);
    }
    launch.range.leaves_room =
        threads == KEEL__BLOCK_THREADS && blocks <= 3U * (unsigned)queue->processors;
    CUfunction function;
    KEEL_PASS(keel__module_function(queue, &launch, &function));

    void *parameters[] = {&launch.range, (void *)launch.args};
    /* An early start hides most of the gap between two kernels. Graphs take it from CUDA 12.3. */
    CUlaunchAttribute early = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value.programmaticStreamSerializationAllowed = 1};
    CUlaunchConfig config = {blocks,
                             1,
                             1,
                             threads,
                             1,
                             1,
                             (unsigned)shared,
                             queue->native,
                             &early,
                             queue->sm_version >= 900 && keel__cu.version >= 12030};
    KEEL__CU_ON(queue->device, LaunchKernelEx, &config, function, parameters, NULL);
    return KEEL_OK;
}

/* Atomic additions to one address queue up. Copies spread them, while all fit well in the L2. */
static int sum_copies(const keel__queue *, int64_t bytes)
{
    return (int)keel__max(1, keel__min(32, (2 << 20) / keel__max(bytes, 1)));
}

const keel__launch_table keel__cuda_launches = {.prepare = keel__modules_load,
                                                .launch = run,
                                                .largest_team = 32,
                                                .items_per_processor = 512,
                                                .sum_copies = sum_copies};

keel_status keel__cuda_precompile(const keel__launch *launch, int sm_version)
{
    keel__blob cubin;
    KEEL_PASS(keel__compile_launch(launch, sm_version / 10,
                                   keel__cuda_running() ? keel__cu.version : 0, &cubin));
    free(cubin.data);
    return KEEL_OK;
}
