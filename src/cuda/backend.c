/* The CUDA back end's devices, and the table that joins its parts. */
#include "cuda/driver.h"

#define ATTRIBUTE(name, field) {CU_DEVICE_ATTRIBUTE_##name, offsetof(keel_device_properties, field)}

static const struct {
    CUdevice_attribute attribute;
    size_t offset; /* of an int */
} attributes[] = {
    ATTRIBUTE(MULTIPROCESSOR_COUNT, processors),
    ATTRIBUTE(MAX_BLOCK_DIM_X, max_block[0]),
    ATTRIBUTE(MAX_BLOCK_DIM_Y, max_block[1]),
    ATTRIBUTE(MAX_BLOCK_DIM_Z, max_block[2]),
    ATTRIBUTE(MAX_GRID_DIM_X, max_grid[0]),
    ATTRIBUTE(MAX_GRID_DIM_Y, max_grid[1]),
    ATTRIBUTE(MAX_GRID_DIM_Z, max_grid[2]),
    ATTRIBUTE(TEXTURE_ALIGNMENT, texture_alignment),
    ATTRIBUTE(L2_CACHE_SIZE, cache_bytes),
    ATTRIBUTE(WARP_SIZE, sm.warp_threads),
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR, sm.max_threads),
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR, sm.max_blocks),
    ATTRIBUTE(MAX_THREADS_PER_BLOCK, sm.max_threads_per_block),
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR, sm.registers),
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK, sm.registers_per_block),
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, sm.shared_bytes),
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, sm.shared_bytes_per_block),
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK, sm.shared_reserved),
};

static keel_status properties(keel_device device, keel_device_properties *out)
{
    CUdevice handle;
    size_t memory = 0;
    int architecture = 0, pools = 0;
    KEEL_PASS(KEEL__CU(DeviceGet, &handle, device));
    KEEL_PASS(KEEL__CU(DeviceGetName, out->name, sizeof out->name, handle));
    KEEL_PASS(KEEL__CU(DeviceGetUuid_v2, (CUuuid *)out->uuid, handle));
    KEEL_PASS(KEEL__CU(DeviceTotalMem, &memory, handle));
    KEEL_PASS(keel__device_architecture(device, &architecture));
    KEEL_PASS(keel__device_attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &pools));
    out->memory_bytes = (int64_t)memory;
    out->sm_version = 10 * architecture;
    out->cuda_version = keel__cu.version;
    out->pools_supported = pools;

    /* The table gives only what the driver does not: the allocation units. */
    keel_sm_limits_of(out->sm_version, &out->sm);
    for (int i = 0; i < KEEL__LENGTH(attributes); i++)
        KEEL_PASS(KEEL__CU(DeviceGetAttribute, (int *)((char *)out + attributes[i].offset),
                           attributes[i].attribute, handle));
    out->sm.max_warps = out->sm.max_threads / out->sm.warp_threads;
    return KEEL_OK;
}

static keel_status free_bytes(keel_device device, int64_t *bytes)
{
    size_t available = 0, total = 0;
    KEEL__CU_ON(device, MemGetInfo, &available, &total);
    *bytes = (int64_t)available;
    return KEEL_OK;
}

static keel_status wait_for_device(keel_device device)
{
    CUdevice handle;
    unsigned flags;
    int active = 0;
    KEEL_PASS(KEEL__CU(DeviceGet, &handle, device));
    KEEL_PASS(KEEL__CU(DevicePrimaryCtxGetState, handle, &flags, &active));
    if (active) KEEL__CU_ON(device, CtxSynchronize, );
    return KEEL_OK;
}

static keel_status make_current(keel_device device)
{
    CUcontext context;
    KEEL_PASS(keel__primary_context(device, &context));
    return KEEL__CU(CtxSetCurrent, context);
}

static keel_status open_if_free(keel_device device, int64_t least_bytes, int64_t *bytes)
{
    keel_status status;
    CUdevice handle;
    CUcontext context;
    size_t available = 0, total = 0;
    KEEL_PASS(KEEL__CU(DeviceGet, &handle, device));
    KEEL_PASS(KEEL__CU(DevicePrimaryCtxRetain, &context, handle));
    KEEL_TRY(KEEL__CU(CtxPushCurrent, context));
    status = KEEL__CU(MemGetInfo, &available, &total);
    keel__context_leave(true);
    *bytes = (int64_t)available;
    if (status == KEEL_OK && *bytes >= least_bytes)
        status = keel__primary_context(device, &context);
done:
    keel__cu.DevicePrimaryCtxRelease(handle);
    return status;
}

static keel_status peer_possible(keel_device from, keel_device to, bool *possible)
{
    CUdevice from_handle, to_handle;
    int can = 0;
    KEEL_PASS(KEEL__CU(DeviceGet, &from_handle, from));
    KEEL_PASS(KEEL__CU(DeviceGet, &to_handle, to));
    KEEL_PASS(KEEL__CU(DeviceCanAccessPeer, &can, from_handle, to_handle));
    *possible = can;
    return KEEL_OK;
}

static keel_status peer_enable(keel_device from, keel_device to, bool *enabled)
{
    CUcontext peer;
    CUresult result;
    KEEL_PASS(keel__primary_context(to, &peer));
    KEEL__IN_CONTEXT(result, from, CtxEnablePeerAccess(peer, 0));
    *enabled = result == CUDA_SUCCESS || result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
    if (*enabled || result == CUDA_ERROR_TOO_MANY_PEERS ||
        result == CUDA_ERROR_PEER_ACCESS_UNSUPPORTED)
        return KEEL_OK;
    return keel__driver_fail(result, "cuCtxEnablePeerAccess");
}

const keel__backend *keel__cuda_backend(int *count, const char **reason)
{
    static const keel__device_table devices = {properties,   free_bytes,   wait_for_device,
                                               make_current, open_if_free, peer_possible,
                                               peer_enable};
    static const keel__backend backend = {&devices, &keel__cuda_queues, &keel__cuda_launches,
                                          &keel__cuda_functions, &keel__cuda_memory};
    keel__driver_start();
    *count = keel__cu.count;
    *reason = *count ? NULL : keel__cu.unavailable;
    return *count ? &backend : NULL;
}

bool keel_cuda_broken(void)
{
    keel__driver_start();
    return keel__cu.broken;
}
