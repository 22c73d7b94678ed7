#include "core/backend.h"

const char *keel_blas_status_name(int status)
{
    switch (status) {
    case 0: return "CUBLAS_STATUS_SUCCESS";
    case 1: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case 3: return "CUBLAS_STATUS_ALLOC_FAILED";
    case 7: return "CUBLAS_STATUS_INVALID_VALUE";
    case 8: return "CUBLAS_STATUS_ARCH_MISMATCH";
    case 11: return "CUBLAS_STATUS_MAPPING_ERROR";
    case 13: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case 14: return "CUBLAS_STATUS_INTERNAL_ERROR";
    case 15: return "CUBLAS_STATUS_NOT_SUPPORTED";
    case 16: return "CUBLAS_STATUS_LICENSE_ERROR";
    default: return "an unknown cuBLAS status";
    }
}

keel_status keel_check_status(keel_status status, const char *file, int line)
{
    return status == KEEL_OK ? KEEL_OK
                             : KEEL_FAIL(status, "%s:%d: %s", file, line, keel_last_error());
}

keel_status keel_check_vendor(keel_vendor vendor, int code, const char *name, const char *text,
                              const char *what, const char *file, int line)
{
    if (code == 0) return KEEL_OK;
    if (vendor == KEEL_VENDOR_BLAS) name = keel_blas_status_name(code);
    if (vendor == KEEL_VENDOR_DRIVER) keel__cuda_error_text(code, &name, &text);
    const char *who = vendor == KEEL_VENDOR_BLAS     ? "cuBLAS"
                      : vendor == KEEL_VENDOR_DRIVER ? "the CUDA driver"
                                                     : "the CUDA runtime";
    bool out_of_memory = code == (vendor == KEEL_VENDOR_BLAS ? 3 : 2);
    return KEEL_FAIL(out_of_memory ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
                     "%s:%d: %s failed in %s: %s (%d)%s%s", file, line, who, what,
                     name ? name : "error", code, text ? ", " : "", text ? text : "");
}
