/* The sparse suite. A peer's time counts only once its result equals keel's. */
#include "block_matrix.h"
#include "random.h"
#include "scene.h"

#include <stdlib.h>

typedef struct operands {
    const block_matrix *host;
    product op;
    keel_sparse *a;
    keel_schur *schur;
    keel_vector *d, *x, *y;
} operands;

static double *random_array(int64_t count, double low, double high, uint64_t seed)
{
    double *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = random_between(&seed, low, high);
    return values;
}

static keel_status multiply(void *context)
{
    const operands *o = context;
    if (o->op == SCHUR) return keel_schur_multiply(o->schur, o->x, o->y);
    if (o->op == ATAX) return keel_sparse_normal_multiply(o->a, NULL, o->x, o->y);
    return keel_sparse_multiply(o->a, o->op == AX ? KEEL_PLAIN : KEEL_TRANSPOSED, 1, o->x, 0, o->y);
}

#ifdef BENCH_CUDA
static keel_status time_peer(const bench *b, const operands *o, result *r)
{
    keel_status status;
    int64_t size = keel_vector_size(o->y);
    double *ours = host_array(size, sizeof *ours), *theirs = host_array(size, sizeof *theirs);
    KEEL_TRY(keel_vector_download(o->y, ours));
    KEEL_TRY(keel_fill(b->stream, keel_vector_data(o->y), 0, size * (int64_t)sizeof *ours));
    KEEL_TRY(
        cusparse_product(b, o->host, o->op, keel_vector_data(o->x), keel_vector_data(o->y), r));
    KEEL_TRY(keel_vector_download(o->y, theirs));
    double error = 0, norm = 0;
    for (int64_t i = 0; i < size; i++) {
        error += (ours[i] - theirs[i]) * (ours[i] - theirs[i]);
        norm += theirs[i] * theirs[i];
    }
    if (!(sqrt(error) <= 1e-11 * sqrt(norm)))
        status = KEEL_FAIL(KEEL_ERR_NUMERIC, "%s differs from cuSPARSE's by %g", r->op,
                           sqrt(error / norm));
done:
    free(ours);
    free(theirs);
    return status;
}
#endif

static keel_status time_product(const bench *b, operands o, result r)
{
    static const char *const names[] = {
        [AX] = "Ax", [ATY] = "Aty", [ATAX] = "AtAx", [SCHUR] = "schur"};
    const block_matrix *m = o.host;
    int64_t cols = m->f_cols + (o.op == SCHUR ? 0 : m->e_cols);
    int64_t x_size = o.op == ATY ? m->rows : cols, y_size = o.op == AX ? m->rows : cols;
    /* The floor reads values, indices and vectors once, and for `schur` each E block's triangle. */
    int64_t doubles = m->group.blocks * m->row_values + x_size + y_size +
                      (o.op == SCHUR ? m->e_cols * (m->sets[0].width + 1) / 2 : 0);
    r.floor_s = (double)(8 * doubles + 4 * r.size) / b->bandwidth;
    r.op = names[o.op];

    keel_status status;
    double *x = random_array(x_size, -1, 1, 3);
    KEEL_TRY(keel_vector_create(b->stream, x_size, x, &o.x));
    KEEL_TRY(keel_vector_create(b->stream, y_size, NULL, &o.y));
    KEEL_TRY(time_work(b, multiply, &o, &r.keel_s));
#ifdef BENCH_CUDA
    if (b->device.sm_version) KEEL_TRY(time_peer(b, &o, &r));
#endif
    report(b, &r);
done:
    keel_vector_destroy(o.x);
    keel_vector_destroy(o.y);
    free(x);
    return status;
}

static keel_status update(void *context)
{
    const operands *o = context;
    return keel_sparse_set_group(o->a, 0, o->host->values);
}

static keel_status time_update(const bench *b, operands o, result r)
{
    r.op = "update";
    r.size = o.host->group.blocks * o.host->row_values * (int64_t)sizeof(double);
    r.peer = "plain copy";
    KEEL_PASS(time_work(b, update, &o, &r.keel_s));
    KEEL_PASS(time_plain_upload(b, o.host->values, r.size, &r.peer_s));
    report(b, &r);
    return KEEL_OK;
}

/* `m` brings the structure. */
static keel_status time_matrix(const bench *b, const char *label, block_matrix m)
{
    for (int s = 0; s < m.set_count; s++)
        *(m.sets[s].eliminate ? &m.e_cols : &m.f_cols) += m.sets[s].blocks * m.sets[s].width;
    for (int k = 0; k < m.group.cells; k++)
        m.row_values += (int64_t)m.group.height * m.sets[m.group.set[k]].width;
    m.rows = m.group.blocks * m.group.height;
    m.values = random_array(m.group.blocks * m.row_values, -1, 1, 1);
    m.d = random_array(m.e_cols + m.f_cols, 0.1, 1, 2);

    keel_status status;
    operands o = {&m};
    result r = {"sparse", .label = label, .size = m.group.blocks * m.group.cells};
    KEEL_TRY(
        keel_sparse_from_blocks(b->stream, &(keel_blocks){m.set_count, 1, m.sets, &m.group}, &o.a));
    KEEL_TRY(time_update(b, o, r));
    KEEL_TRY(keel_vector_create(b->stream, m.e_cols + m.f_cols, m.d, &o.d));
    KEEL_TRY(keel_schur_create(o.a, &o.schur));
    KEEL_TRY(keel_schur_update(o.schur, o.d));
    for (o.op = AX; o.op <= (m.e_cols ? SCHUR : ATAX); o.op++) KEEL_TRY(time_product(b, o, r));
done:
    keel_schur_destroy(o.schur);
    keel_sparse_destroy(o.a);
    keel_vector_destroy(o.d);
    free(m.values);
    free(m.d);
    return status;
}

typedef struct bundle {
    const char *label;
    int64_t cameras, points;
    double track;
    bool shared_intrinsics;
} bundle;

static keel_status time_bundle(const bench *b, const bundle *kind)
{
    keel_status status;
    scene s = {0};
    int32_t *zeros = NULL;
    int cells = 2 + kind->shared_intrinsics;
    if (cells * (double)kind->points * kind->track > (double)b->largest) return KEEL_OK;
    KEEL_TRY(scene_generate(kind->cameras, kind->points, kind->track, 1, &s));
    zeros = host_array(s.observation_count, sizeof *zeros);
    KEEL_TRY(time_matrix(
        b, kind->label,
        (block_matrix){
            cells,
            {{s.point_count, 3, true}, {s.camera_count, kind->shared_intrinsics ? 6 : 9}, {1, 4}},
            {s.observation_count, 2, cells, {0, 1, 2}, {s.point_of, s.camera_of, zeros}}}));
done:
    scene_release(&s);
    free(zeros);
    return status;
}

/* Each pose is tied to the next, to one nearby, and to one anywhere. */
static keel_status time_pose_graph(const bench *b, int64_t poses)
{
    int64_t edges = 3 * poses;
    if (2 * edges > b->largest) return KEEL_OK;
    int32_t *from = host_array(edges, sizeof *from), *to = host_array(edges, sizeof *to);
    const int64_t reach[] = {1, 50, poses - 1};
    uint64_t random = 4;
    for (int64_t i = 0; i < edges; i++) {
        int64_t pose = i / 3, other = (pose + 1 + random_below(&random, reach[i % 3])) % poses;
        from[i] = (int32_t)(pose < other ? pose : other);
        to[i] = (int32_t)(pose < other ? other : pose);
    }
    keel_status status = time_matrix(
        b, "pose graph", (block_matrix){1, {{poses, 6}}, {edges, 6, 2, {0, 0}, {from, to}}});
    free(from);
    free(to);
    return status;
}

keel_status suite_sparse(const bench *b)
{
    static const bundle bundles[] = {{"bundle, 49 cameras", 49, 7776, 4.1},
                                     {"bundle, 16 cameras", 16, 300000, 4},
                                     {"bundle, 356 cameras", 356, 250000, 5},
                                     {"bundle, 1778 cameras", 1778, 1000000, 5},
                                     {"shared intrinsics", 356, 250000, 5, true}};
    for (int i = 0; i < LENGTH(bundles); i++) KEEL_PASS(time_bundle(b, &bundles[i]));
    return time_pose_graph(b, 200000);
}
