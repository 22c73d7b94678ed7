/* The CUDA back end's table. */
#include "cuda/modules.h"

static keel_status properties(keel_device device, keel_device_properties *out)
{
    CUdevice handle;
    size_t memory = 0;
    int architecture = 0;
    KEEL_PASS(KEEL__CU(DeviceGet, &handle, device));
    KEEL_PASS(KEEL__CU(DeviceGetName, out->name, sizeof out->name, handle));
    KEEL_PASS(KEEL__CU(DeviceTotalMem, &memory, handle));
    KEEL_PASS(keel__device_architecture(device, &architecture));
    out->memory_bytes = (int64_t)memory;
    out->sm_version = 10 * architecture;
    return keel__device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                  &out->processors);
}

static keel_status queue_create(keel__queue *queue)
{
    CUstream stream = NULL;
    KEEL__CU_ON(queue->device, StreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    queue->native = stream;
    return KEEL_OK;
}

static void queue_destroy(const keel__queue *queue)
{
    KEEL__CU_QUIETLY(queue->device, StreamDestroy, queue->native);
}

static keel_status queue_wait(const keel__queue *queue)
{
    KEEL__CU_ON(queue->device, StreamSynchronize, queue->native);
    return KEEL_OK;
}

static keel_status allocate(keel_device device, size_t bytes, void **out)
{
    CUdeviceptr memory = 0;
    KEEL__CU_ON(device, MemAlloc, &memory, bytes);
    *out = (void *)memory;
    return KEEL_OK;
}

static void release(keel_device device, void *memory)
{
    KEEL__CU_QUIETLY(device, CtxSynchronize, );
    KEEL__CU_QUIETLY(device, MemFree, (CUdeviceptr)memory);
}

static keel_status copy(const keel__queue *queue, void *to, const void *from, size_t bytes)
{
    KEEL__CU_ON(queue->device, MemcpyAsync, (CUdeviceptr)to, (CUdeviceptr)from, bytes,
                queue->native);
    return KEEL_OK;
}

static keel_status fill(const keel__queue *queue, void *to, unsigned char value, size_t bytes)
{
    KEEL__CU_ON(queue->device, MemsetD8Async, (CUdeviceptr)to, value, bytes, queue->native);
    return KEEL_OK;
}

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

static int64_t concurrency(const keel__queue *queue)
{
    return 512L * queue->processors;
}

/* Atomic additions to one address queue up. Copies spread them, while all fit well in the L2. */
static int sum_copies(const keel__queue *queue, int64_t bytes)
{
    (void)queue;
    return (int)keel__max(1, keel__min(32, (4 << 20) / keel__max(bytes, 1)));
}

const keel__backend *keel__cuda_backend(int *count, const char **reason)
{
    static const keel__backend backend = {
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
        .largest_team = 32,
        .concurrency = concurrency,
        .sum_copies = sum_copies,
    };
    keel__driver_start();
    *count = keel__cu.count;
    *reason = *count ? NULL : keel__cu.unavailable;
    return *count ? &backend : NULL;
}
