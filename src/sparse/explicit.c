/* Forms the Schur complement, for a dense factorisation. See kernels/explicit.h. */
#include "dense/view.h"
#include "sparse/schur.h"

static keel_status list_by_e_block(keel__arrays *arrays, keel__explicit_args *args)
{
    keel__job job = {arrays->stream};
    int32_t **lists[] = {&args->key, &args->order, &args->e_block, &args->column};
    for (int i = 0; i < KEEL__LENGTH(lists); i++)
        KEEL_PASS(KEEL__NEW(arrays, *lists[i], args->strips));
    KEEL_PASS(KEEL__NEW_FILLED(arrays, args->e_strip, args->strips, 0xff));
    KEEL_PASS(KEEL__NEW(arrays, args->start, args->e.blocks + 1));
    KEEL_PASS(KEEL__RUN(&job, strips_find_e, &keel__no_shape, args->strips, args));
    KEEL_PASS(KEEL__RUN(&job, strips_key, &keel__no_shape, args->strips, args));
    KEEL_PASS(keel__sort(&job, args->strips, args->key, args->e.blocks + 1, NULL, args->order));
    KEEL_PASS(KEEL__RUN(&job, strips_list, &keel__no_shape, args->strips, args));
    KEEL_PASS(KEEL__RUN(&job, strips_start, &keel__no_shape, args->e.blocks + 1, args));
    KEEL_PASS(
        keel__fetch_offset(job.stream, keel__narrow(args->start), args->e.blocks, &args->coupled));
    return KEEL__NEW_FILLED(arrays, args->z, args->coupled * args->e_width, 0);
}

keel_status keel__explicit_create(keel__arrays *arrays, const keel_sparse *a, int64_t stride,
                                  keel__explicit_args *args)
{
    const keel__storage *stored = &a->stored;

    *args = (keel__explicit_args){stored->bands.strips, .height = stored->band_shape.height,
                                  stored->side[KEEL__E].widest, stride, stored->side[KEEL__E]};
    for (int g = 0; g < stored->group_count; g++) {
        const keel__group *group = &stored->groups[g];
        args->strips += group->tiles.count * KEEL__TILE * keel__total_width(&group->shape);
        args->height = keel__max(args->height, group->shape.height);
    }
    KEEL_PASS(keel__count_check(args->strips, "columns in all the cells"));
    KEEL_PASS(KEEL__NEW_FILLED(arrays, args->place, args->strips, 0xff));
    KEEL_PASS(KEEL__NEW_FILLED(arrays, args->values, args->strips * args->height, 0));
    KEEL_PASS(keel__storage_visit(stored, arrays->stream,
                                  (keel__visit){KEEL__STRIP_PLACES, .indices = {args->place}}));
    if (args->e.columns > 0) KEEL_PASS(list_by_e_block(arrays, args));
    return keel__shared_sums_create(arrays, a, stride * stored->side[KEEL__F].columns, &args->sums);
}

keel_status keel__explicit_form(const keel__job *job, const keel_schur *s,
                                const keel__explicit_args *plan, double *dense)
{
    keel__explicit_args args = *plan;
    keel__shape shape = {.exact = args.sums.exact};
    int64_t n = keel_schur_size(s);
    args.t = s->t;
    KEEL_PASS(keel__storage_visit(&s->a->stored, job->stream,
                                  (keel__visit){KEEL__STRIPS, {args.values}, .end = args.height}));
    KEEL_PASS(KEEL__RUN(job, strips_couple, &keel__no_shape, args.coupled, &args));
    for (int bounding = shape.exact; bounding >= 0; bounding--) {
        keel__job round = *job;
        round.bounding = bounding;
        KEEL_PASS(KEEL__RUN(&round, add_f_pairs, &shape, args.strips, &args));
        KEEL_PASS(KEEL__RUN(&round, add_z_pairs, &shape, args.coupled, &args));
    }
    KEEL_PASS(keel__fold_sums(job, &s->a->stored,
                              (keel__target[]){[KEEL__F] = {{dense}, 1, 0, args.sums}}, NULL));
    return keel__map_view(
        (keel__mapping){1, keel_column_major(job->stream, KEEL_F64, s->f_damping, n, 1, n), 1,
                        keel_row_major(job->stream, KEEL_F64, dense, n, 1, args.stride + 1)});
}
