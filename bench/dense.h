/* The dense suite's peers. Operands are packed, column-major doubles. */
#ifndef KEEL_BENCH_DENSE_H
#define KEEL_BENCH_DENSE_H

#include "bench.h"

/* `count` products C = A B, or solves of A C = B; the operands of each follow those of the last. */
typedef struct dense_job {
    const bench *b;
    int m, n, k, count;
    double *a, *b_values, *c;
} dense_job;

/* Each offers its time to the result, and leaves its answer in C. */
typedef keel_status dense_peer(const dense_job *job, result *r);

typedef struct dense_peers {
    dense_peer *gemm, *cholesky, *qr; /* on the device's memory */
    /* On the host's; NULL for the CPU. A sandwich is A^T B A, for each B. */
    dense_peer *gemm_host, *sandwich;
} dense_peers;

extern const dense_peers blas_peers, cuda_peers;

#endif
