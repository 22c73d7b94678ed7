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
    keel__merge_args args = {};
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

static int by_value(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Looks at short runs of entries. A heavy column has over about 0.4% of them. They are scattered if
 * few share a 32-byte sector of x with another. */
static keel_status sample_spread(keel_sparse *a)
{
    enum { RUNS = 128, RUN = 16, SAMPLES = RUNS * RUN, TOO_OFTEN = 8, SECTOR = 4 };
    if (a->spread || a->arrays.stream->queue.device == KEEL_CPU || a->exact ||
        a->info.entries < 1 << 20)
        return KEEL_OK;
    uint32_t sample[SAMPLES];
    const int64_t size = sizeof *sample;
    KEEL_PASS(keel_download_2d(
        a->arrays.stream, sample, a->stored.bands.column,
        (keel_rectangle){RUN * size, RUNS, RUN * size, a->info.entries / RUNS * size}));
    qsort(sample, SAMPLES, sizeof *sample, by_value);
    bool heavy = false;
    int near = 0;
    for (int i = TOO_OFTEN; i < SAMPLES; i++) {
        heavy |= sample[i] == sample[i - TOO_OFTEN];
        near += sample[i] - sample[i - 1] < SECTOR;
    }
    a->spread = heavy ? KEEL__HEAVY_COLUMN : near < SAMPLES / 4 ? KEEL__SCATTERED : KEEL__CLUSTERED;
    return KEEL_OK;
}

/* Beside the matrix that streams through, about half of the cache keeps what is used at random. */
static bool stays_cached(const keel_sparse *a, int64_t doubles)
{
    return doubles * (int64_t)sizeof(double) <= a->arrays.stream->queue.cache_bytes / 2;
}

/* Scattered additions that hit the cache are faster than scattered loads that miss it. */
static bool additions_win(const keel_sparse *a)
{
    return a->spread == KEEL__SCATTERED && stays_cached(a, a->info.cols) &&
           !stays_cached(a, a->info.rows);
}

bool keel__one_pass_pays(const keel_sparse *a)
{
    return !a->over_rows && (a->spread != KEEL__SCATTERED || stays_cached(a, 2 * a->info.cols));
}

typedef enum use { PRODUCTS, SOLVER, SQUARES } use;

static bool pays(const keel_sparse *a, use purpose)
{
    if (a->spread == KEEL__HEAVY_COLUMN) return true;
    return purpose == PRODUCTS ? !additions_win(a) : purpose == SOLVER && !a->spread;
}

static keel_status store_if_it_pays(keel_sparse *a, use purpose)
{
    keel_stream *stream = a->arrays.stream;
    uint64_t capture;
    if (a->over_rows || !keel__is_scalar(&a->stored.band_shape) || a->info.e_blocks > 0 ||
        sums_suffice(a))
        return KEEL_OK;
    KEEL_PASS(keel__capture_id(stream, &capture));
    if (capture || a->written_in_graph) return KEEL_OK;
    KEEL_PASS(sample_spread(a));
    if (!pays(a, purpose)) return KEEL_OK;

    keel__arrays temporary = {stream};
    a->transpose = keel__storage_on(stream, a->info.storage);
    keel_status status = build(a, &temporary, &a->transpose);
    if (status == KEEL_OK) status = KEEL__NEW(&a->transpose.arrays, a->over_rows, a->info.rows);
    if (status != KEEL_OK) keel__storage_release(&a->transpose);
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel__transpose_expect(keel_sparse *a)
{
    return store_if_it_pays(a, PRODUCTS);
}

keel_status keel__transpose_for_solver(keel_sparse *a)
{
    return store_if_it_pays(a, SOLVER);
}

keel_status keel__transpose_for_squares(keel_sparse *a)
{
    keel__kept_error error;
    keel__error_keep(&error);
    keel_status status = store_if_it_pays(a, SQUARES);
    if (status != KEEL_ERR_MEMORY) return status;
    keel__error_restore(&error);
    return KEEL_OK;
}
