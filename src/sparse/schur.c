#include "sparse/schur.h"

#include "sparse/kernels/diagonal.h"

#define EACH_SET(set, a)                                                                           \
    for (const keel__set *set = (a)->sets; set < (a)->sets + (a)->set_count; set++)

keel_status keel__schur_prepare(const keel_sparse *a)
{
    EACH_SET (set, a)
        KEEL_PASS(keel__prepare(a->arrays.stream, &keel__diagonal_factor, &set->shape));
    return KEEL_OK;
}

keel_status keel_schur_create(keel_sparse *a, keel_schur **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(a);
    KEEL__REQUIRE(!a->scalar, "a Schur complement needs a matrix from keel_sparse_from_blocks()");
    keel_status status;
    keel_schur *s = NULL;
    KEEL_PASS(KEEL__HOST_NEW(s, 1));
    *s = (keel_schur){.arrays.stream = a->arrays.stream, .a = a};
    KEEL_TRY(KEEL__NEW(&s->arrays, s->gram, a->e.triangles));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->t, a->e.triangles));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->e, a->e.columns));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->f_damping, a->f.columns));
    *out = s;
    s = NULL;
done:
    keel_schur_destroy(s);
    return status;
}

void keel_schur_destroy(keel_schur *s)
{
    if (!s) return;
    keel__arrays_release(&s->arrays);
    free(s);
}

int64_t keel_schur_size(const keel_schur *s)
{
    return s->a->f.columns;
}

typedef enum extent { ALL_TILES, E_TILES, SPLIT_TILES } extent;

static keel_status run_on_groups(const keel__job *job, const keel_schur *s,
                                 const keel__kernel *kernel, extent tiles,
                                 keel__tile_schur_args args)
{
    for (const keel__group *group = s->a->groups; group < s->a->groups + s->a->group_count;
         group++) {
        if (tiles != ALL_TILES && group->shape.e_cell < 0) continue;
        int64_t count = tiles == SPLIT_TILES ? group->tiles.split_count : group->tiles.count;
        args.tiles = group->tiles;
        KEEL_PASS(keel__run(
            job,
            (keel__launch){.kernel = kernel,
                           .shape = &group->shape,
                           .range.count = kernel->tiled ? count : count * KEEL__TILE,
                           .range.only_sums = args.f_triangles.values ? (keel__sums){0} : args.f,
                           .args = &args}));
    }
    return KEEL_OK;
}

/* Copies F's part of an array over all columns. */
static keel_status take_f(const keel__job *job, const keel_sparse *a, const double *all, double *f)
{
    EACH_SET (set, a) {
        if (!set->eliminated)
            KEEL_PASS(
                keel__axpby(job, set->columns, 1, all + set->place.column, 0, f + set->place.side));
    }
    return KEEL_OK;
}

keel_status keel__schur_take_values(const keel__job *job, keel_schur *s)
{
    KEEL_PASS(keel_fill(job->stream, s->gram, 0, s->a->e.triangles * (int64_t)sizeof *s->gram));
    return run_on_groups(job, s, &keel__tile_gram, E_TILES, (keel__tile_schur_args){.e = s->gram});
}

keel_status keel__schur_take_damping(const keel__job *job, keel_schur *s, const double *damping,
                                     uint32_t *failed)
{
    EACH_SET (set, s->a) {
        if (!set->eliminated) continue;
        keel__diagonal_factor_args args = {s->gram + set->place.triangle,
                                           damping + set->place.column, s->t + set->place.triangle,
                                           failed ? failed + (set - s->a->sets) : NULL};
        KEEL_PASS(KEEL__RUN(job, diagonal_factor, &set->shape, set->blocks, &args));
    }
    return take_f(job, s->a, damping, s->f_damping);
}

keel_status keel__schur_multiply(const keel__job *job, const keel_schur *s, const double *x,
                                 double *y)
{
    keel__tile_schur_args args = {.t = s->t, .x = x, .e = s->e, .f = s->a->f_sums};
    KEEL_PASS(run_on_groups(job, s, &keel__tile_clear, SPLIT_TILES, args));
    KEEL_PASS(run_on_groups(job, s, &keel__tile_couple, SPLIT_TILES, args));
    KEEL_PASS(run_on_groups(job, s, &keel__tile_schur, ALL_TILES, args));
    KEEL_PASS(keel__sums_reduce(job, &args.f));
    return KEEL__RUN(
        job, fold, &keel__no_shape, args.f.size,
        &(keel__fold_args){args.f, .alpha = 1, .weight = s->f_damping, .x = x, .y = y});
}

keel_status keel__schur_eliminate(const keel__job *job, const keel_schur *s, const double *g,
                                  const keel__sums *triangle_sums, double *rhs, double *t)
{
    EACH_SET (set, s->a) {
        if (!set->eliminated) continue;
        keel__diagonal_solve_args args = {s->t + set->place.triangle, g + set->place.column, NULL,
                                          s->e + set->place.side};
        KEEL_PASS(KEEL__RUN(job, diagonal_solve, &set->shape, set->blocks, &args));
    }
    keel__tile_schur_args pass = {
        .t = s->t, .e = s->e, .f = s->a->f_sums, .f_triangles = *triangle_sums};
    KEEL_PASS(run_on_groups(job, s, &keel__tile_eliminate, ALL_TILES, pass));
    KEEL_PASS(keel__sums_reduce(job, &pass.f));
    KEEL_PASS(keel__sums_reduce(job, triangle_sums));

    KEEL_PASS(take_f(job, s->a, g, rhs));
    KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape, pass.f.size,
                        &(keel__fold_args){pass.f, .alpha = -1, .beta = 1, .y = rhs}));
    KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape, triangle_sums->size,
                        &(keel__fold_args){*triangle_sums, .alpha = 1, .y = t}));
    EACH_SET (set, s->a) {
        if (set->eliminated) continue;
        double *blocks = t + set->place.triangle;
        keel__diagonal_factor_args args = {blocks, s->f_damping + set->place.side, blocks, NULL};
        KEEL_PASS(KEEL__RUN(job, diagonal_factor, &set->shape, set->blocks, &args));
    }
    return KEEL_OK;
}

keel_status keel__schur_precondition(const keel__job *job, const keel_schur *s, const double *t,
                                     const double *x, double *y)
{
    EACH_SET (set, s->a) {
        if (set->eliminated) continue;
        keel__diagonal_solve_args args = {t + set->place.triangle, x + set->place.side, NULL,
                                          y + set->place.side};
        KEEL_PASS(KEEL__RUN(job, diagonal_solve, &set->shape, set->blocks, &args));
    }
    return KEEL_OK;
}

keel_status keel__schur_substitute(const keel__job *job, const keel_schur *s, const double *g,
                                   const double *xf, double *x)
{
    KEEL_PASS(keel_fill(job->stream, s->e, 0, s->a->e.columns * (int64_t)sizeof *s->e));
    KEEL_PASS(run_on_groups(job, s, &keel__tile_couple, E_TILES,
                            (keel__tile_schur_args){.x = xf, .e = s->e}));
    EACH_SET (set, s->a) {
        keel__place at = set->place;
        if (set->eliminated)
            KEEL_PASS(KEEL__RUN(job, diagonal_solve, &set->shape, set->blocks,
                                &(keel__diagonal_solve_args){s->t + at.triangle, g + at.column,
                                                             s->e + at.side, x + at.column}));
        else
            KEEL_PASS(keel__axpby(job, set->columns, 1, xf + at.side, 0, x + at.column));
    }
    return KEEL_OK;
}

keel_status keel_schur_update(keel_schur *s, const keel_vector *d)
{
    KEEL__NOT_NULL(s);
    const keel_sparse *a = s->a;
    keel__job job = {.stream = s->arrays.stream};
    if (d) KEEL_PASS(keel__vector_check(d, "d", a->cols, job.stream));

    keel_status status;
    keel__arrays temporary = {.stream = job.stream};
    double *damping;
    const double *root = d ? d->data : NULL;
    uint32_t *failed;
    s->revision = 0;
    KEEL_TRY(KEEL__NEW(&temporary, damping, a->cols));
    KEEL_TRY(KEEL__NEW_FILLED(&temporary, failed, a->set_count, 0xff));
    KEEL_TRY(KEEL__RUN(&job, combine, &keel__no_shape, a->cols,
                       &(keel__combine_args){1, root, root, 0, damping}));
    KEEL_TRY(keel__schur_take_values(&job, s));
    KEEL_TRY(keel__schur_take_damping(&job, s, damping, failed));
    for (int set = 0; set < a->set_count; set++) {
        uint32_t block;
        KEEL_TRY(KEEL__FETCH(job.stream, block, failed + set));
        if (block != UINT32_MAX)
            KEEL_TRY(KEEL_FAIL(KEEL_ERR_NUMERIC,
                               "E^T E + D^2 is not positive definite in block %u of column set %d",
                               block, set));
    }
    s->revision = a->revision + 1;
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_schur_multiply(keel_schur *s, const keel_vector *x, keel_vector *y)
{
    KEEL__NOT_NULL(s);
    keel__job job = {.stream = s->arrays.stream};
    KEEL__REQUIRE(s->revision == s->a->revision + 1,
                  "keel_schur_update() has not succeeded since the matrix's values last changed");
    KEEL_PASS(keel__vector_check(x, "x", keel_schur_size(s), job.stream));
    KEEL_PASS(keel__vector_check(y, "y", keel_schur_size(s), job.stream));
    KEEL__REQUIRE(x != y, "x and y are the same vector");
    return keel__schur_multiply(&job, s, x->data, y->data);
}
