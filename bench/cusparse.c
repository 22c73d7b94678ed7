/* The sparse suite's peer: each product as a chain of cuSPARSE's CSR products, with 32-bit indices,
 * stored transposes, preprocessing, and the faster of its two algorithms. */
#include "block_matrix.h"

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
static keel_triplets cells_of(const block_matrix *m, bool e, bool f)
{
    const keel_row_group *g = &m->group;
    int64_t column[KEEL_MAX_CELLS] = {e ? 0 : -m->e_cols};
    for (int s = 1; s < m->set_count; s++)
        column[s] = column[s - 1] + m->sets[s - 1].blocks * m->sets[s - 1].width;
    keel_triplets t =
        new_triplets(m->rows, e * m->e_cols + f * m->f_cols, g->blocks * m->row_values);
    const double *value = m->values;
    for (int64_t i = 0; i < g->blocks; i++)
        for (int k = 0; k < g->cells; k++) {
            const keel_column_set *set = &m->sets[g->set[k]];
            int64_t first = column[g->set[k]] + (int64_t)g->block[k][i] * set->width;
            for (int r = 0; r < g->height; r++)
                for (int c = 0; c < set->width; c++, value++)
                    if (set->eliminate ? e : f)
                        add_triplet(&t, i * g->height + r, first + c, *value);
        }
    return t;
}

/* (E^T E + De^2)^-1 */
static keel_triplets inverse_gram(const block_matrix *m)
{
    int n = m->sets[0].width, height = m->group.height;
    int64_t size = keel_triangle_size(n);
    double *gram = host_array(m->sets[0].blocks * size, sizeof *gram);
    for (int64_t row = 0; row < m->rows; row++) {
        const double *e = m->values + row / height * m->row_values + row % height * n;
        double *block = gram + m->group.block[0][row / height] * size;
        for (int p = 0; p < n; p++)
            for (int q = 0; q <= p; q++) block[keel_triangle_size(p) + q] += e[p] * e[q];
    }
    keel_triplets t = new_triplets(m->e_cols, m->e_cols, m->e_cols * n);
    for (int64_t first = 0; first < m->e_cols; first += n) {
        double *block = gram + first / n * size;
        for (int p = 0; p < n; p++) block[keel_triangle_size(p) + p] += pow(m->d[first + p], 2);
        keel_triangle_invert_factor(block, n);
        for (int p = 0; p < n; p++) {
            double unit[KEEL_MAX_WIDTH] = {0};
            unit[p] = 1;
            keel_triangle_solve(block, n, unit);
            for (int q = 0; q < n; q++) add_triplet(&t, first + p, first + q, unit[q]);
        }
    }
    free(gram);
    return t;
}

static keel_triplets f_damping(const block_matrix *m)
{
    keel_triplets t = new_triplets(m->f_cols, m->f_cols, m->f_cols);
    for (int64_t i = 0; i < m->f_cols; i++) add_triplet(&t, i, i, pow(m->d[m->e_cols + i], 2));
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

static keel_status build(chain *c, const block_matrix *m, product op, double *x, double *y)
{
    if (op == AX) return add_link(c, cells_of(m, true, true), 1, x, 0, y);
    if (op == ATY) return add_link(c, transposed(cells_of(m, true, true)), 1, x, 0, y);
    void *t, *u, *v;
    KEEL_PASS(device_array(c, m->rows, sizeof *x, NULL, &t));
    if (op == ATAX) {
        KEEL_PASS(add_link(c, cells_of(m, true, true), 1, x, 0, t));
        return add_link(c, transposed(cells_of(m, true, true)), 1, t, 0, y);
    }
    KEEL_PASS(device_array(c, m->e_cols, sizeof *x, NULL, &u));
    KEEL_PASS(device_array(c, m->e_cols, sizeof *x, NULL, &v));
    KEEL_PASS(add_link(c, cells_of(m, false, true), 1, x, 0, t));
    KEEL_PASS(add_link(c, transposed(cells_of(m, true, false)), 1, t, 0, u));
    KEEL_PASS(add_link(c, inverse_gram(m), 1, u, 0, v));
    KEEL_PASS(add_link(c, cells_of(m, true, false), -1, v, 1, t));
    KEEL_PASS(add_link(c, transposed(cells_of(m, false, true)), 1, t, 0, y));
    return add_link(c, f_damping(m), 1, x, 1, y);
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

keel_status cusparse_product(const bench *b, const block_matrix *m, product op, double *x,
                             double *y, result *r)
{
    static const cusparseSpMVAlg_t algorithms[] = {CUSPARSE_SPMV_CSR_ALG1, CUSPARSE_SPMV_CSR_ALG2};
    keel_status status;
    chain c = {.stream = b->stream};

    KEEL_PASS(CUSPARSE(cusparseCreate(&c.handle)));
    KEEL_TRY(CUSPARSE(cusparseSetStream(c.handle, keel_stream_native(b->stream))));
    KEEL_TRY(build(&c, m, op, x, y));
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
