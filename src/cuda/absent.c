/* The CUDA back end of a build without CUDA. */
#include "core/dense_table.h"

static const char absent[] = "keel was built without CUDA";

const keel__dense_table keel__cuda_dense = {0};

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

void keel__cuda_restore(void *context)
{
    (void)context;
}

void keel__cuda_error_text(int result, const char **name, const char **text)
{
    (void)result, (void)name, (void)text;
}

keel_status keel__cuda_precompile(const keel__launch *launch, int sm_version)
{
    (void)launch;
    return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "keel_cache_warm cannot compile for sm_%d: %s",
                     sm_version / 10, absent);
}

bool keel_cuda_broken(void)
{
    return false;
}
