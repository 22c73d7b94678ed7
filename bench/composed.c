/* CG, CGNR and LSMR composed from cuSPARSE and cuBLAS. All scalars stay on the device, and the host
 * never waits, which is faster than Ceres or CuPy have it. There is no stopping test. */
#include "matrices.h"

#include <cublas_v2.h>

#define CUBLAS(name, ...)                                                                          \
    (cublasD##name(c->blas, __VA_ARGS__) == CUBLAS_STATUS_SUCCESS                                  \
         ? KEEL_OK                                                                                 \
         : KEEL_FAIL(KEEL_ERR_BACKEND, "cublasD" #name " failed"))

enum { X, R, Z, P, AP, B, OVER_ROWS, U, VECTORS };
enum { ONE, RZ, NEXT_RZ, PAP, ALPHA, MINUS_ALPHA, BETA, SCALARS };

KEEL_RANGE_KERNEL(cg_scalars, (double *s; bool step;), (void)i; double *s = args->s;
                  if (args->step) s[4] = s[1] / s[3], s[5] = -s[4];
                  else s[6] = s[1] == 0 ? 0 : s[2] / s[1], s[1] = s[2];)

/* Stands for LSMR's rotations, whose cost is that of their launch. It keeps the vectors bounded. */
KEEL_RANGE_KERNEL(lsmr_scalars, (double *s;), (void)i; double *s = args->s;
                  s[4] = 1 / s[3], s[5] = -s[3], s[6] = 0.5;)

typedef struct composed {
    const bench *b;
    keel_method method;
    int rows, cols, iterations;
    cublasHandle_t blas;
    cusparse_steps *matrix, *transpose; /* P to AP, or for LSMR P to OVER_ROWS and U to AP */
    double *v[VECTORS], *s;
} composed;

static keel_status cg_iteration(const composed *c, int number)
{
    double *const *v = c->v, *s = c->s;
    int n = c->cols;
    KEEL_PASS(CUBLAS(dot, n, v[R], 1, v[R], 1, s + NEXT_RZ));
    KEEL_PASS(keel_for_each(c->b->stream, &cg_scalars, 1, &(cg_scalars_args){s, false}));
    KEEL_PASS(
        CUBLAS(geam, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, s + BETA, v[P], n, s + ONE, v[R], n, v[P], n));
    KEEL_PASS(cusparse_run(c->matrix));
    KEEL_PASS(CUBLAS(dot, n, v[P], 1, v[AP], 1, s + PAP));
    KEEL_PASS(keel_for_each(c->b->stream, &cg_scalars, 1, &(cg_scalars_args){s, true}));
    KEEL_PASS(CUBLAS(axpy, n, s + ALPHA, v[P], 1, v[X], 1));
    /* CGNR finds its residual afresh every 10 iterations, which costs one more product. */
    if (c->method == KEEL_METHOD_CGNR && number % 10 == 0) KEEL_PASS(cusparse_run(c->matrix));
    return CUBLAS(axpy, n, s + MINUS_ALPHA, v[AP], 1, v[R], 1);
}

static keel_status bidiagonalise(const composed *c, cusparse_steps *half, int n,
                                 const double *image, double *vector)
{
    double *s = c->s;
    KEEL_PASS(cusparse_run(half));
    KEEL_PASS(CUBLAS(geam, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, s + MINUS_ALPHA, vector, n, s + ONE,
                     image, n, vector, n));
    KEEL_PASS(CUBLAS(nrm2, n, vector, 1, s + PAP));
    KEEL_PASS(keel_for_each(c->b->stream, &lsmr_scalars, 1, &(lsmr_scalars_args){s}));
    return CUBLAS(scal, n, s + ALPHA, vector, 1);
}

static keel_status lsmr_iteration(const composed *c)
{
    double *const *v = c->v, *s = c->s;
    int n = c->cols;
    KEEL_PASS(bidiagonalise(c, c->matrix, c->rows, v[OVER_ROWS], v[U]));
    KEEL_PASS(bidiagonalise(c, c->transpose, n, v[AP], v[P]));
    KEEL_PASS(
        CUBLAS(geam, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, s + BETA, v[Z], n, s + ONE, v[R], n, v[Z], n));
    KEEL_PASS(CUBLAS(axpy, n, s + BETA, v[Z], 1, v[X], 1));
    KEEL_PASS(
        CUBLAS(geam, CUBLAS_OP_N, CUBLAS_OP_N, n, 1, s + BETA, v[R], n, s + ONE, v[P], n, v[R], n));
    return CUBLAS(nrm2, n, v[X], 1, s + NEXT_RZ);
}

static keel_status iterate(void *context)
{
    const composed *c = context;
    KEEL_PASS(keel_upload(c->b->stream, c->s, (double[SCALARS]){1}, SCALARS * sizeof(double)));
    KEEL_PASS(CUBLAS(copy, c->cols, c->v[B], 1, c->v[R], 1));
    KEEL_PASS(CUBLAS(copy, c->cols, c->v[B], 1, c->v[P], 1));
    for (int i = 1; i <= c->iterations; i++)
        KEEL_PASS(c->method == KEEL_METHOD_LSMR ? lsmr_iteration(c) : cg_iteration(c, i));
    return KEEL_OK;
}

keel_status composed_solve(const bench *b, factors *f, keel_method method, int iterations,
                           result *r)
{
    const block_matrix *m = f->m;
    keel_status status;
    keel_vector *vectors[VECTORS + 1] = {};
    composed made = {b, method, (int)m->rows, (int)m->cols, iterations}, *c = &made;
    for (int i = 0; i <= VECTORS; i++) {
        KEEL_TRY(keel_vector_create(b->stream, KEEL_F64,
                                    i == VECTORS     ? SCALARS
                                    : i >= OVER_ROWS ? m->rows
                                                     : m->cols,
                                    i == B ? m->d : NULL, &vectors[i]));
        *(i == VECTORS ? &c->s : &c->v[i]) = keel_vector_data(vectors[i]);
    }
    chain forward = chain_for(f, method == KEEL_METHOD_CGNR ? ATAX : AX), back = chain_for(f, ATY);
    KEEL_TRY(cusparse_open(b, &forward, vectors[P],
                           vectors[method == KEEL_METHOD_LSMR ? OVER_ROWS : AP], &c->matrix));
    if (method == KEEL_METHOD_LSMR)
        KEEL_TRY(cusparse_open(b, &back, vectors[U], vectors[AP], &c->transpose));
    if (cublasCreate(&c->blas) || cublasSetStream(c->blas, keel_stream_native(b->stream)) ||
        cublasSetPointerMode(c->blas, CUBLAS_POINTER_MODE_DEVICE))
        KEEL_TRY(KEEL_FAIL(KEEL_ERR_BACKEND, "cuBLAS could not be set up"));
    KEEL_TRY(time_peer(b, "cuSPARSE and cuBLAS", iterate, c, r));
done:
    if (c->blas) cublasDestroy(c->blas);
    cusparse_close(c->matrix);
    cusparse_close(c->transpose);
    for (int i = 0; i <= VECTORS; i++) keel_vector_destroy(vectors[i]);
    return status;
}
