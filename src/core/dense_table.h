/* BLAS and LAPACK on each back end. Apart from keel__backend, so that a static program without
 * dense matrices loads neither. Views arrive checked, of one precision and not empty, and no output
 * is transposed. */
#ifndef KEEL_CORE_DENSE_TABLE_H
#define KEEL_CORE_DENSE_TABLE_H

#include "core/backend.h"

#include <keel/dense.h>

/* The vendor's handles for one queue, each made at its first use. */
typedef struct keel__handles {
    void *blas, *solver, *solver_settings;
} keel__handles;

typedef enum keel__routine {
    KEEL__GEMM,  /* c = alpha a b + beta c, `batch` times */
    KEEL__GEMV,  /* the same, where b and c are columns, perhaps transposed ones */
    KEEL__SYRK,  /* a triangle of c = alpha a a^T + beta c */
    KEEL__TRSM,  /* c = a^-1 c, for a triangle of a */
    KEEL__POTRF, /* factor c, in its lower triangle */
    KEEL__GETRF,
    KEEL__GETRS, /* c = a^-1 c, from GETRF's factors */
    KEEL__GEQRF,
    KEEL__ORMQR, /* c = Q c, from GEQRF's factors; Q^T if a is transposed */
    KEEL__GESVD  /* c = a diag(pivots) b, for a c that is not wide and is then spoilt */
} keel__routine;

typedef struct keel__call {
    keel__routine routine;
    double alpha;
    keel_view a, b;
    double beta;
    keel_view c;
    keel_batch batch;
    bool upper; /* the triangle, as it is stored */

    /* From POTRF on: */
    void *pivots; /* 8 bytes for each column; or GEQRF's scalar factors */
    int *info;    /* LAPACK's, on the device */
    void *work, *host_work;
    int64_t work_bytes, host_work_bytes;
} keel__call;

typedef struct keel__dense_table {
    /* Both NULL on the CPU. */
    keel_status (*open_blas)(const keel__queue *queue, keel__handles *handles);
    void (*close)(keel_device device, const keel__handles *handles);
    /* Sets the sizes of the call's workspaces. */
    keel_status (*measure)(const keel__queue *queue, keel__handles *handles, keel__call *call);
    keel_status (*run)(const keel__queue *queue, keel__handles *handles, const keel__call *call);
} keel__dense_table;

extern const keel__dense_table keel__cpu_dense, keel__cuda_dense;

static inline int64_t keel__stored_rows(keel_view v)
{
    return v.transposed ? v.cols : v.rows;
}

static inline int64_t keel__stored_cols(keel_view v)
{
    return v.transposed ? v.rows : v.cols;
}

/* From one element to the next, down a column and along a row. */
static inline int64_t keel__row_step(keel_view v)
{
    return v.transposed ? v.stride : 1;
}

static inline int64_t keel__col_step(keel_view v)
{
    return v.transposed ? 1 : v.stride;
}

static inline keel__reals keel__reals_of(keel_view v)
{
    return (keel__reals){v.data, v.precision == KEEL_F32};
}

/* A factor in the form that BLAS takes it. */
typedef union keel__scalar {
    double f64;
    float f32;
} keel__scalar;

static inline keel__scalar keel__scalar_for(keel_view v, double value)
{
    return v.precision == KEEL_F32 ? (keel__scalar){.f32 = (float)value} : (keel__scalar){value};
}

#endif
