/* Finds the dense blocks in a scalar matrix: runs of rows with the same columns, and runs of
 * columns that always occur together. */
#include "sparse/matrix.h"

enum { LEAST_MEAN_CELL = 4 }; /* entries; with fewer, scalar CRS is faster */

static keel_status find_corners(keel__arrays *temporary, keel__detect_args *args)
{
    keel__job job = {temporary->stream};
    const keel__entries *e = &args->e;
    keel__list rows, cols, corners;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args->row_state, e->rows, 0xff));
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args->col_state, e->cols, 0xff));
    KEEL_PASS(KEEL__NEW(temporary, args->is_corner, e->count));
    KEEL_PASS(KEEL__RUN(&job, detect_joins, &keel__no_shape, e->count, args));
    KEEL_PASS(KEEL__RUN(&job, detect_corners, &keel__no_shape, e->count, args));
    KEEL_PASS(
        keel__select(temporary, e->rows, (int32_t *)args->row_state, KEEL__JOINED, false, &rows));
    KEEL_PASS(
        keel__select(temporary, e->cols, (int32_t *)args->col_state, KEEL__JOINED, false, &cols));
    KEEL_PASS(keel__select(temporary, e->count, args->is_corner, 1, true, &corners));
    args->row_blocks = rows.count, args->row_start = rows.at;
    args->col_blocks = cols.count, args->col_start = cols.at;
    args->cells = corners.count, args->corner = corners.at;
    return KEEL_OK;
}

/* Into a new array on the host, with `end` as one more. */
static keel_status fetch_list(keel_stream *stream, int64_t count, const int32_t *from, int64_t end,
                              int32_t **to)
{
    KEEL_PASS(KEEL__HOST_NEW(*to, count + 1));
    (*to)[count] = (int32_t)end;
    return keel_download(stream, *to, from, count * (int64_t)sizeof *from);
}

static keel_status fetch_blocks(keel_stream *stream, int64_t count, const int32_t *from,
                                int64_t end, keel_block **to)
{
    keel_status status;
    int32_t *start = NULL;
    KEEL_TRY(fetch_list(stream, count, from, end, &start));
    KEEL_TRY(KEEL__HOST_NEW(*to, count));
    for (int64_t i = 0; i < count; i++) (*to)[i] = (keel_block){start[i + 1] - start[i], start[i]};
done:
    free(start);
    return status;
}

static keel_status plan_found(keel_sparse *a, keel__arrays *temporary, keel__detect_args *args)
{
    keel_status status;
    keel__job job = {temporary->stream};
    keel_block *cols = NULL;
    int32_t *first_cell = NULL, *cell_block = NULL, *corner = NULL;
    int64_t *position = NULL;
    KEEL_TRY(KEEL__NEW(temporary, args->cell_block, args->cells));
    KEEL_TRY(KEEL__NEW(temporary, args->first_cell, args->row_blocks));
    KEEL_TRY(KEEL__RUN(&job, detect_cells, &keel__no_shape, args->cells, args));
    KEEL_TRY(KEEL__RUN(&job, detect_rows, &keel__no_shape, args->row_blocks, args));
    KEEL_TRY(
        fetch_blocks(job.stream, args->row_blocks, args->row_start, args->e.rows, &a->found_rows));
    KEEL_TRY(fetch_blocks(job.stream, args->col_blocks, args->col_start, args->e.cols, &cols));
    KEEL_TRY(fetch_list(job.stream, args->row_blocks, args->first_cell, args->cells, &first_cell));
    KEEL_TRY(fetch_list(job.stream, args->cells, args->cell_block, 0, &cell_block));
    KEEL_TRY(fetch_list(job.stream, args->cells, args->corner, 0, &corner));
    KEEL_TRY(KEEL__HOST_NEW(position, args->cells));
    for (int64_t i = 0; i < args->cells; i++) position[i] = corner[i];
    keel_structure structure = {
        args->row_blocks, args->col_blocks, args->cells, a->found_rows, cols,
        first_cell,       cell_block,       position,    args->e.count};
    KEEL_TRY(keel__sparse_plan(a, &structure, true));
done:

    free(cols);
    free(first_cell);
    free(cell_block);
    free(corner);
    free(position);
    return status;
}

keel_status keel__sparse_plan_blocks_in(keel_sparse *a, const keel__entries *entries, bool *found)
{
    keel__arrays temporary = {a->arrays.stream};
    keel__detect_args args = {*entries};
    keel_status status = find_corners(&temporary, &args);
    *found = args.cells > 0 && LEAST_MEAN_CELL * args.cells <= entries->count;
    if (status == KEEL_OK && *found) status = plan_found(a, &temporary, &args);
    keel__arrays_release(&temporary);
    return status;
}
