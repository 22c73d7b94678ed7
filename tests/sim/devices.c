/* The simulated driver: controls, devices, contexts, and kernels that do nothing. */
#include "state.h"

#include <keel/device/occupancy.h>
#include <pthread.h>
#include <stdio.h>

struct CUctx_st devices[SIM_DEVICES] = {
    {90, 512 << 20, true}, {50, 384 << 20, false}, {120, 1 << 30, true}};
sim_counts counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool shut_down;
static const char *violation;
static struct {
    const char *name;
    long skip;
    CUresult result;
    bool happened;
} failure;

static thread_local CUcontext stack[64];
static thread_local int depth;

CUcontext current_context(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

void violate(const char *what)
{
    if (!violation) violation = what;
}

CUresult begin_call(const char *name, bool needs_context)
{
    pthread_mutex_lock(&lock);
    counts.calls++;
    if (shut_down) return CUDA_ERROR_DEINITIALIZED;
    if (!counts.initialised) return CUDA_ERROR_NOT_INITIALIZED;
    /* Calls that give something back cannot fail, or nothing could be told of leaks. */
    static const char *const certain[] = {"Destroy", "Free",     "Release", "Unmap",
                                          "Ctx",     "Exchange", "Unload"};
    bool can_fail = true;
    for (size_t i = 0; i < sizeof certain / sizeof *certain; i++)
        can_fail &= !strstr(name, certain[i]);
    if (failure.result && (failure.name ? strstr(name, failure.name) != NULL : can_fail) &&
        failure.skip-- == 0) {
        failure.happened = true;
        return failure.result;
    }
    return needs_context && !current_context() ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS;
}

void end_call(const CUresult *begun)
{
    pthread_mutex_unlock(&lock);
}

void sim_fail(const char *name, long skip, CUresult result)
{
    failure.name = name;
    failure.skip = skip;
    failure.result = result;
    failure.happened = false;
}

bool sim_failed(void)
{
    failure.result = CUDA_SUCCESS;
    return failure.happened;
}

void sim_prohibit(int device)
{
    devices[device].prohibited = true;
}

void sim_shut_down(void)
{
    shut_down = true;
}

sim_counts sim_count(void)
{
    for (int i = 0; i < SIM_DEVICES; i++) counts.has_context[i] = devices[i].retained > 0;
    return counts;
}

const char *sim_violation(void)
{
    const char *first = violation;
    violation = NULL;
    return first;
}

static int variable(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

CUresult cuInit(unsigned flags)
{
    if (variable("SIM_ABORT_ON_INIT", 0)) abort();
    CUresult result = (CUresult)variable("SIM_INIT_ERROR", 0);
    counts.initialised = result == CUDA_SUCCESS;
    return result;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
    *name = error == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_SIMULATED";
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    *text = "a simulated error";
    return CUDA_SUCCESS;
}

CALL(cuDriverGetVersion, (int *version), false, *version = variable("SIM_VERSION", 13000))
CALL(cuDeviceGetCount, (int *count), false, *count = SIM_DEVICES)
CALL(cuDeviceGet, (CUdevice * device, int ordinal), false, *device = ordinal)
CALL(cuDeviceGetUuid_v2, (CUuuid * uuid, CUdevice device), false,
     *uuid = (CUuuid){{(char)(1 + device)}})
CALL(cuDeviceGetName, (char *name, int size, CUdevice device), false,
     snprintf(name, (size_t)size, "Simulated %d", device))
CALL(cuDeviceTotalMem, (size_t *bytes, CUdevice device), false, *bytes = devices[device].memory)
CALL(cuDeviceCanAccessPeer, (int *can, CUdevice from, CUdevice to), false,
     *can = from == 0 && to == 1)
CALL(cuDevicePrimaryCtxRelease, (CUdevice device), false, devices[device].retained--)
CALL(cuDevicePrimaryCtxGetState, (CUdevice device, unsigned *flags, int *active), false,
     *active = devices[device].retained > 0)
CALL(cuCtxGetCurrent, (CUcontext * context), false, *context = current_context())
CALL(cuCtxGetDevice, (CUdevice * device), true, *device = (int)(current_context() - devices))
CALL(cuCtxPushCurrent, (CUcontext context), false, stack[depth++] = context)
CALL(cuCtxPopCurrent, (CUcontext * context), true, *context = stack[--depth])
CALL(cuCtxSetCurrent, (CUcontext context), false, depth -= depth > 0;
     if (context) stack[depth++] = context)
CALL(cuModuleLoadData, (CUmodule * module, const void *image), true, *module = (CUmodule)devices)
CALL(cuModuleUnload, (CUmodule module), true, (void)0)
CALL(cuModuleGetFunction, (CUfunction * function, CUmodule module, const char *name), true,
     *function = (CUfunction)devices)
CALL(cuFuncGetAttribute, (int *value, CUfunction_attribute attribute, CUfunction function), true,
     *value = attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0)
CALL(cuFuncSetAttribute, (CUfunction function, CUfunction_attribute attribute, int value), true,
     (void)0)

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction function,
                                          CUoccupancyB2DSize shared_of, size_t shared, int limit)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra)
{
    return cuLaunchKernel(function, config->gridDimX, 1, 1, config->blockDimX, 1, 1, 0,
                          config->hStream, parameters, extra);
}

CUresult cuLaunchKernel(CUfunction function, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                        unsigned by, unsigned bz, unsigned shared, CUstream stream,
                        void **arguments, void **extra)
{
    ENTER(true);
    return bx * by * bz > 1024 ? CUDA_ERROR_INVALID_VALUE : enqueue(stream, (operation){});
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    ENTER(false);
    keel_sm_limits sm;
    keel_sm_limits_of(10 * devices[device].sm, &sm);
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = devices[device].sm / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = devices[device].sm % 10; break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
        *value = devices[device].modern;
        break;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE: *value = sm.warp_threads; break;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = sm.max_threads; break;
    /* Unlike any real limit, so that a test can tell which attribute went where. */
    default: *value = 1000 + (int)attribute;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER(false);
    if (devices[device].prohibited) return CUDA_ERROR_DEVICE_UNAVAILABLE;
    devices[device].retained++;
    *context = &devices[device];
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags)
{
    ENTER(true);
    if (current_context() != &devices[0] || peer != &devices[1])
        return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
    return devices[0].peers_enabled++ ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
}
