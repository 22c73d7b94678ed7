/* Scalar matrices: built from triplets on the device, with the transpose stored too. */
#include "sparse/matrix.h"
#include "sparse/order.h"

static keel_status check_triplets(const keel_triplets *t)
{
    KEEL__REQUIRE(t->rows >= 0 && t->rows <= INT32_MAX && t->cols >= 0 && t->cols <= INT32_MAX &&
                      t->count >= 0 && t->count <= INT32_MAX,
                  "%" PRId64 " by %" PRId64 " with %" PRId64 " entries: each must be 0 to 2^31 - 1",
                  t->rows, t->cols, t->count);
    KEEL__REQUIRE(t->count == 0 || (t->row && t->col && t->value), "an array of triplets is NULL");
    for (int64_t k = 0; k < t->count; k++)
        KEEL__REQUIRE(
            t->row[k] >= 0 && t->row[k] < t->rows && t->col[k] >= 0 && t->col[k] < t->cols,
            "triplet %" PRId64 " is at (%d, %d), outside the %" PRId64 " by %" PRId64 " matrix", k,
            t->row[k], t->col[k], t->rows, t->cols);
    return KEEL_OK;
}

/* `args` brings the triplets, the number of rows and room for `entry`. */
static keel_status compress(keel_sparse *a, keel__crs_build_args args, int64_t cols, int32_t *order,
                            keel__crs *out)
{
    keel__job job = {.stream = a->arrays.stream};
    const keel__shape *shape = &(keel__shape){.width = {1}};
    int32_t entries;
    args.order = order;
    KEEL_PASS(keel__sort(&job, args.count, args.col, cols, NULL, order));
    KEEL_PASS(keel__sort(&job, args.count, args.row, args.crs.rows, order, order));
    KEEL_PASS(KEEL__RUN(&job, crs_mark, shape, args.count + 1, &args));
    KEEL_PASS(keel__scan(&job, args.count + 1, args.entry));
    KEEL_PASS(KEEL__FETCH(job.stream, entries, args.entry + args.count));

    args.crs.entries = entries;
    KEEL_PASS(KEEL__NEW(&a->arrays, args.crs.start, args.crs.rows + 1));
    KEEL_PASS(KEEL__NEW(&a->arrays, args.crs.col, entries));
    KEEL_PASS(KEEL__NEW(&a->arrays, args.crs.value, entries));
    KEEL_PASS(KEEL__RUN(&job, crs_merge, shape, args.count, &args));
    KEEL_PASS(KEEL__RUN(&job, crs_start, shape, args.crs.rows + 1, &args));
    *out = args.crs;
    return KEEL_OK;
}

keel_status keel_sparse_from_triplets(keel_stream *stream, const keel_triplets *triplets,
                                      keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__NOT_NULL(triplets);
    KEEL_PASS(check_triplets(triplets));

    keel_status status;
    keel_sparse *a = NULL;
    keel__arrays temporary = {.stream = stream};
    int64_t count = triplets->count;
    int32_t *row, *col, *order, *entry;
    double *value;
    KEEL_PASS(KEEL__HOST_NEW(a, 1));
    *a = (keel_sparse){
        .arrays.stream = stream, .rows = triplets->rows, .cols = triplets->cols, .scalar = true};
    KEEL_TRY(KEEL__NEW_FROM(&temporary, row, count, triplets->row));
    KEEL_TRY(KEEL__NEW_FROM(&temporary, col, count, triplets->col));
    KEEL_TRY(KEEL__NEW_FROM(&temporary, value, count, triplets->value));
    KEEL_TRY(KEEL__NEW(&temporary, order, count));
    KEEL_TRY(KEEL__NEW(&temporary, entry, count + 1));
    keel__crs_build_args plain = {count, row, col, value, .entry = entry, .crs.rows = a->rows};
    keel__crs_build_args flipped = {count, col, row, value, .entry = entry, .crs.rows = a->cols};
    KEEL_TRY(compress(a, plain, a->cols, order, &a->crs[KEEL_PLAIN]));
    KEEL_TRY(compress(a, flipped, a->rows, order, &a->crs[KEEL_TRANSPOSED]));
    *out = a;
    a = NULL;
done:
    keel__arrays_release(&temporary);
    keel_sparse_destroy(a);
    return status;
}

/* A team of about half the mean row length. */
static keel__shape team_for(const keel_stream *stream, const keel__crs *crs)
{
    int team = 1;
    while (team < stream->backend->launches->largest_team && 2 * crs->rows * team < crs->entries)
        team *= 2;
    return (keel__shape){.width = {team}};
}

keel_status keel__crs_prepare(const keel_sparse *a)
{
    for (int op = 0; op < 2; op++) {
        keel__shape shape = team_for(a->arrays.stream, &a->crs[op]);
        KEEL_PASS(keel__prepare(a->arrays.stream, &keel__crs_multiply, &shape));
    }
    return KEEL_OK;
}

keel_status keel__crs_multiply_by(const keel__job *job, keel__crs_multiply_args args)
{
    keel__shape shape = team_for(job->stream, &args.crs);
    return KEEL__RUN(job, crs_multiply, &shape, args.crs.rows * shape.width[0], &args);
}

static keel_status run_on_columns(const keel_sparse *a, const keel__kernel *kernel,
                                  keel_transpose op, double *of_column)
{
    keel__shape shape = team_for(a->arrays.stream, &a->crs[op]);
    keel__crs_columns_args args = {a->crs[op], op == KEEL_TRANSPOSED, of_column};
    return keel__run(&(keel__job){a->arrays.stream},
                     (keel__launch){kernel, &shape, .range.count = args.crs.rows * shape.width[0],
                                    .args = &args});
}

keel_status keel__crs_scale_columns(const keel_sparse *a, double *scale)
{
    KEEL_PASS(run_on_columns(a, &keel__crs_scale, KEEL_PLAIN, scale));
    return run_on_columns(a, &keel__crs_scale, KEEL_TRANSPOSED, scale);
}

keel_status keel__crs_squared_norms(const keel_sparse *a, double *norms)
{
    return run_on_columns(a, &keel__crs_squares, KEEL_TRANSPOSED, norms);
}

keel_status keel__crs_invert_diagonal(const keel__job *job, const keel_sparse *a, double *inverse,
                                      bool *possible)
{
    *possible = false;
    if (!a->scalar || a->rows != a->cols) return KEEL_OK;
    keel__crs_jacobi_args args = {a->crs[0], a->crs[1], inverse, &job->scratch->result};
    keel__shape shape = team_for(job->stream, &args.crs);
    double faults;
    KEEL_PASS(KEEL__RUN(job, crs_jacobi, &shape, a->rows, &args));
    KEEL_PASS(KEEL__FETCH(job->stream, faults, args.faults));
    *possible = faults == 0;
    return KEEL_OK;
}
