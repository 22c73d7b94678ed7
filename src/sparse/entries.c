/* Matrices from triplets, CRS and BSR. */
#include "sparse/matrix.h"

/* Triplets have rows, and CRS has offsets. */
typedef struct given_entries {
    keel_crs crs;
    const int32_t *row;
} given_entries;

static keel__offsets indices_of(const keel_crs *crs, const void *at)
{
    return (keel__offsets){(void *)at, crs->index_type == KEEL_INT64};
}

static keel_status check_outline(const given_entries *given, bool compressed)
{
    const keel_crs *crs = &given->crs;
    KEEL_PASS(keel__count_check(crs->rows, "rows"));
    KEEL_PASS(keel__count_check(crs->cols, "columns"));
    KEEL_PASS(keel__count_check(crs->entries, "entries"));
    KEEL_PASS(keel__precision_check(crs->precision));
    KEEL__REQUIRE((unsigned)crs->index_type <= KEEL_INT64, "%d is not an index type",
                  (int)crs->index_type);
    KEEL__REQUIRE(crs->entries == 0 ||
                      ((compressed ? crs->offsets : given->row) && crs->columns && crs->values),
                  "an array of the entries is NULL");
    if (!crs->offsets) return KEEL_OK;
    keel__offsets offsets = indices_of(crs, crs->offsets);
    KEEL__REQUIRE(keel__offset(offsets, 0) == 0 && keel__offset(offsets, crs->rows) == crs->entries,
                  "the offsets run from %" PRId64 " to %" PRId64 ", not from 0 to the %" PRId64
                  " entries",
                  keel__offset(offsets, 0), keel__offset(offsets, crs->rows), crs->entries);
    return KEEL_OK;
}

static keel_status refuse_row(const keel_crs *crs, int64_t row)
{
    keel__offsets offsets = indices_of(crs, crs->offsets);
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "row %" PRId64 " has the entries from %" PRId64 " up to %" PRId64, row,
                     keel__offset(offsets, row), keel__offset(offsets, row + 1));
}

static keel_status refuse_entry(const given_entries *given, int64_t k)
{
    const keel_crs *crs = &given->crs;
    return KEEL_FAIL(
        KEEL_ERR_ARG,
        "entry %" PRId64 " is at (%" PRId64 ", %" PRId64 "), outside the %" PRId64 " by %" PRId64
        " matrix",
        k, given->row ? given->row[k] : keel__range_of(indices_of(crs, crs->offsets), crs->rows, k),
        keel__offset(indices_of(crs, crs->columns), k), crs->rows, crs->cols);
}

static keel_status upload_indices(keel__arrays *arrays, int64_t count, keel__offsets host,
                                  keel__offsets *out)
{
    out->wide = host.wide;
    return keel__arrays_add(arrays, count, host.wide ? 8 : 4, host.at, KEEL__UNSET, &out->at);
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
        KEEL_PASS(
            upload_indices(temporary, crs->rows + 1, indices_of(crs, crs->offsets), &args.offsets));
        KEEL_PASS(KEEL__RUN(&job, check_offsets, &keel__no_shape, crs->rows, &args));
        KEEL_PASS(KEEL__FETCH(job.stream, found, args.found));
        if (found.bad_row != KEEL__NONE) return refuse_row(crs, found.bad_row);
    }
    KEEL_PASS(
        upload_indices(temporary, crs->entries, indices_of(crs, crs->columns), &args.columns));
    KEEL_PASS(KEEL__NEW_FROM(temporary, args.e.row, crs->entries, given->row));
    args.e.col = args.columns.at;
    if (args.columns.wide) KEEL_PASS(KEEL__NEW(temporary, args.e.col, crs->entries));
    KEEL_PASS(KEEL__RUN(&job, take_entries, &keel__no_shape, crs->entries, &args));
    KEEL_PASS(KEEL__RUN(&job, check_entry_order, &keel__no_shape, crs->entries, &args));
    KEEL_PASS(KEEL__FETCH(job.stream, found, args.found));
    if (found.bad_entry != KEEL__NONE) return refuse_entry(given, found.bad_entry);
    *in_order = found.out_of_order == KEEL__NONE;
    *out = args.e;
    return KEEL_OK;
}

/* Sorts the entries, merges those at one place, and keeps the way back. */
static keel_status put_in_order(keel_sparse *a, keel__arrays *temporary, keel__entries *e)
{
    keel__job job = {temporary->stream};
    keel__merge_args args = {{e->count}, *e, *e};
    keel__merging *m = &args.merging;
    keel__list first;
    KEEL_PASS(KEEL__NEW(&a->arrays, m->order, m->given));
    KEEL_PASS(keel__sort(&job, m->given, e->col, e->cols, NULL, m->order));
    KEEL_PASS(keel__sort(&job, m->given, e->row, e->rows, m->order, m->order));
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

static keel_status plan_entries(keel_sparse *a, const given_entries *given, bool compressed)
{
    KEEL_PASS(check_outline(given, compressed));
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

static keel_status from_entries(keel_stream *stream, const given_entries *given, bool compressed,
                                const keel_sparse_options *options, keel_sparse **out)
{
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    keel_status status = plan_entries(a, given, compressed);
    if (status == KEEL_OK)
        status = keel_sparse_set_values(a, given->crs.precision, given->crs.values);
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
        false, options, out);
}

keel_status keel_sparse_from_crs(keel_stream *stream, const keel_crs *crs,
                                 const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(crs);
    return from_entries(stream, &(given_entries){*crs}, true, options, out);
}

static keel_status uniform_blocks(int64_t count, int size, keel_block **blocks)
{
    KEEL_PASS(KEEL__HOST_NEW(*blocks, count));
    for (int32_t i = 0; i < count; i++) (*blocks)[i] = (keel_block){size, i * size};
    return KEEL_OK;
}

/* Indices beyond 32 bits become -1, which the structure's check refuses. */
static keel_status narrowed(int64_t count, keel__offsets from, int32_t **to)
{
    KEEL_PASS(KEEL__HOST_NEW(*to, count));
    for (int64_t i = 0; from.at && i < count; i++) {
        int64_t index = keel__offset(from, i);
        (*to)[i] = index == (int32_t)index ? (int32_t)index : -1;
    }
    return KEEL_OK;
}

static keel_status plan_bsr(keel_sparse *a, const keel_crs *bsr, int height, int width)
{
    KEEL__REQUIRE(height > 0 && width > 0, "BSR's blocks are %d by %d", height, width);
    KEEL_PASS(check_outline(&(given_entries){*bsr}, true));
    KEEL_PASS(keel__count_check(bsr->rows * height, "rows"));
    KEEL_PASS(keel__count_check(bsr->cols * width, "columns"));
    keel_status status;
    keel_block *rows = NULL, *cols = NULL;
    int32_t *first_cell = NULL, *cell_block = NULL;
    KEEL_TRY(uniform_blocks(bsr->rows, height, &rows));
    KEEL_TRY(uniform_blocks(bsr->cols, width, &cols));
    KEEL_TRY(narrowed(bsr->rows + 1, indices_of(bsr, bsr->offsets), &first_cell));
    KEEL_TRY(narrowed(bsr->entries, indices_of(bsr, bsr->columns), &cell_block));
    keel_structure structure = {bsr->rows, bsr->cols,  bsr->entries, rows,
                                cols,      first_cell, cell_block};
    KEEL_TRY(keel__sparse_plan(a, &structure, false));
    KEEL_TRY(keel_sparse_set_values(a, bsr->precision, bsr->values));
done:
    free(rows);
    free(cols);
    free(first_cell);
    free(cell_block);
    return status;
}

keel_status keel_sparse_from_bsr(keel_stream *stream, const keel_crs *bsr, int height, int width,
                                 const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(bsr);
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    return keel__sparse_conclude(plan_bsr(a, bsr, height, width), a, out);
}
