#include "alloc.h"

#include <cub/util_allocator.cuh>

namespace
{
// Bins that double, from 256 bytes to 8 MiB, and no limit on what is cached.
cub::CachingDeviceAllocator caching(2, 8, 23, cub::CachingDeviceAllocator::INVALID_SIZE, true);

cudaStream_t native(keel_stream *stream)
{
    return static_cast<cudaStream_t>(keel_stream_native(stream));
}
} // namespace

const allocator gpu_peers[GPU_PEERS] = {
    {"cudaMalloc",
     [](keel_stream *, int64_t bytes, void **out) {
         return KEEL_CHECK_CUDA(cudaMalloc(out, bytes));
     },
     [](keel_stream *, void *memory) { return KEEL_CHECK_CUDA(cudaFree(memory)); }},
    {"cudaMallocAsync",
     [](keel_stream *s, int64_t bytes, void **out) {
         return KEEL_CHECK_CUDA(cudaMallocAsync(out, bytes, native(s)));
     },
     [](keel_stream *s, void *memory) {
         return KEEL_CHECK_CUDA(cudaFreeAsync(memory, native(s)));
     }},
    {"CUB caching",
     [](keel_stream *s, int64_t bytes, void **out) {
         return KEEL_CHECK_CUDA(
             caching.DeviceAllocate(keel_stream_device(s), out, bytes, native(s)));
     },
     [](keel_stream *s, void *memory) {
         return KEEL_CHECK_CUDA(caching.DeviceFree(keel_stream_device(s), memory));
     }},
};

keel_status gpu_peers_start(keel_device device)
{
    cudaMemPool_t pool;
    uint64_t keep = UINT64_MAX;
    KEEL_PASS(KEEL_CHECK_CUDA(cudaDeviceGetDefaultMemPool(&pool, device)));
    return KEEL_CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep));
}

void gpu_peers_stop(keel_device device)
{
    cudaMemPool_t pool;
    caching.FreeAllCached();
    keel_device_wait(device);
    if (cudaDeviceGetDefaultMemPool(&pool, device) == cudaSuccess) cudaMemPoolTrimTo(pool, 0);
}
