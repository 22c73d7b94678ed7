/* Matrices from triplets and CRS. */
#include "sparse/kernels/band_plan.h"
#include "sparse/matrix.h"

/* Triplets have rows, and CRS has offsets. */
typedef struct given_entries {
    keel_crs crs;
    const int32_t *row;
} given_entries;

static keel_status index_at(keel_stream *stream, const keel_crs *crs, const void *array, int64_t i,
                            int64_t *index)
{
    if (crs->on_device) return keel__fetch_offset(stream, keel__indices_of(crs, array), i, index);
    *index = keel__offset(keel__indices_of(crs, array), i);
    return KEEL_OK;
}

keel_status keel__crs_check(keel_stream *stream, const keel_crs *crs, bool has_rows)
{
    KEEL_PASS(keel__count_check(crs->rows, "rows"));
    KEEL_PASS(keel__count_check(crs->cols, "columns"));
    KEEL_PASS(keel__count_check(crs->entries, "entries"));
    KEEL_PASS(keel__precision_check(crs->precision));
    KEEL__REQUIRE((unsigned)crs->index_type <= KEEL_INT64, "%d is not an index type",
                  (int)crs->index_type);
    KEEL__REQUIRE(crs->entries == 0 || (has_rows && crs->columns && crs->values),
                  "an array of the entries is NULL");
    if (!crs->offsets) return KEEL_OK;
    int64_t first, end;
    KEEL_PASS(index_at(stream, crs, crs->offsets, 0, &first));
    KEEL_PASS(index_at(stream, crs, crs->offsets, crs->rows, &end));
    KEEL__REQUIRE(first == 0 && end == crs->entries,
                  "the offsets run from %" PRId64 " to %" PRId64 ", not from 0 to the %" PRId64
                  " entries",
                  first, end, crs->entries);
    return KEEL_OK;
}

static keel_status refuse_row(keel_stream *stream, const keel_crs *crs, int64_t row)
{
    int64_t first, end;
    KEEL_PASS(index_at(stream, crs, crs->offsets, row, &first));
    KEEL_PASS(index_at(stream, crs, crs->offsets, row + 1, &end));
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "row %" PRId64 " has the entries from %" PRId64 " up to %" PRId64, row, first,
                     end);
}

static keel_status refuse_entry(keel_stream *stream, const keel_crs *crs, int32_t *rows, int64_t k)
{
    int64_t row, col;
    KEEL_PASS(keel__fetch_offset(stream, keel__narrow(rows), k, &row));
    KEEL_PASS(index_at(stream, crs, crs->columns, k, &col));
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "entry %" PRId64 " is at (%" PRId64 ", %" PRId64 "), outside the %" PRId64
                     " by %" PRId64 " matrix",
                     k, row, col, crs->rows, crs->cols);
}

/* The CPU too reads the caller's arrays where they lie. */
static keel_status on_device(keel__arrays *arrays, const keel_crs *crs, int64_t count,
                             const void *array, keel__offsets *out)
{
    *out = keel__indices_of(crs, array);
    if (array && (crs->on_device || arrays->stream->queue.device == KEEL_CPU)) return KEEL_OK;
    return keel__arrays_add(arrays, count, out->wide ? 8 : 4, array, KEEL__UNSET, &out->at);
}

/* Gives each entry's row and column on the device, and whether they are in CRS order. */
static keel_status take(keel__arrays *temporary, const given_entries *given, keel__entries *out,
                        bool *in_order)
{
    keel__job job = {temporary->stream};
    const keel_crs *crs = &given->crs;
    keel__entries_args args = {{crs->rows, crs->cols, crs->entries}};
    keel__entry_findings found;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args.found, 1, 0xff));
    if (crs->offsets) {
        KEEL_PASS(on_device(temporary, crs, crs->rows + 1, crs->offsets, &args.offsets));
        KEEL_PASS(KEEL__RUN(&job, check_offsets, &keel__no_shape, crs->rows, &args));
        KEEL_PASS(KEEL__FETCH(job.stream, found, args.found));
        if (found.bad_row != KEEL__NONE) return refuse_row(job.stream, crs, found.bad_row);
    }
    KEEL_PASS(on_device(temporary, crs, crs->entries, crs->columns, &args.columns));
    KEEL_PASS(KEEL__NEW_FROM(temporary, args.e.row, crs->entries, given->row));
    args.e.col = args.columns.at;
    if (args.columns.wide) KEEL_PASS(KEEL__NEW(temporary, args.e.col, crs->entries));
    KEEL_PASS(KEEL__RUN(&job, take_entries, &keel__no_shape, crs->entries, &args));
    KEEL_PASS(KEEL__RUN(&job, check_entry_order, &keel__no_shape, crs->entries, &args));
    KEEL_PASS(KEEL__FETCH(job.stream, found, args.found));
    if (found.bad_entry != KEEL__NONE)
        return refuse_entry(job.stream, crs, args.e.row, found.bad_entry);
    *in_order = found.out_of_order == KEEL__NONE;
    *out = args.e;
    return KEEL_OK;
}

/* As Matrix Market files usually have them. */
static keel_status is_by_columns(keel__arrays *temporary, const keel__entries *e, bool *by_columns)
{
    keel__entries_args turned = {{e->cols, e->rows, e->count, e->col, e->row}};
    keel__entry_findings found;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, turned.found, 1, 0xff));
    KEEL_PASS(KEEL__RUN(&(keel__job){temporary->stream}, check_entry_order, &keel__no_shape,
                        e->count, &turned));
    KEEL_PASS(KEEL__FETCH(temporary->stream, found, turned.found));
    *by_columns = found.out_of_order == KEEL__NONE;
    return KEEL_OK;
}

/* Sorts the entries, merges those at one place, and keeps the way back. */
static keel_status put_in_order(keel_sparse *a, keel__arrays *temporary, keel__entries *e)
{
    keel__job job = {temporary->stream};
    keel__merge_args args = {{e->count}, *e, *e};
    keel__merging *m = &args.merging;
    keel__list first;
    bool by_columns;
    KEEL_PASS(KEEL__NEW(&a->arrays, m->order, m->given));
    KEEL_PASS(is_by_columns(temporary, e, &by_columns));
    if (!by_columns) KEEL_PASS(keel__sort(&job, m->given, e->col, e->cols, NULL, m->order));
    KEEL_PASS(keel__sort(&job, m->given, e->row, e->rows, by_columns ? NULL : m->order, m->order));
    KEEL_PASS(KEEL__NEW(temporary, args.is_first, m->given));
    KEEL_PASS(KEEL__RUN(&job, mark_places, &keel__no_shape, m->given, &args));
    KEEL_PASS(keel__select(temporary, m->given, args.is_first, 1, true, &first));
    m->stored = args.to.count = first.count;
    if (m->stored < m->given) {
        KEEL_PASS(KEEL__NEW(&a->arrays, m->first, m->stored));
        KEEL_PASS(keel_copy(job.stream, m->first, first.at, m->stored * (int64_t)sizeof *m->first));
    }
    KEEL_PASS(KEEL__NEW(temporary, args.to.row, m->stored));
    KEEL_PASS(KEEL__NEW(temporary, args.to.col, m->stored));
    *e = args.to;
    a->merging = *m;
    return KEEL__RUN(&job, merge_places, &keel__no_shape, m->stored, &args);
}

static keel_status plan_scalar(keel_sparse *a, const keel__entries *e)
{
    keel__storage *stored = &a->stored;
    int32_t *start, *columns;
    a->info = (keel_sparse_info){e->rows, e->cols,           e->count,
                                 e->rows, .cells = e->count, .storage = a->info.storage};
    keel__side_add(&stored->side[KEEL__F], e->cols, 1);
    KEEL_PASS(KEEL__NEW(&stored->index, start, e->rows + 1));
    KEEL_PASS(KEEL__NEW(&stored->index, columns, e->count));
    KEEL_PASS(keel_copy(a->arrays.stream, start, e->start, (e->rows + 1) * (int64_t)sizeof *start));
    KEEL_PASS(keel_copy(a->arrays.stream, columns, e->col, e->count * (int64_t)sizeof *columns));
    return keel__bands_adopt_crs(stored, e->rows, e->count, start, columns);
}

static keel_status prepare_planning(keel_stream *stream)
{
    static const keel__kernel *const kernels[] = {&keel__take_entries, &keel__scan_chunks,
                                                  &keel__bands_place,  &keel__check_rows,
                                                  &keel__combine,      &keel__fold};
    if (stream->queue.device == KEEL_CPU) return KEEL_OK; /* a small matrix needs no threads */
    keel__wanted wanted = {stream};
    for (int i = 0; i < KEEL__LENGTH(kernels); i++)
        keel__want(&wanted, kernels[i], &keel__no_shape);
    return keel__prepare(&wanted);
}

static keel_status plan_entries(keel_sparse *a, const given_entries *given)
{
    KEEL_PASS(keel__crs_check(a->arrays.stream, &given->crs, given->crs.offsets || given->row));
    KEEL_PASS(prepare_planning(a->arrays.stream));
    keel_status status;
    keel__arrays temporary = {a->arrays.stream};
    keel__entries e;
    bool in_order = false, has_blocks;
    KEEL_TRY(take(&temporary, given, &e, &in_order));
    if (!in_order) KEEL_TRY(put_in_order(a, &temporary, &e));
    KEEL_TRY(KEEL__NEW(&temporary, e.start, e.rows + 1));
    KEEL_TRY(KEEL__RUN(&(keel__job){temporary.stream}, row_starts, &keel__no_shape, e.rows + 1,
                       &(keel__entries_args){e}));
    KEEL_TRY(keel__sparse_plan_blocks_in(a, &e, &has_blocks));
    if (!has_blocks) KEEL_TRY(plan_scalar(a, &e));
    a->info.value_count = given->crs.entries;
    a->from_entries = true;
done:
    keel__arrays_release(&temporary);
    return status;
}

static keel_status from_entries(keel_stream *stream, const given_entries *given,
                                const keel_sparse_options *options, keel_sparse **out)
{
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    keel_status status = plan_entries(a, given);
    if (status == KEEL_OK) status = keel_sparse_set_crs_values(a, &given->crs);
    if (status == KEEL_OK && given->crs.on_device) status = keel_stream_wait(stream);
    return keel__sparse_conclude(status, a, out);
}

keel_status keel_sparse_from_triplets(keel_stream *stream, const keel_triplets *triplets,
                                      const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(triplets);
    const keel_triplets *t = triplets;
    return from_entries(
        stream, &(given_entries){{t->rows, t->cols, t->count, NULL, t->col, t->value}, t->row},
        options, out);
}

keel_status keel_sparse_from_crs(keel_stream *stream, const keel_crs *crs,
                                 const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(crs);
    return from_entries(stream, &(given_entries){*crs}, options, out);
}
