/* The CUDA back end of a build without CUDA. */
#include "core/dense_table.h"

static const char absent[] = "keel was built without CUDA";

const keel__dense_table keel__cuda_dense = {};

const keel__backend *keel__cuda_backend(int *count, const char **reason)
{
    *count = 0;
    *reason = absent;
    return NULL;
}

bool keel__cuda_running(void)
{
    return false;
}

void *keel__cuda_current(keel_device *device)
{
    *device = KEEL_CPU;
    return NULL;
}

void keel__cuda_restore(void *) {}

void keel__cuda_error_text(int, const char **, const char **) {}

keel_status keel__cuda_precompile(const keel__launch *, int sm_version)
{
    return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "keel_cache_warm cannot compile for sm_%d: %s",
                     sm_version / 10, absent);
}

bool keel_cuda_broken(void)
{
    return false;
}
