/* cuBLAS, cublasXt, cuSOLVER, and the plain way with host matrices: allocate, copy, multiply, copy.
 */
#include "dense.h"

#include <cublasXt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <stdlib.h>

#define VENDOR(call) ((call) == 0 ? KEEL_OK : KEEL_FAIL(KEEL_ERR_BACKEND, "%s failed", #call))

static const double one = 1, zero = 0;

typedef struct state {
    const dense_job *job;
    cudaStream_t stream;
    cublasHandle_t blas;
    cublasXtHandle_t xt;
    cusolverDnHandle_t solver;
    cusolverDnParams_t settings;
    void *buffers[4];
    size_t work_bytes, host_work_bytes;
    void *work, *host_work;
} state;

static size_t bytes_of(int rows, int cols)
{
    return (size_t)rows * (size_t)cols * sizeof(double);
}

static keel_status open_state(const dense_job *job, state *s)
{
    *s = (state){job, keel_stream_native(job->b->stream)};
    KEEL_PASS(VENDOR(cublasCreate(&s->blas)));
    return VENDOR(cublasSetStream(s->blas, s->stream));
}

static void free_buffers(state *s)
{
    for (int i = 0; i < LENGTH(s->buffers); i++) {
        if (s->buffers[i]) cudaFree(s->buffers[i]);
        s->buffers[i] = NULL;
    }
}

static keel_status close_state(state *s, keel_status status)
{
    free_buffers(s);
    cudaFree(s->work);
    free(s->host_work);
    if (s->settings) cusolverDnDestroyParams(s->settings);
    if (s->solver) cusolverDnDestroy(s->solver);
    if (s->xt) cublasXtDestroy(s->xt);
    if (s->blas) cublasDestroy(s->blas);
    return status;
}

static keel_status multiply_at(const state *s, const double *a, const double *b, double *c)
{
    const dense_job *j = s->job;
    if (j->count == 1)
        return VENDOR(cublasDgemm(s->blas, CUBLAS_OP_N, CUBLAS_OP_N, j->m, j->n, j->k, &one, a,
                                  j->m, b, j->k, &zero, c, j->m));
    return VENDOR(cublasDgemmStridedBatched(
        s->blas, CUBLAS_OP_N, CUBLAS_OP_N, j->m, j->n, j->k, &one, a, j->m, (long long)j->m * j->k,
        b, j->k, (long long)j->k * j->n, &zero, c, j->m, (long long)j->m * j->n, j->count));
}

static keel_status multiply(void *context)
{
    const state *s = context;
    return multiply_at(s, s->job->a, s->job->b_values, s->job->c);
}

static keel_status gemm(const dense_job *job, result *r)
{
    state s;
    keel_status status = open_state(job, &s);
    return close_state(&s,
                       status == KEEL_OK ? time_peer(job->b, "cuBLAS", multiply, &s, r) : status);
}

static keel_status copy(const state *s, void *to, const void *from, size_t bytes)
{
    return VENDOR(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, s->stream));
}

static keel_status multiply_plainly(void *context)
{
    state *s = context;
    const dense_job *j = s->job;
    const size_t bytes[] = {bytes_of(j->m, j->k), bytes_of(j->k, j->n), bytes_of(j->m, j->n)};
    for (int i = 0; i < 3; i++) KEEL_PASS(VENDOR(cudaMalloc(&s->buffers[i], bytes[i])));
    KEEL_PASS(copy(s, s->buffers[0], j->a, bytes[0]));
    KEEL_PASS(copy(s, s->buffers[1], j->b_values, bytes[1]));
    KEEL_PASS(multiply_at(s, s->buffers[0], s->buffers[1], s->buffers[2]));
    KEEL_PASS(copy(s, j->c, s->buffers[2], bytes[2]));
    free_buffers(s);
    return KEEL_OK;
}

static keel_status multiply_by_xt(void *context)
{
    const state *s = context;
    const dense_job *j = s->job;
    size_t m = (size_t)j->m, k = (size_t)j->k;
    return VENDOR(cublasXtDgemm(s->xt, CUBLAS_OP_N, CUBLAS_OP_N, m, (size_t)j->n, k, &one, j->a, m,
                                j->b_values, k, &zero, j->c, m));
}

/* cublasXt tries the two largest tiles that the matrix fills; smaller ones are slower. */
static keel_status gemm_host(const dense_job *job, result *r)
{
    keel_status status;
    state s;
    int device = keel_stream_device(job->b->stream), tile = 512;
    KEEL_TRY(open_state(job, &s));
    KEEL_TRY(time_peer(job->b, "plain copies", multiply_plainly, &s, r));
    KEEL_TRY(VENDOR(cublasXtCreate(&s.xt)));
    KEEL_TRY(VENDOR(cublasXtDeviceSelect(s.xt, 1, &device)));
    while (tile < 4096 && tile < job->m && tile < job->n) tile *= 2;
    for (int size = tile / 2; size <= tile; size *= 2) {
        KEEL_TRY(VENDOR(cublasXtSetBlockDim(s.xt, size)));
        KEEL_TRY(time_peer(job->b, "cublasXt", multiply_by_xt, &s, r));
    }
done:
    return close_state(&s, status);
}

static keel_status sandwich_loop(void *context)
{
    const state *s = context;
    const dense_job *j = s->job;
    double *a = s->buffers[0], *b = s->buffers[1], *half = s->buffers[2];
    int n = j->n;
    for (int64_t at = 0; at < (int64_t)j->count * n * n; at += (int64_t)n * n) {
        KEEL_PASS(copy(s, b, j->b_values + at, bytes_of(n, n)));
        KEEL_PASS(VENDOR(cublasDgemm(s->blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, a, n, b, n,
                                     &zero, half, n)));
        KEEL_PASS(VENDOR(cublasDgemm(s->blas, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, half, n, a,
                                     n, &zero, b, n)));
        KEEL_PASS(copy(s, j->c + at, b, bytes_of(n, n)));
    }
    return KEEL_OK;
}

static keel_status sandwich(const dense_job *job, result *r)
{
    keel_status status;
    state s;
    KEEL_TRY(open_state(job, &s));
    for (int i = 0; i < 3; i++)
        KEEL_TRY(VENDOR(cudaMalloc(&s.buffers[i], bytes_of(job->n, job->n))));
    KEEL_TRY(copy(&s, s.buffers[0], job->a, bytes_of(job->n, job->n)));
    KEEL_TRY(time_peer(job->b, "the plain loop", sandwich_loop, &s, r));
done:
    return close_state(&s, status);
}

#define MATRIX(s) CUDA_R_64F, (s)->buffers[0], (s)->job->m
#define WORK(s)                                                                                    \
    CUDA_R_64F, (s)->work, (s)->work_bytes, (s)->host_work, (s)->host_work_bytes, (s)->buffers[3]

/* Like keel, both keep A, and see that the factorisation held before they solve. */
static keel_status start_solve(const state *s)
{
    KEEL_PASS(copy(s, s->buffers[0], s->job->a, bytes_of(s->job->m, s->job->k)));
    return copy(s, s->buffers[1], s->job->b_values, bytes_of(s->job->m, 1));
}

static keel_status check_info(const state *s)
{
    int info = -1;
    KEEL_PASS(copy(s, &info, s->buffers[3], sizeof info));
    return VENDOR(info);
}

static keel_status solve_by_cholesky(void *context)
{
    const state *s = context;
    int n = s->job->m;
    KEEL_PASS(start_solve(s));
    KEEL_PASS(VENDOR(
        cusolverDnXpotrf(s->solver, s->settings, CUBLAS_FILL_MODE_LOWER, n, MATRIX(s), WORK(s))));
    KEEL_PASS(check_info(s));
    KEEL_PASS(VENDOR(cusolverDnXpotrs(s->solver, s->settings, CUBLAS_FILL_MODE_LOWER, n, 1,
                                      MATRIX(s), CUDA_R_64F, s->buffers[1], n, s->buffers[3])));
    return copy(s, s->job->c, s->buffers[1], bytes_of(n, 1));
}

#define Q_OPERANDS(s, m, k)                                                                        \
    (s)->solver, CUBLAS_SIDE_LEFT, CUBLAS_OP_T, m, 1, k, (s)->buffers[0], m, (s)->buffers[2],      \
        (s)->buffers[1], m

static keel_status solve_by_qr(void *context)
{
    const state *s = context;
    int m = s->job->m, k = s->job->k;
    KEEL_PASS(start_solve(s));
    KEEL_PASS(VENDOR(cusolverDnXgeqrf(s->solver, s->settings, m, k, MATRIX(s), CUDA_R_64F,
                                      s->buffers[2], WORK(s))));
    KEEL_PASS(check_info(s));
    KEEL_PASS(VENDOR(
        cusolverDnDormqr(Q_OPERANDS(s, m, k), s->work, (int)(s->work_bytes / 8), s->buffers[3])));
    KEEL_PASS(VENDOR(cublasDtrsv(s->blas, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT,
                                 k, s->buffers[0], m, s->buffers[1], 1)));
    return copy(s, s->job->c, s->buffers[1], bytes_of(k, 1));
}

static keel_status time_solve(const dense_job *job, bool qr, result *r)
{
    keel_status status;
    state s;
    int m = job->m, k = job->k, for_q = 0;
    KEEL_TRY(open_state(job, &s));
    KEEL_TRY(VENDOR(cusolverDnCreate(&s.solver)));
    KEEL_TRY(VENDOR(cusolverDnSetStream(s.solver, s.stream)));
    KEEL_TRY(VENDOR(cusolverDnCreateParams(&s.settings)));
    for (int i = 0; i < LENGTH(s.buffers); i++)
        KEEL_TRY(VENDOR(cudaMalloc(&s.buffers[i], bytes_of(m, i == 0 ? k : 1))));
    if (qr) {
        KEEL_TRY(VENDOR(cusolverDnXgeqrf_bufferSize(s.solver, s.settings, m, k, MATRIX(&s),
                                                    CUDA_R_64F, s.buffers[2], CUDA_R_64F,
                                                    &s.work_bytes, &s.host_work_bytes)));
        KEEL_TRY(VENDOR(cusolverDnDormqr_bufferSize(Q_OPERANDS(&s, m, k), &for_q)));
    } else {
        KEEL_TRY(VENDOR(cusolverDnXpotrf_bufferSize(s.solver, s.settings, CUBLAS_FILL_MODE_LOWER, m,
                                                    MATRIX(&s), CUDA_R_64F, &s.work_bytes,
                                                    &s.host_work_bytes)));
    }
    s.work_bytes += bytes_of(for_q, 1);
    s.host_work = host_array((int64_t)s.host_work_bytes, 1);
    KEEL_TRY(VENDOR(cudaMalloc(&s.work, s.work_bytes + 1)));
    KEEL_TRY(time_peer(job->b, "cuSOLVER", qr ? solve_by_qr : solve_by_cholesky, &s, r));
done:
    return close_state(&s, status);
}

static keel_status cholesky(const dense_job *job, result *r)
{
    return time_solve(job, false, r);
}

static keel_status qr(const dense_job *job, result *r)
{
    return time_solve(job, true, r);
}

const dense_peers cuda_peers = {gemm, cholesky, qr, gemm_host, sandwich};
