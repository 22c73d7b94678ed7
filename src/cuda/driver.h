/* The CUDA driver, opened at run time, and each device's primary context. */
#ifndef KEEL_CUDA_DRIVER_H
#define KEEL_CUDA_DRIVER_H

#include "core/backend.h"

#include <cuda.h>

/* X(field, symbol). The symbol is spelled with its version: a plain name is the oldest ABI. */
#define KEEL__DRIVER_FUNCTIONS(X)                                                                  \
    X(Init, cuInit)                                                                                \
    X(DriverGetVersion, cuDriverGetVersion)                                                        \
    X(GetErrorName, cuGetErrorName)                                                                \
    X(GetErrorString, cuGetErrorString)                                                            \
    X(DeviceGetCount, cuDeviceGetCount)                                                            \
    X(DeviceGet, cuDeviceGet)                                                                      \
    X(DeviceGetName, cuDeviceGetName)                                                              \
    X(DeviceGetUuid_v2, cuDeviceGetUuid_v2)                                                        \
    X(DeviceGetAttribute, cuDeviceGetAttribute)                                                    \
    X(DeviceTotalMem, cuDeviceTotalMem_v2)                                                         \
    X(DeviceCanAccessPeer, cuDeviceCanAccessPeer)                                                  \
    X(DevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain)                                            \
    X(DevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2)                                       \
    X(DevicePrimaryCtxGetState, cuDevicePrimaryCtxGetState)                                        \
    X(CtxGetCurrent, cuCtxGetCurrent)                                                              \
    X(CtxSetCurrent, cuCtxSetCurrent)                                                              \
    X(CtxGetDevice, cuCtxGetDevice)                                                                \
    X(CtxPushCurrent, cuCtxPushCurrent_v2)                                                         \
    X(CtxPopCurrent, cuCtxPopCurrent_v2)                                                           \
    X(CtxSynchronize, cuCtxSynchronize)                                                            \
    X(CtxEnablePeerAccess, cuCtxEnablePeerAccess)                                                  \
    X(StreamCreate, cuStreamCreate)                                                                \
    X(StreamDestroy, cuStreamDestroy_v2)                                                           \
    X(StreamSynchronize, cuStreamSynchronize)                                                      \
    X(StreamGetId, cuStreamGetId)                                                                  \
    X(StreamGetCtx, cuStreamGetCtx)                                                                \
    X(StreamWaitEvent, cuStreamWaitEvent)                                                          \
    X(StreamIsCapturing, cuStreamIsCapturing)                                                      \
    X(StreamBeginCapture, cuStreamBeginCapture_v2)                                                 \
    X(StreamEndCapture, cuStreamEndCapture)                                                        \
    X(ThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode)                          \
    X(EventCreate, cuEventCreate)                                                                  \
    X(EventDestroy, cuEventDestroy_v2)                                                             \
    X(EventRecord, cuEventRecord)                                                                  \
    X(EventQuery, cuEventQuery)                                                                    \
    X(EventSynchronize, cuEventSynchronize)                                                        \
    X(EventElapsedTime, cuEventElapsedTime)                                                        \
    X(GraphInstantiateWithFlags, cuGraphInstantiateWithFlags)                                      \
    X(GraphDestroy, cuGraphDestroy)                                                                \
    X(GraphExecDestroy, cuGraphExecDestroy)                                                        \
    X(GraphLaunch, cuGraphLaunch)                                                                  \
    X(GraphRetainUserObject, cuGraphRetainUserObject)                                              \
    X(UserObjectCreate, cuUserObjectCreate)                                                        \
    X(MemGetInfo, cuMemGetInfo_v2)                                                                 \
    X(MemAlloc, cuMemAlloc_v2)                                                                     \
    X(MemFree, cuMemFree_v2)                                                                       \
    X(MemHostAlloc, cuMemHostAlloc)                                                                \
    X(MemFreeHost, cuMemFreeHost)                                                                  \
    X(MemGetAllocationGranularity, cuMemGetAllocationGranularity)                                  \
    X(MemAddressReserve, cuMemAddressReserve)                                                      \
    X(MemAddressFree, cuMemAddressFree)                                                            \
    X(MemCreate, cuMemCreate)                                                                      \
    X(MemRelease, cuMemRelease)                                                                    \
    X(MemMap, cuMemMap)                                                                            \
    X(MemUnmap, cuMemUnmap)                                                                        \
    X(MemSetAccess, cuMemSetAccess)                                                                \
    X(MemPoolCreate, cuMemPoolCreate)                                                              \
    X(MemPoolDestroy, cuMemPoolDestroy)                                                            \
    X(MemPoolSetAttribute, cuMemPoolSetAttribute)                                                  \
    X(MemPoolGetAttribute, cuMemPoolGetAttribute)                                                  \
    X(MemPoolSetAccess, cuMemPoolSetAccess)                                                        \
    X(MemPoolTrimTo, cuMemPoolTrimTo)                                                              \
    X(MemAllocFromPoolAsync, cuMemAllocFromPoolAsync)                                              \
    X(MemFreeAsync, cuMemFreeAsync)                                                                \
    X(PointerGetAttributes, cuPointerGetAttributes)                                                \
    X(MemcpyAsync, cuMemcpyAsync)                                                                  \
    X(Memcpy2DAsync, cuMemcpy2DAsync_v2)                                                           \
    X(MemcpyPeerAsync, cuMemcpyPeerAsync)                                                          \
    X(MemsetD8Async, cuMemsetD8Async)                                                              \
    X(ModuleLoadData, cuModuleLoadData)                                                            \
    X(ModuleUnload, cuModuleUnload)                                                                \
    X(ModuleGetFunction, cuModuleGetFunction)                                                      \
    X(FuncGetAttribute, cuFuncGetAttribute)                                                        \
    X(FuncSetAttribute, cuFuncSetAttribute)                                                        \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, cuOccupancyMaxActiveBlocksPerMultiprocessor)      \
    X(OccupancyMaxPotentialBlockSize, cuOccupancyMaxPotentialBlockSize)                            \
    X(LaunchKernel, cuLaunchKernel)                                                                \
    X(LaunchKernelEx, cuLaunchKernelEx)

typedef struct keel__driver {
#define KEEL__FIELD(field, symbol) typeof(symbol) *field;
    KEEL__DRIVER_FUNCTIONS(KEEL__FIELD)
#undef KEEL__FIELD
    /* The _v2 form, which CUDA 13's header no longer declares. */
    CUresult (*StreamGetCaptureInfo)(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                     CUgraph *graph, const CUgraphNode **dependencies,
                                     size_t *count);
    /* From CUDA 12.4; NULL before. */
    CUresult (*ModuleGetFunctionCount)(unsigned *count, CUmodule module);
    CUresult (*ModuleEnumerateFunctions)(CUfunction *functions, unsigned count, CUmodule module);
    CUresult (*FuncLoad)(CUfunction function);

    int version; /* 12040 for CUDA 12.4 */
    int count;   /* of devices */
    char unavailable[512];
    bool broken;
} keel__driver;

/* Valid after keel__driver_start(). */
extern keel__driver keel__cu;

extern const keel__queue_table keel__cuda_queues;
extern const keel__launch_table keel__cuda_launches;
extern const keel__function_table keel__cuda_functions;
extern const keel__memory_table keel__cuda_memory;

void keel__driver_start(void);

/* Sets the message for a failed call, and gives the matching status. */
keel_status keel__driver_fail(CUresult result, const char *call);

static inline keel_status keel__driver_check(CUresult result, const char *call)
{
    return result == CUDA_SUCCESS ? KEEL_OK : keel__driver_fail(result, call);
}

/* Calls the driver, and gives a status. */
#define KEEL__CU(function, ...) keel__driver_check(keel__cu.function(__VA_ARGS__), "cu" #function)

/* Opens it at the first call. */
keel_status keel__primary_context(keel_device device, CUcontext *context);

/* Makes the device's primary context current, until keel__context_leave(). */
CUresult keel__context_enter(keel_device device, bool *pushed);
void keel__context_leave(bool pushed);

/* Runs one driver call in the device's context, and stores its CUresult. */
#define KEEL__IN_CONTEXT(result, device, call)                                                     \
    do {                                                                                           \
        bool pushed_;                                                                              \
        (result) = keel__context_enter(device, &pushed_);                                          \
        if ((result) == CUDA_SUCCESS) (result) = keel__cu.call;                                    \
        keel__context_leave(pushed_);                                                              \
    } while (0)

/* The same, returning from the function if the call fails. */
#define KEEL__CU_ON(device, function, ...)                                                         \
    do {                                                                                           \
        CUresult result_;                                                                          \
        KEEL__IN_CONTEXT(result_, device, function(__VA_ARGS__));                                  \
        if (result_ != CUDA_SUCCESS) return keel__driver_fail(result_, "cu" #function);            \
    } while (0)

/* The same, for clean-up: it must not replace the message of the failure that led to it, and at
 * exit the driver may have shut down already. */
#define KEEL__CU_QUIETLY(device, function, ...)                                                    \
    do {                                                                                           \
        CUresult result_;                                                                          \
        KEEL__IN_CONTEXT(result_, device, function(__VA_ARGS__));                                  \
        (void)result_;                                                                             \
    } while (0)

/* Does not need a context. */
keel_status keel__device_attribute(keel_device device, CUdevice_attribute attribute, int *value);

/* 90 for compute capability 9.0. */
keel_status keel__device_architecture(keel_device device, int *architecture);

#endif
