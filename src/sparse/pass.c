/* Runs a pass over a matrix. This is the one place where rows meet, within a device and across
 * shares. */
#include "sparse/matrix.h"

static keel_status new_sums(keel__arrays *arrays, const keel_sparse *a, int64_t size,
                            int64_t copies, keel__sums *sums)
{
    *sums =
        (keel__sums){NULL, size, (int)copies, copies < arrays->stream->queue.processors, a->exact};
    return KEEL__NEW_FILLED(arrays, sums->values, size * (a->exact ? 1 + 2 * copies : copies), 0);
}

/* Copies must cost little beside the matrix, in memory and in folding. */
keel_status keel__shared_sums_create(keel__arrays *arrays, const keel_sparse *a, int64_t size,
                                     keel__sums *sums)
{
    const keel_stream *stream = arrays->stream;
    int64_t bytes = keel__max(size, 1) * (a->exact ? 16 : 8),
            room = keel__max(1 << 18, a->info.entries * keel__real_size(a->stored.f32) / 7),
            wanted = stream->backend->launches->sum_copies(&stream->queue, bytes);
    if (stream->queue.device == KEEL_CPU && wanted * bytes <= 32 << 20) room = wanted * bytes;
    return new_sums(arrays, a, size, keel__max(1, keel__min(wanted, room / bytes)), sums);
}

keel_status keel__sums_create(keel__arrays *arrays, const keel_sparse *a, int side, bool triangles,
                              keel__sums *sums)
{
    int64_t size = triangles ? a->stored.side[side].triangles : a->stored.side[side].columns;
    if (side == KEEL__F) return keel__shared_sums_create(arrays, a, size, sums);
    *sums = (keel__sums){NULL, size, 1, .exact = a->exact};
    return a->stored.splits_e ? new_sums(arrays, a, size, 1, sums) : KEEL_OK;
}

keel_status keel__own_target(const keel__job *job, keel__target to, int64_t size, keel__target *own)
{
    *own = to;
    if (!job->shares || !to.y.at || size == 0) return KEEL_OK;
    double *totals;
    KEEL_PASS(keel__shares_totals(job, size, &totals));
    *own = (keel__target){{totals}, 1, .sums = to.sums};
    to.sums = (keel__sums){totals, size, 1};
    keel__shares_defer(job, KEEL__LAUNCH(fold, &keel__no_shape, size,
                                         &(keel__fold_args){.to[KEEL__F] = to, size}));
    return KEEL_OK;
}

static keel__shape specialised(keel__shape shape, keel__pass_kernels kernels, bool exact)
{
    shape.f32_x = kernels.f32_x;
    shape.exact = exact;
    return shape;
}

static keel_status run_tiles(const keel__job *job, const keel__group *group,
                             keel__pass_kernels kernels, const keel__pass *pass, bool exact)
{
    if (kernels.extent != KEEL__ALL_TILES && group->shape.e_cell < 0) return KEEL_OK;
    keel__shape shape = specialised(group->shape, kernels, exact);
    shape.left_out = kernels.left_out;
    keel__range range = {kernels.extent == KEEL__SPLIT_TILES ? group->tiles.split_count
                                                             : group->tiles.count};
    if (pass->out[KEEL__F].y.at && !pass->second[KEEL__F].y.at)
        range.f_sums = pass->out[KEEL__F].sums;
    return keel__run(job, (keel__launch){kernels.tiles, &shape, .range = range,
                                         .args = &(keel__tile_args){group->tiles, *pass}});
}

static keel_status run_bands(const keel__job *job, const keel__storage *stored,
                             keel__pass_kernels kernels, const keel__pass *pass, bool exact)
{
    const keel__bands *bands = &stored->bands;
    if (bands->count == 0) return KEEL_OK;
    keel__shape shape = specialised(stored->band_shape, kernels, exact);
    keel__band_args args = {*bands, true, *pass};
    keel__launch launch = {pass->rows.y.at ? kernels.bands : &keel__band_multiply, &shape,
                           .args = &args};
    if (pass->x[KEEL__E] || pass->x[KEEL__F] || pass->rows.y.at) {
        KEEL_PASS(keel__bands_run(job, bands, true, launch));
        launch.kernel = &keel__band_totals;
        KEEL_PASS(keel__bands_run(job, bands, true, launch));
    }
    launch.kernel = kernels.bands;
    if (!pass->rows.y.at) KEEL_PASS(keel__bands_run(job, bands, true, launch));
    args.in_pieces = false;
    return keel__bands_run(job, bands, false, launch);
}

keel_status keel__fold_sums(const keel__job *job, const keel__storage *stored,
                            const keel__target *to, const double *t)
{
    keel__fold_args args = {{to[KEEL__E], to[KEEL__F]},
                            to[KEEL__F].y.at ? to[KEEL__F].sums.size : 0,
                            stored->side[KEEL__E],
                            stored->unowned.at,
                            t};
    KEEL_PASS(keel__own_target(job, to[KEEL__F], args.f_count, &args.to[KEEL__F]));
    KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape,
                        args.f_count + (to[KEEL__E].y.at ? stored->unowned.count : 0), &args));
    return keel__shares_settle_alone(job);
}

keel_status keel__pass_run(const keel__job *job, const keel__storage *stored,
                           keel__pass_kernels kernels, const keel__pass *given)
{
    keel__pass pass = *given;
    memcpy(pass.side, stored->side, sizeof pass.side);
    bool exact = pass.out[KEEL__E].sums.exact || pass.out[KEEL__F].sums.exact ||
                 pass.second[KEEL__F].sums.exact;
    for (int bounding = exact; bounding >= 0; bounding--) {
        keel__job round = *job;
        round.bounding = bounding;
        for (int g = 0; g < stored->group_count; g++)
            KEEL_PASS(run_tiles(&round, &stored->groups[g], kernels, &pass, exact));
        KEEL_PASS(run_bands(&round, stored, kernels, &pass, exact));
    }
    KEEL_PASS(keel__fold_sums(job, stored, pass.out, pass.t));
    return keel__fold_sums(job, stored, pass.second, pass.t);
}
