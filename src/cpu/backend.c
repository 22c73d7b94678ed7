#include "cpu/cpu.h"

#include <omp.h>
#include <stdio.h>

static keel_status properties(keel_device, keel_device_properties *out)
{
    snprintf(out->name, sizeof out->name, "host processor");
    out->memory_bytes = keel__host_bytes();
    out->processors = (int)keel__min(omp_get_max_threads(), KEEL__MAX_THREADS);
    return KEEL_OK;
}

static keel_status free_bytes(keel_device, int64_t *bytes)
{
    *bytes = keel__host_free_bytes();
    return KEEL_OK;
}

static keel_status wait_for_device(keel_device)
{
    return KEEL_OK;
}

static const keel__device_table devices = {properties, free_bytes, wait_for_device};

const keel__backend keel__cpu_backend = {&devices, &keel__cpu_queues, &keel__cpu_launches, NULL,
                                         &keel__cpu_memory};
