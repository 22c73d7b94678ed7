#include "cuda/driver.h"

#include "cuda/library.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

keel__driver keel__cu;

static _Atomic(CUcontext) contexts[KEEL__MAX_GPUS];
static bool forked;
static atomic_bool started;

static const keel__symbol symbols[] = {
#define REQUIRED(field, symbol) {#symbol, offsetof(keel__driver, field), false},
#define OPTIONAL(field) {"cu" #field, offsetof(keel__driver, field), true}
    KEEL__DRIVER_FUNCTIONS(REQUIRED) OPTIONAL(ModuleGetFunctionCount),
    OPTIONAL(ModuleEnumerateFunctions),
    OPTIONAL(FuncLoad),
    {"cuStreamGetCaptureInfo_v2", offsetof(keel__driver, StreamGetCaptureInfo), false}};

#define UNAVAILABLE(...) snprintf(keel__cu.unavailable, sizeof keel__cu.unavailable, __VA_ARGS__)

static const char fork_advice[] = "this process was forked after CUDA started, and CUDA does not "
                                  "work in such a child; fork earlier, or exec";

static void after_fork(void)
{
    forked = true;
    keel__cu.count = 0;
    UNAVAILABLE("%s", fork_advice);
}

/* The driver's own texts are no help here: the stub does not even give any. */
static const char *why_init_failed(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NO_DEVICE:
        return getenv("CUDA_VISIBLE_DEVICES") ? "CUDA_VISIBLE_DEVICES leaves no GPU visible"
                                              : "the driver found no GPU";
    case CUDA_ERROR_STUB_LIBRARY:
        return "libcuda.so.1 is the toolkit's stub, not a driver; take the stubs folder off the "
               "library path";
    case CUDA_ERROR_NOT_INITIALIZED: return fork_advice;
    case CUDA_ERROR_SYSTEM_NOT_READY:
        return "the system is not ready; start NVIDIA's fabric manager";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
        return "libcuda.so.1 does not match the kernel module; reboot after a driver update";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
        return "this GPU does not support the forward-compatibility package; update the driver";
    default: return "the driver did not start; see what nvidia-smi says";
    }
}

static void start(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        UNAVAILABLE("no NVIDIA driver (%s)", dlerror());
        return;
    }
    const char *missing = keel__library_bind(library, symbols, KEEL__LENGTH(symbols), &keel__cu);
    keel__cu.broken = true;
    if (missing) {
        UNAVAILABLE("the driver has no %s; update it to one for CUDA 12 or later", missing);
        return;
    }
    int count = 0;
    CUresult result = keel__cu.Init(0);
    if (result == CUDA_SUCCESS) result = keel__cu.DriverGetVersion(&keel__cu.version);
    if (result == CUDA_SUCCESS) result = keel__cu.DeviceGetCount(&count);
    if (result == CUDA_SUCCESS && count == 0) result = CUDA_ERROR_NO_DEVICE;
    keel__cu.broken = result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE &&
                      result != CUDA_ERROR_STUB_LIBRARY;
    if (result != CUDA_SUCCESS) {
        UNAVAILABLE("%s (CUDA error %d)", why_init_failed(result), (int)result);
        return;
    }
    keel__cu.count = (int)keel__min(count, KEEL__MAX_GPUS);
    pthread_atfork(NULL, NULL, after_fork);
    started = true;
}

void keel__driver_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
}

static int count_loads(struct dl_phdr_info *first, size_t, void *loads)
{
    *(uint64_t *)loads = first->dlpi_adds;
    return 1;
}

/* A failed search takes 30 us, and is not repeated until the process loads another library. */
static void *loaded_driver(void)
{
    static _Atomic uint64_t loads_without;
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == loads_without) return NULL;
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    if (!library) loads_without = loads;
    return library;
}

bool keel__cuda_running(void)
{
    if (started) return !forked;
    void *library = loaded_driver();
    if (!library) return false;
    /* Before cuInit, every other call says so. */
    CUresult (*count_devices)(int *);
    int count;
    const keel__symbol symbol = {"cuDeviceGetCount", 0, false};
    bool running = !keel__library_bind(library, &symbol, 1, &count_devices) &&
                   count_devices(&count) == CUDA_SUCCESS;
    dlclose(library);
    if (running) keel__driver_start();
    return started;
}

void *keel__cuda_current(keel_device *device)
{
    CUcontext context = NULL;
    CUdevice handle;
    *device = KEEL_CPU;
    if (!keel__cuda_running() || keel__cu.CtxGetCurrent(&context) != CUDA_SUCCESS) return NULL;
    if (context && keel__cu.CtxGetDevice(&handle) == CUDA_SUCCESS) *device = handle;
    return context;
}

void keel__cuda_restore(void *context)
{
    if (keel__cuda_running()) keel__cu.CtxSetCurrent(context);
}

void keel__cuda_error_text(int result, const char **name, const char **text)
{
    if (!keel__cuda_running()) return;
    keel__cu.GetErrorName((CUresult)result, name);
    keel__cu.GetErrorString((CUresult)result, text);
}

/* By number, since older headers lack some of the names. */
static bool is_sticky(unsigned result)
{
    return result == 226 || result == 700 || result == 702 || result == 710 ||
           (result >= 714 && result <= 719) || result == 721 || result == 810 || result == 911;
}

keel_status keel__driver_fail(CUresult result, const char *call)
{
    if (forked) return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "%s: %s", call, fork_advice);
    if (result == CUDA_ERROR_DEINITIALIZED)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "%s: the CUDA driver has shut down", call);
    const char *name = NULL, *text = NULL;
    keel__cu.GetErrorName(result, &name);
    keel__cu.GetErrorString(result, &text);
    return KEEL_FAIL(
        result == CUDA_ERROR_OUT_OF_MEMORY ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
        "the CUDA driver failed in %s: %s (%d), %s%s", call, name ? name : "error", (int)result,
        text ? text : "no description",
        is_sticky(result)
            ? "; an earlier kernel may be the cause, and this process can no longer use the GPU"
            : "");
}

/* Retained once and never released: the last release would reset it under the caller's feet. */
static CUresult primary_context(keel_device device, CUcontext *context)
{
    *context = atomic_load(&contexts[device]);
    if (*context) return CUDA_SUCCESS;
    CUdevice handle;
    CUresult result = keel__cu.DeviceGet(&handle, device);
    if (result == CUDA_SUCCESS) result = keel__cu.DevicePrimaryCtxRetain(context, handle);
    if (result == CUDA_SUCCESS) atomic_store(&contexts[device], *context);
    return result;
}

keel_status keel__primary_context(keel_device device, CUcontext *context)
{
    return keel__driver_check(primary_context(device, context), "cuDevicePrimaryCtxRetain");
}

CUresult keel__context_enter(keel_device device, bool *pushed)
{
    *pushed = false;
    if (forked) return CUDA_ERROR_NOT_INITIALIZED;
    CUcontext wanted = NULL, current = NULL;
    CUresult result = primary_context(device, &wanted);
    if (result == CUDA_SUCCESS) result = keel__cu.CtxGetCurrent(&current);
    if (result != CUDA_SUCCESS || current == wanted) return result;
    result = keel__cu.CtxPushCurrent(wanted);
    *pushed = result == CUDA_SUCCESS;
    return result;
}

void keel__context_leave(bool pushed)
{
    CUcontext popped;
    if (pushed) keel__cu.CtxPopCurrent(&popped);
}

keel_status keel__device_attribute(keel_device device, CUdevice_attribute attribute, int *value)
{
    CUdevice handle;
    KEEL_PASS(KEEL__CU(DeviceGet, &handle, device));
    return KEEL__CU(DeviceGetAttribute, value, attribute, handle);
}

keel_status keel__device_architecture(keel_device device, int *architecture)
{
    int major = 0, minor = 0;
    KEEL_PASS(keel__device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    KEEL_PASS(keel__device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    *architecture = 10 * major + minor;
    return KEEL_OK;
}
