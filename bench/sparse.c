/* The sparse suite. A peer's time counts only once its result equals keel's. */
#include "jacobian.h"
#include "random.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct operands {
    product op;
    keel_sparse *a;
    keel_schur *schur;
    keel_vector *x, *y;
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
    return keel_sparse_multiply(o->a, o->op == AX ? KEEL_PLAIN : KEEL_TRANSPOSED, 1, o->x, 0, o->y);
}

#ifdef BENCH_CUDA
static keel_status time_peer(const bench *b, const jacobian *j, const operands *o, result *r)
{
    keel_status status;
    int64_t size = keel_vector_size(o->y);
    double *ours = host_array(size, sizeof *ours), *theirs = host_array(size, sizeof *theirs);
    KEEL_TRY(keel_vector_download(o->y, ours));
    KEEL_TRY(keel_fill(b->stream, keel_vector_data(o->y), 0, size * (int64_t)sizeof *ours));
    KEEL_TRY(cusparse_product(b, j, o->op, keel_vector_data(o->x), keel_vector_data(o->y), r));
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

static keel_status time_product(const bench *b, const jacobian *j, operands o, result r)
{
    static const char *const names[] = {[AX] = "Ax", [ATY] = "Aty", [SCHUR] = "schur"};
    int64_t cols = j->e_cols + j->f_cols;
    int64_t x_size = o.op == SCHUR ? j->f_cols : o.op == AX ? cols : j->rows;
    int64_t y_size = o.op == SCHUR ? j->f_cols : o.op == AX ? j->rows : cols;
    /* The floor reads values, indices and vectors once, and for `schur` each E block's triangle. */
    int64_t doubles = j->scene.observation_count * ROW_VALUES + x_size + y_size +
                      (o.op == SCHUR ? j->e_cols * (E_WIDTH + 1) / 2 : 0);
    r.floor_s = (double)(8 * doubles + 4 * r.size) / b->bandwidth;
    r.op = names[o.op];

    keel_status status;
    double *x = random_array(x_size, -1, 1, 3);
    KEEL_TRY(keel_vector_create(b->stream, x_size, x, &o.x));
    KEEL_TRY(keel_vector_create(b->stream, y_size, NULL, &o.y));
    KEEL_TRY(time_work(b, multiply, &o, &r.keel_s));
#ifdef BENCH_CUDA
    if (b->device.sm_version) KEEL_TRY(time_peer(b, j, &o, &r));
#endif
    report(b, &r);
done:
    keel_vector_destroy(o.x);
    keel_vector_destroy(o.y);
    free(x);
    return status;
}

static keel_status time_scene(const bench *b, int64_t cameras, int64_t points, double track)
{
    keel_status status;
    jacobian j = {.e_cols = E_WIDTH * points, .f_cols = F_WIDTH * cameras};
    operands o = {0};
    keel_vector *d = NULL;
    KEEL_TRY(scene_generate(cameras, points, track, 1, &j.scene));
    int64_t observations = j.scene.observation_count;
    j.rows = HEIGHT * observations;
    j.values = random_array(observations * ROW_VALUES, -1, 1, 1);
    j.d = random_array(j.e_cols + j.f_cols, 0.1, 1, 2);

    const keel_column_set sets[] = {{points, E_WIDTH, .eliminate = true}, {cameras, F_WIDTH}};
    const keel_row_group group = {
        observations, HEIGHT, 2, {0, 1}, {j.scene.point_of, j.scene.camera_of}};
    KEEL_TRY(keel_sparse_from_blocks(b->stream, &(keel_blocks){2, 1, sets, &group}, &o.a));
    KEEL_TRY(keel_sparse_set_group(o.a, 0, j.values));
    KEEL_TRY(keel_vector_create(b->stream, j.e_cols + j.f_cols, j.d, &d));
    KEEL_TRY(keel_schur_create(o.a, &o.schur));
    KEEL_TRY(keel_schur_update(o.schur, d));

    char label[64];
    snprintf(label, sizeof label, "bundle, %" PRId64 " cameras", cameras);
    for (o.op = AX; o.op <= SCHUR; o.op++)
        KEEL_TRY(
            time_product(b, &j, o, (result){"sparse", .label = label, .size = 2 * observations}));
done:
    keel_schur_destroy(o.schur);
    keel_sparse_destroy(o.a);
    keel_vector_destroy(d);
    scene_release(&j.scene);
    free(j.values);
    free(j.d);
    return status;
}

keel_status suite_sparse(const bench *b)
{
    static const struct {
        int64_t cameras, points;
        double track;
    } scenes[] = {{49, 7776, 4.1}, {356, 250000, 5}, {1778, 1000000, 5}};
    for (int i = 0; i < LENGTH(scenes); i++)
        if (2 * (double)scenes[i].points * scenes[i].track <= (double)b->largest)
            KEEL_PASS(time_scene(b, scenes[i].cameras, scenes[i].points, scenes[i].track));
    return KEEL_OK;
}
