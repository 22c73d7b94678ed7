#include "sparse/schur.h"

keel_status keel_schur_create(keel_sparse *a, keel_schur **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(a);
    KEEL_PASS(keel__triangles_check(a, KEEL__E));
    keel_status status;
    keel_schur *s = NULL;
    const keel__side *e = &a->stored.side[KEEL__E], *f = &a->stored.side[KEEL__F];
    KEEL_PASS(KEEL__HOST_NEW(s, 1));
    *s = (keel_schur){.arrays.stream = a->arrays.stream, .a = a};
    KEEL_TRY(keel__sums_create(&s->arrays, a, KEEL__E, true, &s->gram_sums));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->gram, e->triangles));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->t, e->triangles));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->e, e->columns));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->f, f->columns));
    KEEL_TRY(KEEL__NEW(&s->arrays, s->f_damping, f->columns));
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
    return s->a->stored.side[KEEL__F].columns;
}

keel_status keel__schur_take_values(const keel__job *job, keel_schur *s)
{
    return keel__sparse_gram(job, s->a, KEEL__E, &s->gram_sums, s->gram);
}

keel_status keel__schur_take_damping(const keel__job *job, keel_schur *s, const double *damping,
                                     uint32_t *failed)
{
    KEEL_PASS(keel__diagonal_factor_blocks(
        job,
        (keel__diagonal_factor_args){s->a->stored.side[KEEL__E], s->gram, damping, s->t, failed}));
    return keel__axpby(job, keel_schur_size(s), 1, damping + s->a->info.e_cols, 0, s->f_damping);
}

/* s->e = E^T F xf; or in the split blocks alone, -M times that. */
static keel_status couple(const keel__job *job, const keel_schur *s, const double *xf,
                          bool split_only)
{
    if (s->a->info.e_cols == 0) return KEEL_OK;
    keel__pass pass = {.x[KEEL__F] = xf, .t = s->t};
    pass.out[KEEL__E] = (keel__target){
        {s->e}, split_only ? -1 : 1, .sums = s->a->sums[KEEL__E], .solve = split_only};
    keel__pass_kernels kernels = {&keel__tile_couple, &keel__band_normal,
                                  split_only ? KEEL__SPLIT_TILES : KEEL__E_TILES};
    return keel__pass_run(job, &s->a->stored, kernels, &pass);
}

keel_status keel__schur_multiply(const keel__job *job, const keel_schur *s, const double *x,
                                 keel__reals y)
{
    const keel_sparse *a = s->a;
    if (a->stored.splits_e) KEEL_PASS(couple(job, s, x, true));
    keel__pass pass = {.x = {s->e, x}, .t = s->t};
    pass.out[KEEL__F] = (keel__target){y, 1, 0, a->sums[KEEL__F], {s->f_damping}, keel__doubles(x)};
    return keel__pass_run(job, &a->stored,
                          (keel__pass_kernels){&keel__tile_schur, &keel__band_normal}, &pass);
}

keel_status keel__schur_eliminate(const keel__job *job, const keel_schur *s, const double *g,
                                  const keel__sums *triangle_sums, double *rhs, double *t)
{
    const keel_sparse *a = s->a;
    KEEL_PASS(keel__diagonal_solve_blocks(
        job, (keel__diagonal_solve_args){a->stored.side[KEEL__E], s->t, g, NULL, s->e}));
    KEEL_PASS(keel__axpby(job, keel_schur_size(s), 1, g + a->info.e_cols, 0, rhs));
    keel__pass pass = {.x[KEEL__E] = a->info.e_cols > 0 ? s->e : NULL, .t = s->t};
    pass.out[KEEL__F] = (keel__target){{rhs}, -1, 1, a->sums[KEEL__F]};
    pass.second[KEEL__F] = (keel__target){{t}, 1, 0, *triangle_sums, .triangles = true};
    keel__pass_kernels kernels = {&keel__tile_eliminate, &keel__band_eliminate};
    if (t) return keel__pass_run(job, &a->stored, kernels, &pass);
    kernels = (keel__pass_kernels){&keel__tile_eliminate, &keel__band_normal, KEEL__E_TILES};
    if (a->info.e_cols > 0) return keel__pass_run(job, &a->stored, kernels, &pass);
    return keel__fold_sums(job, &a->stored, pass.out, NULL); /* other shares may have an E */
}

keel_status keel__schur_substitute(const keel__job *job, const keel_schur *s, const double *g,
                                   double *x)
{
    KEEL_PASS(couple(job, s, x + s->a->info.e_cols, false));
    return keel__diagonal_solve_blocks(
        job, (keel__diagonal_solve_args){s->a->stored.side[KEEL__E], s->t, g, s->e, x});
}

keel_status keel_schur_update(keel_schur *s, const keel_vector *d)
{
    KEEL__NOT_NULL(s);
    const keel_sparse *a = s->a;
    keel__job job = {.stream = s->arrays.stream};
    if (d) KEEL_PASS(keel__vector_check(d, "d", a->info.cols, job.stream));

    keel_status status;
    keel__arrays temporary = {.stream = job.stream};
    double *damping;
    uint32_t *failed, block;
    s->revision = 0;
    KEEL_TRY(KEEL__NEW_FILLED(&temporary, damping, a->info.cols, 0));
    KEEL_TRY(KEEL__NEW_FILLED(&temporary, failed, 1, 0xff));
    if (d)
        KEEL_TRY(keel__combine_arrays(
            &job, d->size, (keel__combine_args){{damping}, 1, d->data, .weight = d->data}));
    KEEL_TRY(keel__schur_take_values(&job, s));
    KEEL_TRY(keel__schur_take_damping(&job, s, damping, failed));
    KEEL_TRY(KEEL__FETCH(job.stream, block, failed));
    if (block != KEEL__NONE)
        KEEL_TRY(KEEL_FAIL(KEEL_ERR_NUMERIC,
                           "E^T E + D^2 is not positive definite in column block %u", block));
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
    KEEL__REQUIRE(!keel__vectors_overlap(x, y), "x and y overlap");
    if (x->data.f32) KEEL_PASS(keel__convert(&job, x->size, x->data, keel__doubles(s->f)));
    return keel__schur_multiply(&job, s, x->data.f32 ? s->f : x->data.at, y->data);
}
