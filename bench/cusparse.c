/* The sparse suite's peer: each product as a chain of cuSPARSE's CSR products, with 32-bit indices,
 * stored transposes, preprocessing, and the faster of its two algorithms. */
#include "jacobian.h"

#include <cusparse.h>
#include <keel/device/triangle.h>
#include <stdlib.h>

#define CUSPARSE(call)                                                                             \
    ((call) == CUSPARSE_STATUS_SUCCESS ? KEEL_OK : KEEL_FAIL(KEEL_ERR_BACKEND, "%s failed", #call))

enum { MAX_LINKS = 6, MAX_ARRAYS = 64 };

/* y = alpha A x + beta y */
typedef struct link {
    cusparseSpMatDescr_t a;
    cusparseDnVecDescr_t x, y;
    double alpha, beta;
    void *buffer;
} link;

typedef struct chain {
    keel_stream *stream;
    cusparseHandle_t handle;
    cusparseSpMVAlg_t algorithm;
    link links[MAX_LINKS];
    void *arrays[MAX_ARRAYS];
    int link_count, array_count;
} chain;

static keel_triplets new_triplets(int64_t rows, int64_t cols, int64_t room)
{
    return (keel_triplets){rows,
                           cols,
                           0,
                           host_array(room, sizeof(int32_t)),
                           host_array(room, sizeof(int32_t)),
                           host_array(room, sizeof(double))};
}

static void add_triplet(keel_triplets *t, int64_t row, int64_t col, double value)
{
    t->row[t->count] = (int32_t)row;
    t->col[t->count] = (int32_t)col;
    t->value[t->count++] = value;
}

/* E, F or both. */
static keel_triplets cells_of(const jacobian *j, bool e, bool f)
{
    keel_triplets t =
        new_triplets(j->rows, e * j->e_cols + f * j->f_cols, j->rows * (e * E_WIDTH + f * F_WIDTH));
    for (int64_t row = 0; row < j->rows; row++) {
        int64_t i = row / HEIGHT, r = row % HEIGHT;
        const double *values = j->values + i * ROW_VALUES;
        for (int64_t c = 0; e && c < E_WIDTH; c++)
            add_triplet(&t, row, (int64_t)j->scene.point_of[i] * E_WIDTH + c,
                        values[r * E_WIDTH + c]);
        for (int64_t c = 0; f && c < F_WIDTH; c++)
            add_triplet(&t, row, e * j->e_cols + (int64_t)j->scene.camera_of[i] * F_WIDTH + c,
                        values[HEIGHT * (int64_t)E_WIDTH + r * F_WIDTH + c]);
    }
    return t;
}

/* (E^T E + De^2)^-1 */
static keel_triplets inverse_gram(const jacobian *j)
{
    double(*gram)[E_WIDTH * (E_WIDTH + 1) / 2] = host_array(j->scene.point_count, sizeof *gram);
    for (int64_t row = 0; row < j->rows; row++) {
        const double *e = j->values + row / HEIGHT * ROW_VALUES + row % HEIGHT * E_WIDTH;
        for (int p = 0; p < E_WIDTH; p++)
            for (int q = 0; q <= p; q++)
                gram[j->scene.point_of[row / HEIGHT]][keel_triangle_size(p) + q] += e[p] * e[q];
    }
    keel_triplets t = new_triplets(j->e_cols, j->e_cols, j->e_cols * E_WIDTH);
    for (int64_t first = 0; first < j->e_cols; first += E_WIDTH) {
        double *block = gram[first / E_WIDTH];
        for (int p = 0; p < E_WIDTH; p++)
            block[keel_triangle_size(p) + p] += pow(j->d[first + p], 2);
        keel_triangle_invert_factor(block, E_WIDTH);
        for (int p = 0; p < E_WIDTH; p++) {
            double unit[E_WIDTH] = {0};
            unit[p] = 1;
            keel_triangle_solve(block, E_WIDTH, unit);
            for (int q = 0; q < E_WIDTH; q++) add_triplet(&t, first + p, first + q, unit[q]);
        }
    }
    free(gram);
    return t;
}

static keel_triplets f_damping(const jacobian *j)
{
    keel_triplets t = new_triplets(j->f_cols, j->f_cols, j->f_cols);
    for (int64_t i = 0; i < j->f_cols; i++) add_triplet(&t, i, i, pow(j->d[j->e_cols + i], 2));
    return t;
}

static keel_triplets transposed(keel_triplets t)
{
    return (keel_triplets){t.cols, t.rows, t.count, t.col, t.row, t.value};
}

/* `host` may be NULL. */
static keel_status device_array(chain *c, int64_t count, size_t size, const void *host, void **out)
{
    KEEL_PASS(keel_alloc(c->stream, count * (int64_t)size, out));
    c->arrays[c->array_count++] = *out;
    return host ? keel_upload(c->stream, *out, host, count * (int64_t)size) : KEEL_OK;
}

/* Frees the triplets, in which columns must rise within each row. */
static keel_status add_link(chain *c, keel_triplets t, double alpha, void *x, double beta, void *y)
{
    int32_t *start = host_array(t.rows + 2, sizeof *start), *col = host_array(t.count, sizeof *col);
    double *value = host_array(t.count, sizeof *value);
    for (int64_t k = 0; k < t.count; k++) start[t.row[k] + 2]++;
    for (int64_t i = 0; i < t.rows; i++) start[i + 2] += start[i + 1];
    for (int64_t k = 0; k < t.count; k++) {
        int32_t to = start[t.row[k] + 1]++;
        col[to] = t.col[k];
        value[to] = t.value[k];
    }

    keel_status status;
    void *starts, *cols, *values;
    link *l = &c->links[c->link_count++];
    *l = (link){.alpha = alpha, .beta = beta};
    KEEL_TRY(device_array(c, t.rows + 1, sizeof *start, start, &starts));
    KEEL_TRY(device_array(c, t.count, sizeof *col, col, &cols));
    KEEL_TRY(device_array(c, t.count, sizeof *value, value, &values));
    KEEL_TRY(CUSPARSE(cusparseCreateCsr(&l->a, t.rows, t.cols, t.count, starts, cols, values,
                                        CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                        CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F)));
    KEEL_TRY(CUSPARSE(cusparseCreateDnVec(&l->x, t.cols, x, CUDA_R_64F)));
    KEEL_TRY(CUSPARSE(cusparseCreateDnVec(&l->y, t.rows, y, CUDA_R_64F)));
done:
    free(start);
    free(col);
    free(value);
    keel_triplets_release(&t);
    return status;
}

static keel_status build(chain *c, const jacobian *j, product op, double *x, double *y)
{
    if (op == AX) return add_link(c, cells_of(j, true, true), 1, x, 0, y);
    if (op == ATY) return add_link(c, transposed(cells_of(j, true, true)), 1, x, 0, y);
    void *t, *u, *v;
    KEEL_PASS(device_array(c, j->rows, sizeof *x, NULL, &t));
    KEEL_PASS(device_array(c, j->e_cols, sizeof *x, NULL, &u));
    KEEL_PASS(device_array(c, j->e_cols, sizeof *x, NULL, &v));
    KEEL_PASS(add_link(c, cells_of(j, false, true), 1, x, 0, t));
    KEEL_PASS(add_link(c, transposed(cells_of(j, true, false)), 1, t, 0, u));
    KEEL_PASS(add_link(c, inverse_gram(j), 1, u, 0, v));
    KEEL_PASS(add_link(c, cells_of(j, true, false), -1, v, 1, t));
    KEEL_PASS(add_link(c, transposed(cells_of(j, false, true)), 1, t, 0, y));
    return add_link(c, f_damping(j), 1, x, 1, y);
}

#define SPMV_ARGUMENTS(c, l)                                                                       \
    (c)->handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &(l)->alpha, (l)->a, (l)->x, &(l)->beta,        \
        (l)->y, CUDA_R_64F, (c)->algorithm

static keel_status preprocess(chain *c)
{
    for (link *l = c->links; l < c->links + c->link_count; l++) {
        size_t bytes = 0;
        KEEL_PASS(CUSPARSE(cusparseSpMV_bufferSize(SPMV_ARGUMENTS(c, l), &bytes)));
        KEEL_PASS(device_array(c, (int64_t)bytes + 1, 1, NULL, &l->buffer));
#if CUSPARSE_VERSION >= 12300
        KEEL_PASS(CUSPARSE(cusparseSpMV_preprocess(SPMV_ARGUMENTS(c, l), l->buffer)));
#endif
    }
    return KEEL_OK;
}

static keel_status run(void *context)
{
    const chain *c = context;
    for (const link *l = c->links; l < c->links + c->link_count; l++)
        KEEL_PASS(CUSPARSE(cusparseSpMV(SPMV_ARGUMENTS(c, l), l->buffer)));
    return KEEL_OK;
}

keel_status cusparse_product(const bench *b, const jacobian *j, product op, double *x, double *y,
                             result *r)
{
    static const cusparseSpMVAlg_t algorithms[] = {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2};
    keel_status status;
    chain c = {.stream = b->stream};

    KEEL_PASS(CUSPARSE(cusparseCreate(&c.handle)));
    KEEL_TRY(CUSPARSE(cusparseSetStream(c.handle, keel_stream_native(b->stream))));
    KEEL_TRY(build(&c, j, op, x, y));
    for (int i = 0; i < LENGTH(algorithms); i++) {
        double seconds;
        c.algorithm = algorithms[i];
        KEEL_TRY(preprocess(&c));
        KEEL_TRY(time_work(b, run, &c, &seconds));
        offer_peer(r, "cuSPARSE", seconds);
    }
done:
    for (const link *l = c.links; l < c.links + c.link_count; l++) {
        if (l->a) cusparseDestroySpMat(l->a);
        if (l->x) cusparseDestroyDnVec(l->x);
        if (l->y) cusparseDestroyDnVec(l->y);
    }
    cusparseDestroy(c.handle);
    while (c.array_count > 0) keel_free(c.stream, c.arrays[--c.array_count]);
    return status;
}
