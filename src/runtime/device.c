#include "runtime/runtime.h"

#include <stdio.h>
#include <strings.h>

int keel_cuda_count(void)
{
    int count;
    const char *reason;
    keel__cuda_backend(&count, &reason);
    return count;
}

const char *keel_cuda_unavailable(void)
{
    int count;
    const char *reason;
    keel__cuda_backend(&count, &reason);
    return reason;
}

keel_status keel__device_backend(keel_device device, const keel__backend **backend)
{
    *backend = &keel__cpu_backend;
    if (device == KEEL_CPU) return KEEL_OK;
    KEEL__REQUIRE(device >= 0, "%d is not a device: use KEEL_CPU or a GPU's ordinal", device);
    int count;
    const char *reason;
    *backend = keel__cuda_backend(&count, &reason);
    if (!*backend)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "cuda:%d is not available: %s", device, reason);
    if (device >= count)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                         "cuda:%d is out of range: the GPUs are cuda:0 to cuda:%d", device,
                         count - 1);
    return KEEL_OK;
}

keel_status keel__gpu_backend(keel_device device, const char *caller, const keel__backend **backend)
{
    KEEL__REQUIRE(device != KEEL_CPU, "%s: cpu is not a CUDA device", caller);
    keel_status status = keel__device_backend(device, backend);
    return status == KEEL_OK ? KEEL_OK : KEEL_FAIL(status, "%s: %s", caller, keel_last_error());
}

keel_status keel_device_validate(keel_device device)
{
    const keel__backend *backend;
    return keel__device_backend(device, &backend);
}

keel_status keel_device_parse(const char *text, keel_device *device)
{
    KEEL__NOT_NULL(text);
    KEEL__NOT_NULL(device);
    if (strcasecmp(text, "cpu") == 0 || strcasecmp(text, "cuda") == 0) {
        *device = strlen(text) == 3 ? KEEL_CPU : 0;
        return KEEL_OK;
    }
    size_t digits = strncasecmp(text, "cuda:", 5) == 0 ? strspn(text + 5, "0123456789") : 0;
    KEEL__REQUIRE(digits >= 1 && digits <= 9 && !text[5 + digits],
                  "\"%s\" is not a device: write cpu, cuda or cuda:N", text);
    *device = (int)strtol(text + 5, NULL, 10);
    return KEEL_OK;
}

static keel_status ask_properties(keel_device device, const keel__backend *backend,
                                  keel_device_properties *out)
{
    *out = (keel_device_properties){.id = "cpu"};
    if (device != KEEL_CPU) snprintf(out->id, sizeof out->id, "cuda:%d", device);
    return backend->devices->properties(device, out);
}

keel_status keel_device_get_properties(keel_device device, keel_device_properties *out)
{
    /* A GPU's take dozens of calls to find, and never change. */
    static _Atomic(keel_device_properties *) known[KEEL__MAX_GPUS];
    KEEL__NOT_NULL(out);
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    if (device == KEEL_CPU) return ask_properties(device, backend, out);
    if (!known[device]) {
        keel_device_properties *kept = NULL, *none = NULL;
        KEEL_PASS(ask_properties(device, backend, out));
        KEEL_PASS(KEEL__HOST_NEW(kept, 1));
        *kept = *out;
        if (!atomic_compare_exchange_strong(&known[device], &none, kept)) free(kept);
    }
    *out = *known[device];
    return KEEL_OK;
}

keel_status keel_device_ptx_version(keel_device device, int *version)
{
    KEEL__NOT_NULL(version);
    const keel__backend *backend;
    KEEL_PASS(keel__gpu_backend(device, __func__, &backend));
    return backend->functions->ptx_version(device, version);
}

keel_status keel_device_free_bytes(keel_device device, int64_t *bytes)
{
    KEEL__NOT_NULL(bytes);
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    return backend->devices->free_bytes(device, bytes);
}

keel_status keel_device_describe(keel_device device, char *text, size_t size)
{
    KEEL__NOT_NULL(text);
    keel_device_properties p;
    int64_t available;
    KEEL_PASS(keel_device_get_properties(device, &p));
    KEEL_PASS(keel_device_free_bytes(device, &available));

    char rest[640];
    snprintf(rest, sizeof rest, "Threads: %d\n", p.processors);
    if (device != KEEL_CPU)
        snprintf(rest, sizeof rest,
                 "CUDA version: %d.%d\nCompute capability: %d.%d\nWarp size: %d\n"
                 "Max threads per block: %d\nMax block size: %d %d %d\nMax grid size: %d %d %d\n"
                 "SM count: %d\nMemory pools supported: %s\n",
                 p.cuda_version / 1000, p.cuda_version % 1000 / 10, p.sm_version / 100,
                 p.sm_version / 10 % 10, p.sm.warp_threads, p.sm.max_threads_per_block,
                 p.max_block[0], p.max_block[1], p.max_block[2], p.max_grid[0], p.max_grid[1],
                 p.max_grid[2], p.processors, p.pools_supported ? "Yes" : "No");
    int length = snprintf(text, size,
                          "Device: %s\nName: %s\nTotal memory: %" PRId64
                          " MiB\nFree memory: %" PRId64 " MiB\n%s",
                          p.id, p.name, p.memory_bytes >> 20, available >> 20, rest);
    KEEL__REQUIRE((size_t)length < size, "the description needs %d bytes, not %zu", length + 1,
                  size);
    return KEEL_OK;
}

keel_status keel_device_wait(keel_device device)
{
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    return backend->devices->wait(device);
}

keel_status keel_device_wait_all(void)
{
    keel_status status = KEEL_OK;
    for (keel_device device = 0; keel__cuda_running() && device < keel_cuda_count(); device++) {
        keel_status waited = keel_device_wait(device);
        if (waited != KEEL_OK) status = KEEL_FAIL(waited, "cuda:%d: %s", device, keel_last_error());
    }
    return status;
}
