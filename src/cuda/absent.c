/* The CUDA back end of a build without CUDA. */
#include "core/backend.h"

const keel__backend *keel__cuda_backend(int *count, const char **reason)
{
    *count = 0;
    *reason = "keel was built without CUDA";
    return NULL;
}
