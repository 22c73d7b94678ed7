#include "cuda/blas.h"

#include "cuda/driver.h"

#include <cublas_v2.h>
#include <pthread.h>
#include <stdio.h>

keel_status keel__vendor_load(keel__vendor_library *library)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int newest = keel__newest_major(keel__cu.version);
    pthread_mutex_lock(&lock);
    for (int major = newest; major >= KEEL__OLDEST_CUDA && !library->loaded; major--) {
        char soname[32];
        snprintf(soname, sizeof soname, "lib%s.so.%d", library->name,
                 major + library->major_offset);
        void *opened = keel__library_open(soname);
        library->loaded = opened && !keel__library_bind(opened, library->symbols,
                                                        library->symbol_count, library->table);
    }
    bool loaded = library->loaded;
    pthread_mutex_unlock(&lock);
    if (loaded) return KEEL_OK;
    return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                     "lib%s.so.%d was not found; install the CUDA toolkit and set CUDA_HOME, or "
                     "pip install nvidia-%s%s",
                     library->name, newest + library->major_offset, library->name,
                     newest == 12 ? "-cu12" : "");
}

#define BOTH(X, name) X(S##name) X(D##name)
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(Create_v2)                                                                                   \
    X(Destroy_v2)                                                                                  \
    X(SetStream_v2)                                                                                \
    BOTH(X, gemm_v2_64)                                                                            \
    BOTH(X, gemmStridedBatched_64)                                                                 \
    BOTH(X, gemv_v2_64)                                                                            \
    BOTH(X, syrk_v2_64)                                                                            \
    BOTH(X, trsv_v2_64)                                                                            \
    BOTH(X, trsm_v2_64)

#define FIELD(name) typeof(cublas##name) *name;
#define SYMBOL(name) {"cublas" #name, offsetof(struct cublas_table, name), false},
static struct cublas_table {
    CUBLAS_FUNCTIONS(FIELD)
} cublas;
static const keel__symbol symbols[] = {CUBLAS_FUNCTIONS(SYMBOL)};
static keel__vendor_library library = {"cublas", 0, symbols, KEEL__LENGTH(symbols), &cublas};

static keel_status check(cublasStatus_t result, const char *call)
{
    if (result == CUBLAS_STATUS_SUCCESS) return KEEL_OK;
    return KEEL_FAIL(result == CUBLAS_STATUS_ALLOC_FAILED ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
                     "cuBLAS failed in %s: %s (%d)", call, keel_blas_status_name((int)result),
                     (int)result);
}

static keel_status create_handle(const keel__queue *queue, keel__handles *handles)
{
    if (handles->blas) return KEEL_OK;
    cublasHandle_t handle = NULL;
    KEEL_PASS(keel__vendor_load(&library));
    KEEL_PASS(check(cublas.Create_v2(&handle), "cublasCreate"));
    keel_status status = check(cublas.SetStream_v2(handle, queue->native), "cublasSetStream");
    if (status == KEEL_OK)
        handles->blas = handle;
    else
        cublas.Destroy_v2(handle);
    return status;
}

static cublasOperation_t turned(keel_view v)
{
    return v.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

#define CALL(name, ...)                                                                            \
    (c.precision == KEEL_F32 ? check(cublas.S##name(handles->blas, __VA_ARGS__), "cublasS" #name)  \
                             : check(cublas.D##name(handles->blas, __VA_ARGS__), "cublasD" #name))

static keel_status call_blas(const keel__queue *queue, keel__handles *handles,
                             const keel__call *call)
{
    KEEL_PASS(create_handle(queue, handles));
    keel_view a = call->a, b = call->b, c = call->c;
    keel__scalar factors[] = {keel__scalar_for(c, call->alpha), keel__scalar_for(c, call->beta)};
    const void *alpha = &factors[0], *beta = &factors[1];
    cublasFillMode_t triangle = call->upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    switch (call->routine) {
    case KEEL__GEMM:
        if (call->batch.count > 1)
            return CALL(gemmStridedBatched_64, turned(a), turned(b), c.rows, c.cols, a.cols, alpha,
                        a.data, a.stride, call->batch.a_step, b.data, b.stride, call->batch.b_step,
                        beta, c.data, c.stride, call->batch.c_step, call->batch.count);
        return CALL(gemm_v2_64, turned(a), turned(b), c.rows, c.cols, a.cols, alpha, a.data,
                    a.stride, b.data, b.stride, beta, c.data, c.stride);
    case KEEL__GEMV:
        return CALL(gemv_v2_64, turned(a), keel__stored_rows(a), keel__stored_cols(a), alpha,
                    a.data, a.stride, b.data, keel__row_step(b), beta, c.data, keel__row_step(c));
    case KEEL__SYRK:
        return CALL(syrk_v2_64, triangle, turned(a), c.rows, a.cols, alpha, a.data, a.stride, beta,
                    c.data, c.stride);
    default:
        if (c.cols == 1)
            return CALL(trsv_v2_64, triangle, turned(a), CUBLAS_DIAG_NON_UNIT, c.rows, a.data,
                        a.stride, c.data, 1);
        return CALL(trsm_v2_64, CUBLAS_SIDE_LEFT, triangle, turned(a), CUBLAS_DIAG_NON_UNIT, c.rows,
                    c.cols, alpha, a.data, a.stride, c.data, c.stride);
    }
}

/* Without a call it only makes cuBLAS' handle. */
static keel_status in_context(const keel__queue *queue, keel__handles *handles,
                              const keel__call *call, keel__call *sizes)
{
    bool pushed;
    KEEL_PASS(keel__driver_check(keel__context_enter(queue->device, &pushed), "cuCtxPushCurrent"));
    keel_status status = !call ? create_handle(queue, handles)
                         : call->routine < KEEL__POTRF
                             ? call_blas(queue, handles, call)
                             : keel__cusolver_call(queue, handles, call, sizes);
    keel__context_leave(pushed);
    return status;
}

static keel_status open_blas(const keel__queue *queue, keel__handles *handles)
{
    return in_context(queue, handles, NULL, NULL);
}

static keel_status measure(const keel__queue *queue, keel__handles *handles, keel__call *call)
{
    return in_context(queue, handles, call, call);
}

static keel_status run(const keel__queue *queue, keel__handles *handles, const keel__call *call)
{
    return in_context(queue, handles, call, NULL);
}

static void close_handles(keel_device device, const keel__handles *handles)
{
    bool pushed;
    if (keel__context_enter(device, &pushed) == CUDA_SUCCESS) {
        if (handles->blas) cublas.Destroy_v2(handles->blas);
        keel__cusolver_close(handles);
    }
    keel__context_leave(pushed);
}

const keel__dense_table keel__cuda_dense = {open_blas, close_handles, measure, run};
