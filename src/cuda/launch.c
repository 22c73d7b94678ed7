/* Launches keel's own kernels. */
#include "cuda/compiler.h"
#include "cuda/modules.h"

static keel_status prepare(const keel__queue *queue, const keel__launch *launch)
{
    CUfunction function;
    return keel__module_function(queue->device, launch, &function);
}

static unsigned grid_size(const keel__launch *launch)
{
    const keel__kernel *kernel = launch->kernel;
    int64_t per_block = kernel->tiled ? KEEL__BLOCK_THREADS / KEEL__TILE : KEEL__BLOCK_THREADS;
    int64_t blocks = keel__divide_up(launch->range.count, per_block);
    return (unsigned)keel__max(1, keel__min(blocks, kernel->finish ? KEEL__MAX_PARTS : INT32_MAX));
}

static keel_status run(const keel__queue *queue, const keel__launch *launch)
{
    CUfunction function;
    KEEL_PASS(keel__module_function(queue->device, launch, &function));
    void *parameters[] = {(void *)&launch->range, (void *)launch->args};
    KEEL__CU_ON(queue->device, LaunchKernel, function, grid_size(launch), 1, 1, KEEL__BLOCK_THREADS,
                1, 1, 0, queue->native, parameters, NULL);
    return KEEL_OK;
}

/* Atomic additions to one address queue up. Copies spread them, while all fit well in the L2. */
static int sum_copies(const keel__queue *queue, int64_t bytes)
{
    (void)queue;
    return (int)keel__max(1, keel__min(32, (4 << 20) / keel__max(bytes, 1)));
}

const keel__launch_table keel__cuda_launches = {.prepare = prepare,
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
