/* The Fortran interface is the one that every BLAS has. */
#include "cpu/cpu.h"

void dgemm_(const char *transpose_a, const char *transpose_b, const int *m, const int *n,
            const int *k, const double *alpha, const double *a, const int *lda, const double *b,
            const int *ldb, const double *beta, double *c, const int *ldc, size_t, size_t);

typedef struct product {
    double alpha, beta;
    keel_view a, b, c;
} product;

static void multiply(const keel__queue *queue, const void *arguments)
{
    (void)queue;
    const product *p = arguments;
    int m = (int)p->c.rows, n = (int)p->c.cols, k = (int)p->a.cols;
    int lda = (int)p->a.stride, ldb = (int)p->b.stride, ldc = (int)p->c.stride;
    dgemm_(p->a.transposed ? "T" : "N", p->b.transposed ? "T" : "N", &m, &n, &k, &p->alpha,
           p->a.data, &lda, p->b.data, &ldb, &p->beta, p->c.data, &ldc, 1, 1);
}

static keel_status gemm(const keel__queue *queue, void *handle, double alpha, keel_view a,
                        keel_view b, double beta, keel_view c)
{
    (void)handle;
    return keel__cpu_submit(queue, multiply, &(product){alpha, beta, a, b, c}, sizeof(product));
}

const keel__dense_table keel__cpu_dense = {.gemm = gemm};
