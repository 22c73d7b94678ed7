/* A chain by cuSPARSE, with preprocessing and the faster of its two algorithms. */
#include "matrices.h"

#include <cusparse.h>
#include <math.h>
#include <stdlib.h>

#define CUSPARSE(call)                                                                             \
    ((call) == CUSPARSE_STATUS_SUCCESS ? KEEL_OK : KEEL_FAIL(KEEL_ERR_BACKEND, "%s failed", #call))

enum { MAX_ARRAYS = 64 };

typedef union scalar {
    double f64;
    float f32;
} scalar;

typedef struct step {
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t x, y;
    scalar alpha, beta;
    void *buffer;
} step;

typedef struct cusparse_steps {
    keel_stream *stream;
    keel_precision precision;
    cudaDataType type;
    cusparseHandle_t handle;
    cusparseSpMVAlg_t algorithm;
    step at[MAX_LINKS];
    void *vectors[CHAIN_VECTORS];
    keel_vector *arrays[MAX_ARRAYS];
    int count, array_count;
    double seconds; /* of the faster algorithm */
} steps;

/* Indices pass as f32, which has their size. `host` may be NULL. */
static keel_status device_array(steps *s, keel_precision precision, int64_t count, const void *host,
                                void **out)
{
    KEEL_PASS(keel_vector_create(s->stream, precision, count, host, &s->arrays[s->array_count]));
    *out = keel_vector_data(s->arrays[s->array_count++]);
    return KEEL_OK;
}

static scalar scalar_of(const steps *s, double value)
{
    return s->precision == KEEL_F32 ? (scalar){.f32 = (float)value} : (scalar){value};
}

static keel_status add_step(steps *s, const chain_link *l)
{
    const csr *a = l->a;
    void *start, *col, *value;
    step *t = &s->at[s->count++];
    *t = (step){.alpha = scalar_of(s, l->alpha), .beta = scalar_of(s, l->beta)};
    KEEL_PASS(device_array(s, KEEL_F32, a->rows + 1, a->start, &start));
    KEEL_PASS(device_array(s, KEEL_F32, a->entries, a->col, &col));
    KEEL_PASS(device_array(s, KEEL_F64, a->entries, a->value, &value));
    if (s->precision == KEEL_F32) {
        KEEL_PASS(device_array(s, KEEL_F32, a->entries, NULL, &value));
        KEEL_PASS(keel_vector_copy(s->arrays[s->array_count - 2], s->arrays[s->array_count - 1]));
    }
    if (!s->vectors[l->y])
        KEEL_PASS(device_array(s, s->precision, a->rows, NULL, &s->vectors[l->y]));
    KEEL_PASS(CUSPARSE(cusparseCreateCsr(&t->a, a->rows, a->cols, a->entries, start, col, value,
                                         CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                         CUSPARSE_INDEX_BASE_ZERO, s->type)));
    KEEL_PASS(CUSPARSE(cusparseCreateDnVec(&t->x, a->cols, s->vectors[l->x], s->type)));
    return CUSPARSE(cusparseCreateDnVec(&t->y, a->rows, s->vectors[l->y], s->type));
}

#define SPMV_ARGUMENTS(s, t)                                                                       \
    (s)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &(t)->alpha, (t)->a, (t)->x, &(t)->beta,        \
        (t)->y, (s)->type, (s)->algorithm

static keel_status preprocess(steps *s)
{
    for (step *t = s->at; t < s->at + s->count; t++) {
        size_t bytes = 0;
        KEEL_PASS(CUSPARSE(cusparseSpMV_bufferSize(SPMV_ARGUMENTS(s, t), &bytes)));
        KEEL_PASS(device_array(s, KEEL_F32, (int64_t)bytes / 4 + 1, NULL, &t->buffer));
#if CUSPARSE_VERSION >= 12300
        KEEL_PASS(CUSPARSE(cusparseSpMV_preprocess(SPMV_ARGUMENTS(s, t), t->buffer)));
#endif
    }
    return KEEL_OK;
}

keel_status cusparse_run(void *context)
{
    const steps *s = context;
    for (const step *t = s->at; t < s->at + s->count; t++)
        KEEL_PASS(CUSPARSE(cusparseSpMV(SPMV_ARGUMENTS(s, t), t->buffer)));
    return KEEL_OK;
}

keel_status cusparse_open(const bench *b, const chain *c, keel_vector *x, keel_vector *y,
                          cusparse_steps **out)
{
    keel_precision precision = keel_vector_precision(x);
    steps *s = *out = host_array(1, sizeof *s);
    *s = (steps){b->stream, precision, precision == KEEL_F32 ? CUDA_R_32F : CUDA_R_64F,
                 .vectors = {keel_vector_data(x), keel_vector_data(y)}};
    KEEL_PASS(CUSPARSE(cusparseCreate(&s->handle)));
    KEEL_PASS(CUSPARSE(cusparseSetStream(s->handle, keel_stream_native(b->stream))));
    for (int i = 0; i < c->count; i++) KEEL_PASS(add_step(s, &c->links[i]));

    static const cusparseSpMVAlg_t algorithms[] = {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2};
    double seconds[LENGTH(algorithms)];
    for (int i = 0; i < LENGTH(algorithms); i++) {
        s->algorithm = algorithms[i];
        KEEL_PASS(preprocess(s));
        KEEL_PASS(time_work(b, cusparse_run, s, &seconds[i]));
    }
    s->algorithm = algorithms[seconds[1] < seconds[0]];
    s->seconds = fmin(seconds[0], seconds[1]);
    return preprocess(s);
}

void cusparse_close(cusparse_steps *s)
{
    if (!s) return;
    for (const step *t = s->at; t < s->at + s->count; t++) {
        if (t->a) cusparseDestroySpMat(t->a);
        if (t->x) cusparseDestroyDnVec(t->x);
        if (t->y) cusparseDestroyDnVec(t->y);
    }
    if (s->handle) cusparseDestroy(s->handle);
    while (s->array_count > 0) keel_vector_destroy(s->arrays[--s->array_count]);
    free(s);
}

keel_status cusparse_chain(const bench *b, const chain *c, keel_vector *x, keel_vector *y,
                           result *r)
{
    steps *s = NULL;
    keel_status status = cusparse_open(b, c, x, y, &s);
    if (status == KEEL_OK) offer_peer(r, "cuSPARSE", s->seconds);
    cusparse_close(s);
    return status;
}
