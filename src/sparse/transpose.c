/* The stored transpose of a scalar matrix. An atomic addition for every entry would be several
 * times slower than reading the entries again. */
#include "sparse/matrix.h"

keel_status keel__transpose_refresh(const keel_sparse *a)
{
    if (!a->over_rows) return KEEL_OK;
    return keel__storage_write(&a->transpose, (keel__reals){a->stored.bands.values, a->stored.f32});
}

/* Gives the transpose's entries, and the place of each among A's. */
static keel_status turn_entries(const keel_sparse *a, keel__arrays *temporary, keel__storage *t,
                                keel__merge_args *args)
{
    keel__job job = {a->arrays.stream};
    const keel__bands *bands = &a->stored.bands;
    int64_t count = bands->entries;
    keel__entries_args own = {{a->info.rows, a->info.cols, count}, bands->strip, {bands->column}};
    KEEL_PASS(KEEL__NEW(&t->index, args->merging.order, count));
    KEEL_PASS(keel__sort(&job, count, own.columns.at, own.e.cols, NULL, args->merging.order));
    KEEL_PASS(KEEL__NEW(temporary, own.e.row, count));
    KEEL_PASS(KEEL__RUN(&job, take_entries, &keel__no_shape, count, &own));

    args->merging.given = args->merging.stored = count;
    args->from = (keel__entries){own.e.cols, own.e.rows, count, own.columns.at, own.e.row};
    args->to = args->from;
    KEEL_PASS(KEEL__NEW(temporary, args->to.row, count));
    KEEL_PASS(KEEL__NEW(&t->index, args->to.col, count));
    return KEEL__RUN(&job, merge_places, &keel__no_shape, count, args);
}

static keel_status build(const keel_sparse *a, keel__arrays *temporary, keel__storage *t)
{
    keel__merge_args args = {0};
    keel__entries *e = &args.to;
    KEEL_PASS(turn_entries(a, temporary, t, &args));
    KEEL_PASS(KEEL__NEW(&t->index, e->start, e->rows + 1));
    KEEL_PASS(KEEL__RUN(&(keel__job){a->arrays.stream}, row_starts, &keel__no_shape, e->rows + 1,
                        &(keel__entries_args){*e}));
    keel__arrays_release(temporary);
    KEEL_PASS(keel__bands_adopt_crs(t, e->rows, e->count, e->start, e->col));
    t->bands.source = keel__narrow(args.merging.order);
    return keel__storage_write(t, (keel__reals){a->stored.bands.values, t->f32});
}

/* CPU threads need no atomics while each has its own sums, and these are few beside the entries. */
static bool sums_suffice(const keel_sparse *a)
{
    const keel__sums *sums = &a->sums[KEEL__F];
    return a->arrays.stream->queue.device == KEEL_CPU && !sums->contended && !sums->exact &&
           sums->copies * sums->size <= a->info.entries / 4;
}

keel_status keel__transpose_expect(keel_sparse *a)
{
    keel_stream *stream = a->arrays.stream;
    uint64_t capture;
    if (a->over_rows || !keel__is_scalar(&a->stored.band_shape) || a->info.e_blocks > 0 ||
        sums_suffice(a))
        return KEEL_OK;
    KEEL_PASS(keel__capture_id(stream, &capture));
    if (capture || a->written_in_graph) return KEEL_OK;

    keel__arrays temporary = {stream};
    a->transpose = keel__storage_on(stream, a->info.storage);
    keel_status status = build(a, &temporary, &a->transpose);
    if (status == KEEL_OK) status = KEEL__NEW(&a->transpose.arrays, a->over_rows, a->info.rows);
    if (status != KEEL_OK) keel__storage_release(&a->transpose);
    keel__arrays_release(&temporary);
    return status;
}

static int by_value(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Whether a column has over about 0.4% of the entries, by a sample of short runs. Atomic additions
 * to it would queue up. */
static keel_status has_heavy_column(const keel_sparse *a, bool *heavy)
{
    enum { RUNS = 128, RUN = 16, SAMPLES = RUNS * RUN, TOO_OFTEN = 8 };
    uint32_t sample[SAMPLES];
    const int64_t size = sizeof *sample;
    KEEL_PASS(keel_download_2d(
        a->arrays.stream, sample, a->stored.bands.column,
        (keel_rectangle){RUN * size, RUNS, RUN * size, a->info.entries / RUNS * size}));
    qsort(sample, SAMPLES, sizeof *sample, by_value);
    *heavy = false;
    for (int i = TOO_OFTEN; i < SAMPLES; i++) *heavy |= sample[i] == sample[i - TOO_OFTEN];
    return KEEL_OK;
}

keel_status keel__transpose_for_solver(keel_sparse *a)
{
    bool needed = true;
    if (a->arrays.stream->queue.device != KEEL_CPU && keel__is_scalar(&a->stored.band_shape) &&
        !a->exact && !a->over_rows && a->info.entries >= 1 << 20) {
        KEEL_PASS(keel__not_capturing(a->arrays.stream, "making a solver"));
        KEEL_PASS(has_heavy_column(a, &needed));
    }
    return needed ? keel__transpose_expect(a) : KEEL_OK;
}
