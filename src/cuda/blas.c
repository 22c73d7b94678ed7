/* cuBLAS, opened at its first use. */
#include "cuda/driver.h"
#include "cuda/library.h"

#include <cublas_v2.h>
#include <pthread.h>
#include <stdio.h>

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(Create_v2)                                                                                   \
    X(Destroy_v2)                                                                                  \
    X(SetStream_v2)                                                                                \
    X(Dgemm_v2_64)

typedef struct cublas_table {
#define FIELD(name) __typeof__(cublas##name) *name;
    CUBLAS_FUNCTIONS(FIELD)
    bool loaded;
} cublas_table;

static cublas_table cublas;

static void load(void)
{
    static const keel__symbol symbols[] = {
#define SYMBOL(name) {"cublas" #name, offsetof(cublas_table, name), false},
        CUBLAS_FUNCTIONS(SYMBOL)};
    for (int major = keel__newest_major(keel__cu.version);
         major >= KEEL__OLDEST_CUDA && !cublas.loaded; major--) {
        char soname[32];
        snprintf(soname, sizeof soname, "libcublas.so.%d", major);
        void *library = keel__library_open(soname);
        cublas.loaded =
            library && !keel__library_bind(library, symbols, KEEL__LENGTH(symbols), &cublas);
    }
}

static keel_status check(cublasStatus_t result, const char *call)
{
    if (result == CUBLAS_STATUS_SUCCESS) return KEEL_OK;
    return KEEL_FAIL(result == CUBLAS_STATUS_ALLOC_FAILED ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
                     "cuBLAS failed in %s: %s (%d)", call, keel_blas_status_name((int)result),
                     (int)result);
}

/* Calls cuBLAS in the device's context, and stores a keel_status. */
#define CUBLAS_ON(status, device, function, ...)                                                   \
    do {                                                                                           \
        bool pushed;                                                                               \
        (status) = keel__driver_check(keel__context_enter(device, &pushed), "cuCtxPushCurrent");   \
        if ((status) == KEEL_OK)                                                                   \
            (status) = check(cublas.function(__VA_ARGS__), "cublas" #function);                    \
        keel__context_leave(pushed);                                                               \
    } while (0)

static void destroy(keel_device device, void *handle)
{
    bool pushed;
    if (keel__context_enter(device, &pushed) == CUDA_SUCCESS) cublas.Destroy_v2(handle);
    keel__context_leave(pushed);
}

static keel_status create(const keel__queue *queue, void **out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    int major = keel__newest_major(keel__cu.version);
    if (!cublas.loaded)
        return KEEL_FAIL(
            KEEL_ERR_UNAVAILABLE,
            "libcublas.so.%d was not found; install the CUDA toolkit and set CUDA_HOME, or "
            "pip install nvidia-cublas%s",
            major, major == 12 ? "-cu12" : "");
    keel_status status;
    cublasHandle_t handle = NULL;
    CUBLAS_ON(status, queue->device, Create_v2, &handle);
    KEEL_PASS(status);
    CUBLAS_ON(status, queue->device, SetStream_v2, handle, queue->native);
    if (status == KEEL_OK)
        *out = handle;
    else
        destroy(queue->device, handle);
    return status;
}

static cublasOperation_t operation(keel_view view)
{
    return view.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static keel_status gemm(const keel__queue *queue, void *handle, double alpha, keel_view a,
                        keel_view b, double beta, keel_view c)
{
    keel_status status;
    CUBLAS_ON(status, queue->device, Dgemm_v2_64, handle, operation(a), operation(b), c.rows,
              c.cols, a.cols, &alpha, a.data, a.stride, b.data, b.stride, &beta, c.data, c.stride);
    return status;
}

const keel__dense_table keel__cuda_dense = {create, destroy, gemm};
