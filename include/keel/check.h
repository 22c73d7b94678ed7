/* Turn the results of the caller's own CUDA calls into a keel_status, with a message that gives the
 * file, the line, the call and the vendor's name for the error. Each macro evaluates its argument
 * once, with or without CUDA. */
#ifndef KEEL_CHECK_H
#define KEEL_CHECK_H

#include <keel/status.h>

KEEL_BEGIN_DECLS

/** For a keel call: puts the place before its message. */
#define KEEL_CHECK(...) keel_check_status((__VA_ARGS__), __FILE__, __LINE__)

/** For a cudaError_t, a CUresult and a cublasStatus_t. */
#define KEEL_CHECK_CUDA(...) KEEL__CHECK_RUNTIME((__VA_ARGS__), #__VA_ARGS__)
#define KEEL_CHECK_DRIVER(...)                                                                     \
    KEEL__CHECK(KEEL_VENDOR_DRIVER, (__VA_ARGS__), NULL, NULL, #__VA_ARGS__)
#define KEEL_CHECK_BLAS(...) KEEL__CHECK(KEEL_VENDOR_BLAS, (__VA_ARGS__), NULL, NULL, #__VA_ARGS__)

/** After a <<<>>> launch: reports and clears the runtime's last error, with the caller's words. */
#define KEEL_CHECK_LAST(what) KEEL__CHECK_RUNTIME(KEEL__WITH_RUNTIME(cudaGetLastError(), 0), what)

/** "CUBLAS_STATUS_ALLOC_FAILED" and so on, or "an unknown cuBLAS status". */
KEEL_API const char *keel_blas_status_name(int status);

/* What the macros are made of. */

typedef enum keel_vendor { KEEL_VENDOR_RUNTIME, KEEL_VENDOR_DRIVER, KEEL_VENDOR_BLAS } keel_vendor;

KEEL_API keel_status keel_check_status(keel_status status, const char *file, int line);
KEEL_API keel_status keel_check_vendor(keel_vendor vendor, int code, const char *name,
                                       const char *text, const char *what, const char *file,
                                       int line);

#define KEEL__CHECK(vendor, code, name, text, what)                                                \
    keel_check_vendor(vendor, (int)(code), name, text, what, __FILE__, __LINE__)

#define KEEL__CHECK_RUNTIME(call, what)                                                            \
    __extension__({                                                                                \
        int keel_code_ = (int)(call);                                                              \
        keel_code_ == 0                                                                            \
            ? KEEL_OK                                                                              \
            : KEEL__CHECK(KEEL_VENDOR_RUNTIME, keel_code_,                                         \
                          KEEL__WITH_RUNTIME(cudaGetErrorName((cudaError_t)keel_code_), NULL),     \
                          KEEL__WITH_RUNTIME(cudaGetErrorString((cudaError_t)keel_code_), NULL),   \
                          what);                                                                   \
    })

/* Chooses where it is used, not here, so that the order of the includes does not matter. */
#define KEEL__WITH_RUNTIME(yes, no) KEEL__BY_VERSION(CUDART_VERSION, yes, no)
#define KEEL__BY_VERSION(version, yes, no) KEEL__PROBE(version, yes, no)
#define KEEL__PROBE(version, yes, no) KEEL__EXPAND_SECOND(KEEL__WITHOUT_##version no, yes, )
#define KEEL__WITHOUT_CUDART_VERSION ,
#define KEEL__EXPAND_SECOND(...) KEEL__SECOND(__VA_ARGS__)
#define KEEL__SECOND(first, second, ...) second

KEEL_END_DECLS
#endif
