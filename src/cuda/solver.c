#include "cuda/blas.h"

#include <cusolverDn.h>

#define WITH_SIZE(X, name) X(name) X(name##_bufferSize)
#define CUSOLVER_FUNCTIONS(X)                                                                      \
    X(Create)                                                                                      \
    X(Destroy)                                                                                     \
    X(SetStream)                                                                                   \
    X(CreateParams)                                                                                \
    X(DestroyParams)                                                                               \
    X(Xgetrs)                                                                                      \
    WITH_SIZE(X, Xpotrf)                                                                           \
    WITH_SIZE(X, Xgetrf)                                                                           \
    WITH_SIZE(X, Xgeqrf)                                                                           \
    WITH_SIZE(X, Xgesvd)                                                                           \
    WITH_SIZE(X, Sormqr)                                                                           \
    WITH_SIZE(X, Dormqr)

#define FIELD(name) typeof(cusolverDn##name) *name;
#define SYMBOL(name) {"cusolverDn" #name, offsetof(struct cusolver_table, name), false},
static struct cusolver_table {
    CUSOLVER_FUNCTIONS(FIELD)
} cusolver;
static const keel__symbol symbols[] = {CUSOLVER_FUNCTIONS(SYMBOL)};
static keel__vendor_library library = {"cusolver", -1, symbols, KEEL__LENGTH(symbols), &cusolver};

static keel_status check(cusolverStatus_t result, const char *call)
{
    static const char *const names[] = {
        "SUCCESS",          "NOT_INITIALIZED", "ALLOC_FAILED",
        "INVALID_VALUE",    "ARCH_MISMATCH",   "MAPPING_ERROR",
        "EXECUTION_FAILED", "INTERNAL_ERROR",  "MATRIX_TYPE_NOT_SUPPORTED",
        "NOT_SUPPORTED"};
    if (result == CUSOLVER_STATUS_SUCCESS) return KEEL_OK;
    return KEEL_FAIL(result == CUSOLVER_STATUS_ALLOC_FAILED ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
                     "cuSOLVER failed in %s: CUSOLVER_STATUS_%s (%d)", call,
                     (unsigned)result < KEEL__LENGTH(names) ? names[result] : "UNKNOWN",
                     (int)result);
}

#define CUSOLVER(name, ...) check(cusolver.name(__VA_ARGS__), "cusolverDn" #name)

void keel__cusolver_close(const keel__handles *handles)
{
    if (handles->solver_settings) cusolver.DestroyParams(handles->solver_settings);
    if (handles->solver) cusolver.Destroy(handles->solver);
}

static keel_status create_handle(const keel__queue *queue, keel__handles *handles)
{
    if (handles->solver) return KEEL_OK;
    keel_status status;
    cusolverDnHandle_t handle = NULL;
    cusolverDnParams_t settings = NULL;
    KEEL_TRY(keel__vendor_load(&library));
    KEEL_TRY(CUSOLVER(Create, &handle));
    KEEL_TRY(CUSOLVER(SetStream, handle, queue->native));
    KEEL_TRY(CUSOLVER(CreateParams, &settings));
    handles->solver = handle;
    handles->solver_settings = settings;
    return KEEL_OK;
done:
    keel__cusolver_close(&(keel__handles){.solver = handle});
    return status;
}

static cublasOperation_t turned(keel_view v)
{
    return v.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

/* It has only the older interface, whose workspace is counted in elements. */
static keel_status multiply_by_q(cusolverDnHandle_t handle, const keel__call *call,
                                 keel__call *sizes)
{
    keel_view a = call->a, c = call->c;
    bool f32 = c.precision == KEEL_F32;
    int elements = (int)(call->work_bytes / keel__real_size(f32));
#define OPERANDS                                                                                   \
    handle, CUBLAS_SIDE_LEFT, turned(a), (int)c.rows, (int)c.cols, (int)keel__stored_cols(a),      \
        a.data, (int)a.stride, call->pivots, c.data, (int)c.stride
    if (!sizes)
        return f32 ? CUSOLVER(Sormqr, OPERANDS, call->work, elements, call->info)
                   : CUSOLVER(Dormqr, OPERANDS, call->work, elements, call->info);
    KEEL_PASS(f32 ? CUSOLVER(Sormqr_bufferSize, OPERANDS, &elements)
                  : CUSOLVER(Dormqr_bufferSize, OPERANDS, &elements));
    sizes->work_bytes = elements * keel__real_size(f32);
    return KEEL_OK;
}

keel_status keel__cusolver_call(const keel__queue *queue, keel__handles *handles,
                                const keel__call *call, keel__call *sizes)
{
    KEEL_PASS(create_handle(queue, handles));
    keel_view a = call->a, c = call->c;
    cudaDataType type = c.precision == KEEL_F32 ? CUDA_R_32F : CUDA_R_64F;
#define HANDLES handles->solver, handles->solver_settings
#define MATRIX type, c.data, c.stride
#define SVD_OPERANDS                                                                               \
    'S', 'S', c.rows, c.cols, MATRIX, type, call->pivots, type, a.data, a.stride, type,            \
        call->b.data, call->b.stride
#define SIZES type, (size_t *)&sizes->work_bytes, (size_t *)&sizes->host_work_bytes
#define WORK                                                                                       \
    type, call->work, (size_t)call->work_bytes, call->host_work, (size_t)call->host_work_bytes,    \
        call->info
    switch (call->routine) {
    case KEEL__POTRF:
        return sizes ? CUSOLVER(Xpotrf_bufferSize, HANDLES, CUBLAS_FILL_MODE_LOWER, c.rows, MATRIX,
                                SIZES)
                     : CUSOLVER(Xpotrf, HANDLES, CUBLAS_FILL_MODE_LOWER, c.rows, MATRIX, WORK);
    case KEEL__GETRF:
        return sizes ? CUSOLVER(Xgetrf_bufferSize, HANDLES, c.rows, c.cols, MATRIX, SIZES)
                     : CUSOLVER(Xgetrf, HANDLES, c.rows, c.cols, MATRIX, call->pivots, WORK);
    case KEEL__GETRS:
        return sizes ? KEEL_OK
                     : CUSOLVER(Xgetrs, HANDLES, turned(a), c.rows, c.cols, type, a.data, a.stride,
                                call->pivots, MATRIX, call->info);
    case KEEL__GEQRF:
        return sizes ? CUSOLVER(Xgeqrf_bufferSize, HANDLES, c.rows, c.cols, MATRIX, type,
                                call->pivots, SIZES)
                     : CUSOLVER(Xgeqrf, HANDLES, c.rows, c.cols, MATRIX, type, call->pivots, WORK);
    case KEEL__GESVD:
        return sizes ? CUSOLVER(Xgesvd_bufferSize, HANDLES, SVD_OPERANDS, SIZES)
                     : CUSOLVER(Xgesvd, HANDLES, SVD_OPERANDS, WORK);
    default: return multiply_by_q(handles->solver, call, sizes);
    }
}
