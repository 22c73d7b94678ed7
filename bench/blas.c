/* The BLAS and LAPACK that keel itself stands on. */
#include "dense.h"

#include <stdlib.h>
#include <string.h>

typedef const int *integer;
void dgemm_(const char *, const char *, integer, integer, integer, const double *, const double *,
            integer, const double *, integer, const double *, double *, integer, size_t, size_t);
void dposv_(const char *, integer, integer, double *, integer, double *, integer, int *, size_t);
void dgels_(const char *, integer, integer, integer, double *, integer, double *, integer, double *,
            integer, int *, size_t);

static keel_status multiply(void *context)
{
    const dense_job *j = context;
    dgemm_("N", "N", &j->m, &j->n, &j->k, &(double){1}, j->a, &j->m, j->b_values, &j->k,
           &(double){}, j->c, &j->m, 1, 1);
    return KEEL_OK;
}

static keel_status gemm(const dense_job *job, result *r)
{
    return time_peer(job->b, "BLAS", multiply, (void *)job, r);
}

typedef struct solving {
    const dense_job *job;
    bool qr;
    double *a, *b, *work;
    int work_size;
} solving;

static keel_status solve(void *context)
{
    const solving *s = context;
    const dense_job *j = s->job;
    int info;
    memcpy(s->a, j->a, (size_t)j->m * (size_t)j->k * sizeof *s->a);
    memcpy(s->b, j->b_values, (size_t)j->m * sizeof *s->b);
    if (s->qr)
        dgels_("N", &j->m, &j->k, &j->n, s->a, &j->m, s->b, &j->m, s->work, &s->work_size, &info,
               1);
    else
        dposv_("L", &j->m, &j->n, s->a, &j->m, s->b, &j->m, &info, 1);
    memcpy(j->c, s->b, (size_t)j->k * sizeof *s->b);
    return info == 0 ? KEEL_OK : KEEL_FAIL(KEEL_ERR_NUMERIC, "LAPACK's info is %d", info);
}

static keel_status time_solve(const dense_job *job, bool qr, result *r)
{
    int work_size = 128 * job->k + 8192;
    solving s = {job,
                 qr,
                 host_array((int64_t)job->m * job->k, 8),
                 host_array(job->m, 8),
                 host_array(work_size, 8),
                 work_size};
    keel_status status = time_peer(job->b, "LAPACK", solve, &s, r);
    free(s.a);
    free(s.b);
    free(s.work);
    return status;
}

static keel_status cholesky(const dense_job *job, result *r)
{
    return time_solve(job, false, r);
}

static keel_status qr(const dense_job *job, result *r)
{
    return time_solve(job, true, r);
}

const dense_peers blas_peers = {gemm, cholesky, qr};
