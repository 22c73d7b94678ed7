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

keel_device keel_device_for_job(double bytes_moved)
{
    const double gpu_start_seconds = 0.4, bytes_per_thread_second = 4e9, most_per_second = 4e10;
    keel_device_properties cpu;
    if (keel_device_get_properties(KEEL_CPU, &cpu) != KEEL_OK) return KEEL_CPU;
    double seconds = bytes_moved / fmin(cpu.processors * bytes_per_thread_second, most_per_second);
    return seconds > gpu_start_seconds && keel_cuda_count() > 0 ? 0 : KEEL_CPU;
}

keel_status keel_device_get_properties(keel_device device, keel_device_properties *out)
{
    KEEL__NOT_NULL(out);
    const keel__backend *backend;
    KEEL_PASS(keel__device_backend(device, &backend));
    *out = (keel_device_properties){.id = "cpu"};
    if (device != KEEL_CPU) snprintf(out->id, sizeof out->id, "cuda:%d", device);
    return backend->properties(device, out);
}
