#include "cuda/driver.h"

static keel_status allocate(keel_device device, bool pinned, size_t bytes, void **out)
{
    if (pinned)
        KEEL__CU_ON(device, MemHostAlloc, out, bytes, CU_MEMHOSTALLOC_PORTABLE);
    else
        KEEL__CU_ON(device, MemAlloc, (CUdeviceptr *)out, bytes);
    return KEEL_OK;
}

static void release(keel_device device, bool pinned, void *memory)
{
    if (pinned)
        KEEL__CU_QUIETLY(device, MemFreeHost, memory);
    else
        KEEL__CU_QUIETLY(device, MemFree, (CUdeviceptr)memory);
}

static int attribute_or_zero(keel_device device, CUdevice_attribute attribute)
{
    CUdevice handle;
    int value = 0;
    if (keel__cu.DeviceGet(&handle, device) == CUDA_SUCCESS)
        keel__cu.DeviceGetAttribute(&value, attribute, handle);
    return value;
}

static CUmemLocation location_of(keel_device device)
{
    return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
}

static CUmemAllocationProp physical_memory(keel_device device)
{
    CUmemAllocationProp kind = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                .location = location_of(device)};
    kind.allocFlags.gpuDirectRDMACapable =
        attribute_or_zero(device, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED) != 0;
    return kind;
}

static bool can_map(keel_device device)
{
    if (!attribute_or_zero(device, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED))
        return false;
    size_t unit = 0;
    CUmemAllocationProp kind = physical_memory(device);
    return keel__cu.MemGetAllocationGranularity(&unit, &kind, CU_MEM_ALLOC_GRANULARITY_MINIMUM) ==
               CUDA_SUCCESS &&
           KEEL__PAGE % unit == 0;
}

static keel_status reserve(keel_device device, size_t bytes, void **out)
{
    KEEL__CU_ON(device, MemAddressReserve, (CUdeviceptr *)out, bytes, KEEL__PAGE, 0, 0);
    return KEEL_OK;
}

static void unreserve(keel_device device, void *addresses, size_t bytes)
{
    KEEL__CU_QUIETLY(device, MemAddressFree, (CUdeviceptr)addresses, bytes);
}

static void unmap(keel_device device, void *address, size_t bytes)
{
    KEEL__CU_QUIETLY(device, MemUnmap, (CUdeviceptr)address, bytes);
}

static keel_status map(keel_device device, void *address, size_t bytes)
{
    CUmemAllocationProp kind = physical_memory(device);
    CUmemGenericAllocationHandle memory;
    CUresult result;
    KEEL__CU_ON(device, MemCreate, &memory, bytes, &kind, 0);
    KEEL__IN_CONTEXT(result, device, MemMap((CUdeviceptr)address, bytes, 0, memory, 0));
    KEEL__CU_QUIETLY(device, MemRelease, memory); /* the mapping keeps it */
    KEEL_PASS(keel__driver_check(result, "cuMemMap"));

    /* Enabling a peer later does not cover mapped memory, so every possible peer gets it now. */
    CUmemAccessDesc access[KEEL__MAX_GPUS];
    size_t count = 0;
    for (keel_device from = 0; from < keel__cu.count; from++) {
        int can = from == device;
        if (!can) keel__cu.DeviceCanAccessPeer(&can, from, device);
        if (can)
            access[count++] =
                (CUmemAccessDesc){location_of(from), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    }
    KEEL__IN_CONTEXT(result, device, MemSetAccess((CUdeviceptr)address, bytes, access, count));
    if (result != CUDA_SUCCESS) unmap(device, address, bytes);
    return keel__driver_check(result, "cuMemSetAccess");
}

/* keel's own, since the default pool's settings belong to the application. */
static _Atomic(CUmemoryPool) driver_pools[KEEL__MAX_GPUS];

static keel_status make_driver_pool(keel_device device)
{
    CUmemoryPool pool, none = NULL;
    CUmemPoolProps kind = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                           .location = location_of(device)};
    cuuint64_t keep = UINT64_MAX;
    KEEL__CU_ON(device, MemPoolCreate, &pool, &kind);
    KEEL__CU_QUIETLY(device, MemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep);
    for (keel_device from = 0; from < keel__cu.count; from++) {
        int can = 0;
        CUmemAccessDesc access = {location_of(from), CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        if (from != device) keel__cu.DeviceCanAccessPeer(&can, from, device);
        if (can) KEEL__CU_QUIETLY(device, MemPoolSetAccess, pool, &access, 1);
    }
    if (!atomic_compare_exchange_strong(&driver_pools[device], &none, pool))
        KEEL__CU_QUIETLY(device, MemPoolDestroy, pool);
    return KEEL_OK;
}

static keel_status ordered_alloc(const keel__queue *queue, size_t bytes, void **out)
{
    if (!driver_pools[queue->device]) KEEL_PASS(make_driver_pool(queue->device));
    KEEL__CU_ON(queue->device, MemAllocFromPoolAsync, (CUdeviceptr *)out, bytes,
                driver_pools[queue->device], queue->native);
    return KEEL_OK;
}

static keel_status ordered_free(const keel__queue *queue, void *memory)
{
    KEEL__CU_ON(queue->device, MemFreeAsync, (CUdeviceptr)memory, queue->native);
    return KEEL_OK;
}

static int64_t ordered_idle_bytes(keel_device device)
{
    CUmemoryPool pool = driver_pools[device];
    cuuint64_t reserved = 0, used = 0;
    if (!pool) return 0;
    KEEL__CU_QUIETLY(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT,
                     &reserved);
    KEEL__CU_QUIETLY(device, MemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
    return keel__max(0, (int64_t)(reserved - used));
}

static void ordered_trim(keel_device device)
{
    if (driver_pools[device]) KEEL__CU_QUIETLY(device, MemPoolTrimTo, driver_pools[device], 0);
}

static keel__space space_of(keel_device device, const void *pointer)
{
    /* The plural call leaves zeros for memory that CUDA does not know, and is no error. */
    CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                   CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                   CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0, managed = 0;
    int owner = 0;
    void *answers[] = {&type, &managed, &owner};
    KEEL__CU_QUIETLY(device, PointerGetAttributes, 3, asked, answers, (CUdeviceptr)pointer);
    if (managed || type == CU_MEMORYTYPE_HOST) return KEEL__PINNED;
    if (type != CU_MEMORYTYPE_DEVICE) return KEEL__PAGEABLE;
    return owner == device ? KEEL__DEVICE : KEEL__OTHER_DEVICE;
}

static keel_status copy(const keel__queue *queue, const keel__copy *c)
{
    CUdeviceptr to = (CUdeviceptr)c->to, from = (CUdeviceptr)c->from;
    if (c->rows > 1 && c->to_pitch <= INT32_MAX && c->from_pitch <= INT32_MAX) {
        CUDA_MEMCPY2D rectangle = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                   .srcDevice = from,
                                   .srcPitch = c->from_pitch,
                                   .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                   .dstDevice = to,
                                   .dstPitch = c->to_pitch,
                                   .WidthInBytes = c->width,
                                   .Height = c->rows};
        KEEL__CU_ON(queue->device, Memcpy2DAsync, &rectangle, queue->native);
        return KEEL_OK;
    }
    for (size_t row = 0; row < c->rows; row++)
        KEEL__CU_ON(queue->device, MemcpyAsync, to + row * c->to_pitch, from + row * c->from_pitch,
                    c->width, queue->native);
    return KEEL_OK;
}

static keel_status copy_peer(const keel__queue *queue, keel_device to_device, void *to,
                             keel_device from_device, const void *from, size_t bytes)
{
    CUcontext to_context, from_context;
    KEEL_PASS(keel__primary_context(to_device, &to_context));
    KEEL_PASS(keel__primary_context(from_device, &from_context));
    KEEL__CU_ON(queue->device, MemcpyPeerAsync, (CUdeviceptr)to, to_context, (CUdeviceptr)from,
                from_context, bytes, queue->native);
    return KEEL_OK;
}

static keel_status fill(const keel__queue *queue, void *to, unsigned char value, size_t bytes)
{
    KEEL__CU_ON(queue->device, MemsetD8Async, (CUdeviceptr)to, value, bytes, queue->native);
    return KEEL_OK;
}

const keel__memory_table keel__cuda_memory = {
    .alloc = allocate,
    .free = release,
    .can_map = can_map,
    .reserve = reserve,
    .unreserve = unreserve,
    .map = map,
    .unmap = unmap,
    .ordered_alloc = ordered_alloc,
    .ordered_free = ordered_free,
    .ordered_idle_bytes = ordered_idle_bytes,
    .ordered_trim = ordered_trim,
    .space_of = space_of,
    .copy = copy,
    .copy_peer = copy_peer,
    .fill = fill,
};
