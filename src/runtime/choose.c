/* Choosing a device. */
#include "runtime/runtime.h"

#include <stdio.h>

static keel_status in_step(keel_status status, const char *step, keel_device device)
{
    return status == KEEL_OK ? KEEL_OK
                             : KEEL_FAIL(status, "%s cuda:%d: %s", step, device, keel_last_error());
}

/* Finds the first GPU that suits, and leaves its context open. */
static keel_status find_gpu(int least_sm_version, int64_t least_free_bytes, keel_device *found)
{
    int count;
    const char *reason;
    const keel__backend *backend = keel__cuda_backend(&count, &reason);
    if (!backend)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "there is no GPU to choose from: %s", reason);

    char verdicts[2048] = "";
    keel__kept_error error;
    keel__error_keep(&error);
    for (keel_device device = 0; device < count; device++) {
        keel_device_properties p;
        KEEL_PASS(in_step(keel_device_get_properties(device, &p), "cannot read the properties of",
                          device));
        int64_t available = p.memory_bytes;
        size_t used = strlen(verdicts), room = sizeof verdicts - used;
        if (p.sm_version < least_sm_version)
            snprintf(verdicts + used, room, "; %s has %d.%d", p.id, p.sm_version / 100,
                     p.sm_version / 10 % 10);
        else if (available >= least_free_bytes &&
                 backend->devices->open_if_free(device, least_free_bytes, &available) != KEEL_OK)
            snprintf(verdicts + used, room, "; %s refused a context (%s)", p.id, keel_last_error());
        else if (available < least_free_bytes)
            snprintf(verdicts + used, room, "; %s has only %" PRId64 " MiB", p.id, available >> 20);
        else
            *found = device;
        if (*found != device) continue;
        keel__error_restore(&error);
        return KEEL_OK;
    }
    return KEEL_FAIL(
        KEEL_ERR_UNAVAILABLE, "no GPU has compute capability %d.%d and %" PRId64 " MiB free%s",
        least_sm_version / 100, least_sm_version / 10 % 10, least_free_bytes >> 20, verdicts);
}

keel_status keel_device_choose(int least_sm_version, int64_t least_free_bytes, keel_device *device)
{
    KEEL__REQUIRE(least_sm_version == 0 || least_sm_version >= 100,
                  "least_sm_version is %d; write compute capability 9.0 as 900", least_sm_version);
    keel_device found = KEEL_CPU;
    KEEL_PASS(find_gpu(least_sm_version, least_free_bytes, &found));
    KEEL_PASS(keel_device_set(found));
    if (device) *device = found;
    return KEEL_OK;
}

bool keel_job_repays_gpu(double bytes_moved)
{
    const double gpu_start_seconds = 0.4, launch_seconds = 0.02; /* all of a job's, and the waits */
    const double bytes_per_thread_second = 4e9, most_per_second = 4e10;
    keel_device_properties cpu;
    if (keel_device_get_properties(KEEL_CPU, &cpu) != KEEL_OK) return false;
    double seconds = bytes_moved / fmin(cpu.processors * bytes_per_thread_second, most_per_second);
    return seconds > gpu_start_seconds ||
           (seconds > launch_seconds &&
            (keel__cuda_running() || keel_device_current() != KEEL_CPU));
}

keel_device keel_device_for_job(double bytes_moved)
{
    if (!keel_job_repays_gpu(bytes_moved)) return KEEL_CPU;

    /* A GPU is no use without a compiler for it. */
    int version;
    keel__kept_error error;
    keel__error_keep(&error);
    keel_device gpu = keel_device_current();
    bool works = (gpu != KEEL_CPU || find_gpu(0, 0, &gpu) == KEEL_OK) &&
                 keel_device_ptx_version(gpu, &version) == KEEL_OK;
    keel__error_restore(&error);
    return works ? gpu : KEEL_CPU;
}
