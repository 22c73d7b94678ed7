/* The sparse suite. A peer's time counts only once its result equals keel's. */
#include "matrices.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct operands {
    const bench *b;
    factors *host;
    keel_sparse_options options;
    const void *values; /* in the options' precision */
    product op;
    keel_sparse *a;
    keel_crs_view *view;
    keel_schur *schur;
    keel_vector *d, *x, *y;
} operands;

static int64_t real_size(const operands *o)
{
    return o->options.storage == KEEL_F32 ? 4 : 8;
}

static keel_status multiply(void *context)
{
    const operands *o = context;
    if (o->op == SCHUR) return keel_schur_multiply(o->schur, o->x, o->y);
    if (o->op == ATAX) return keel_sparse_normal_multiply(o->a, NULL, o->x, o->y);
    return keel_sparse_multiply(o->a, o->op == AX ? KEEL_PLAIN : KEEL_TRANSPOSED, 1, o->x, 0, o->y);
}

static keel_status check_beside_peer(const operands *o, result *r)
{
    keel_status (*peer)(const bench *, const chain *, keel_vector *, keel_vector *, result *) =
        NULL;
#ifdef BENCH_CUDA
    if (o->b->device.sm_version) peer = cusparse_chain;
#endif
#ifdef BENCH_EIGEN
    if (!o->b->device.sm_version) peer = eigen_chain;
#endif
    if (!peer || o->b->alone) return KEEL_OK;
    keel_status status;
    keel_vector *theirs = NULL;
    double norm, error;
    chain c = chain_for(o->host, o->op);
    KEEL_TRY(keel_vector_create(o->b->stream, o->options.storage, keel_vector_size(o->y), NULL,
                                &theirs));
    KEEL_TRY(peer(o->b, &c, o->x, theirs, r));
    KEEL_TRY(keel_vector_norm(theirs, &norm));
    KEEL_TRY(keel_vector_combine(1, theirs, -1, o->y, theirs));
    KEEL_TRY(keel_vector_norm(theirs, &error));
    if (!(error <= (o->options.storage == KEEL_F32 ? 1e-2 : 1e-11) * norm))
        status =
            KEEL_FAIL(KEEL_ERR_NUMERIC, "%s differs from %s's by %g", r->op, r->peer, error / norm);
done:
    keel_vector_destroy(theirs);
    return status;
}

static keel_status time_product(operands o, result r)
{
    static const char *const names[] = {
        [AX] = "Ax", [ATY] = "Aty", [ATAX] = "AtAx", [SCHUR] = "schur"};
    const block_matrix *m = o.host->m;
    int64_t cols = m->cols - (o.op == SCHUR ? m->e_cols : 0);
    int64_t x_size = o.op == ATY ? m->rows : cols, y_size = o.op == AX ? m->rows : cols;
    /* The floor reads values, indices and vectors once, and for `schur` each E block's triangle. */
    int64_t reals = m->entries + x_size + y_size +
                    (o.op == SCHUR ? m->e_cols * (m->s.cols[0].size + 1) / 2 : 0);
    r.floor_s = (double)(real_size(&o) * reals + 4 * r.size) / o.b->bandwidth;
    char label[96];
    bool scalar = m->entries == m->s.cells;
    snprintf(label, sizeof label, "%s, %s", r.label, names[o.op]);
    r.op = scalar ? "scalar" : names[o.op];
    if (scalar) r.label = label;
    if (!matches(o.b->only_ops, r.op)) return KEEL_OK;

    keel_status status;
    KEEL_TRY(keel_vector_create(o.b->stream, o.options.storage, x_size, o.values, &o.x));
    KEEL_TRY(keel_vector_create(o.b->stream, o.options.storage, y_size, NULL, &o.y));
    KEEL_TRY(time_work(o.b, multiply, &o, &r.keel_s));
    KEEL_TRY(check_beside_peer(&o, &r));
    report(o.b, &r);
done:
    keel_vector_destroy(o.x);
    keel_vector_destroy(o.y);
    return status;
}

static keel_status plan(void *context)
{
    operands *o = context;
    keel_sparse_destroy(o->a);
    return keel_sparse_from_structure(o->b->stream, &o->host->m->s, &o->options, &o->a);
}

static keel_status update(void *context)
{
    const operands *o = context;
    return o->view ? keel_crs_view_set_values(o->view, o->values)
                   : keel_sparse_set_values(o->a, o->options.storage, o->values);
}

static keel_status time_update(operands *o, result r)
{
    r.op = "update";
    r.size = o->host->m->entries * real_size(o);
    r.peer = "plain copy";
    KEEL_PASS(time_work(o->b, update, o, &r.keel_s));
    KEEL_PASS(time_plain_upload(o->b, o->values, r.size, &r.peer_s));
    report(o->b, &r);
    return KEEL_OK;
}

static keel_status time_view_update(operands o, result r)
{
    char label[96];
    snprintf(label, sizeof label, "%s, CRS view", r.label);
    r.label = label;
    KEEL_PASS(keel_crs_view_create(o.b->stream, &o.host->m->s,
                                   &(keel_crs_view_options){.precision = o.options.storage},
                                   &o.view));
    keel_status status = time_update(&o, r);
    keel_crs_view_destroy(o.view);
    return status;
}

/* The memory includes the buffer that updates pass through. */
static keel_status time_plan(operands *o, result r)
{
    keel_pool_stats before, after;
    keel_device device = keel_stream_device(o->b->stream);
    r.op = "plan";
    KEEL_PASS(keel_pool_get_stats(device, KEEL_DEVICE_MEMORY, &before));
    KEEL_PASS(time_work(o->b, plan, o, &r.keel_s));
    KEEL_PASS(update(o));
    KEEL_PASS(keel_pool_get_stats(device, KEEL_DEVICE_MEMORY, &after));
    r.memory = (double)(after.requested_bytes - before.requested_bytes) /
               (double)(o->host->m->entries * real_size(o) + 4 * r.size);
    report(o->b, &r);
    return KEEL_OK;
}

static keel_status time_matrix(operands o, const char *name)
{
    const block_matrix *m = o.host->m;
    char label[64];
    snprintf(label, sizeof label, "%s%s%s", name, o.options.storage == KEEL_F32 ? ", f32" : "",
             o.options.deterministic ? ", deterministic" : "");

    keel_status status;
    result r = {"sparse", .label = label, .size = m->s.cells};
    KEEL_TRY(time_plan(&o, r));
    if (!o.options.deterministic && o.options.storage == KEEL_F64 &&
        matches(o.b->only_ops, "update")) {
        KEEL_TRY(time_update(&o, r));
        KEEL_TRY(time_view_update(o, r));
    }
    KEEL_TRY(keel_vector_create(o.b->stream, KEEL_F64, m->cols, m->d, &o.d));
    KEEL_TRY(keel_schur_create(o.a, &o.schur));
    KEEL_TRY(keel_schur_update(o.schur, o.d));
    for (o.op = AX; o.op <= (m->e_cols ? SCHUR : m->entries == m->s.cells ? ATY : ATAX); o.op++)
        KEEL_TRY(time_product(o, r));
done:
    keel_schur_destroy(o.schur);
    keel_sparse_destroy(o.a);
    keel_vector_destroy(o.d);
    return status;
}

static keel_status time_case(const bench *b, const matrix_case *c, factors *host)
{
    keel_status status;
    const block_matrix *m = host->m;
    float *floats = host_array(m->entries, sizeof *floats);
    for (int64_t i = 0; i < m->entries; i++) floats[i] = (float)m->values[i];
    KEEL_TRY(time_matrix((operands){b, host, {KEEL_F64}, m->values}, c->label));
    KEEL_TRY(time_matrix((operands){b, host, {KEEL_F32}, floats}, c->label));
    if (c->uses & FOR_EXACT_SUMS)
        KEEL_TRY(time_matrix((operands){b, host, {.deterministic = true}, m->values}, c->label));
done:
    free(floats);
    return status;
}

keel_status suite_sparse(const bench *b)
{
    return for_each_matrix(b, 0, time_case);
}
