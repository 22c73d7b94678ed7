/* What all sparse matrices have: a size, and products with vectors. */
#include "sparse/matrix.h"

void keel_sparse_destroy(keel_sparse *a)
{
    if (!a) return;
    keel__arrays_release(&a->arrays);
    free(a->sets);
    free(a->groups);
    free(a);
}

int64_t keel_sparse_rows(const keel_sparse *a)
{
    return a->rows;
}

int64_t keel_sparse_cols(const keel_sparse *a)
{
    return a->cols;
}

/* Tiles add E's sums in place, so the old values there are scaled first. */
static keel_status start_columns(const keel__job *job, const keel_sparse *a, keel__column_sums sums,
                                 double beta)
{
    if (!sums.columns || beta == 1) return KEEL_OK;
    for (const keel__set *set = a->sets; set < a->sets + a->set_count; set++)
        if (set->eliminated)
            KEEL_PASS(
                keel__axpby(job, set->columns, 0, NULL, beta, sums.columns + set->place.column));
    return KEEL_OK;
}

static keel_status finish_columns(const keel__job *job, const keel_sparse *a,
                                  keel__column_sums sums, double beta)
{
    if (!sums.columns) return KEEL_OK;
    KEEL_PASS(keel__sums_reduce(job, &sums.f));
    for (const keel__set *set = a->sets; set < a->sets + a->set_count; set++) {
        keel__fold_args args = {sums.f, set->place.side, 1, beta,
                                .y = sums.columns + set->place.column};
        if (!set->eliminated) KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape, set->columns, &args));
    }
    return KEEL_OK;
}

static keel_status sum_over_rows(const keel__job *job, const keel_sparse *a,
                                 const keel__kernel *kernel, keel__tile_transpose_args args,
                                 double beta)
{
    keel__range range = {0};
    if (!args.product.columns || !args.squares.columns) range.only_sums = a->f_sums;
    KEEL_PASS(start_columns(job, a, args.product, beta));
    KEEL_PASS(start_columns(job, a, args.squares, 0));
    for (const keel__group *group = a->groups; group < a->groups + a->group_count; group++) {
        args.tiles = group->tiles;
        range.count = group->tiles.count;
        KEEL_PASS(
            keel__run(job, (keel__launch){kernel, &group->shape, .range = range, .args = &args}));
    }
    KEEL_PASS(finish_columns(job, a, args.squares, 0));
    return finish_columns(job, a, args.product, beta);
}

keel_status keel__blocks_gradient(const keel__job *job, const keel_sparse *a, const double *y,
                                  double *product, keel__column_sums squares)
{
    keel__tile_transpose_args args = {
        .alpha = 1, .y = y, .product = {product, a->f_sums}, .squares = squares};
    return sum_over_rows(job, a, &keel__tile_transpose, args, 0);
}

keel_status keel__sparse_multiply(const keel__job *job, const keel_sparse *a, keel_transpose op,
                                  double alpha, const double *x, double beta, double *y)
{
    if (a->scalar)
        return keel__crs_multiply_by(job, (keel__crs_multiply_args){a->crs[op], alpha, x, beta, y});
    if (op == KEEL_TRANSPOSED) {
        keel__tile_transpose_args args = {.alpha = alpha, .y = x, .product = {y, a->f_sums}};
        return sum_over_rows(job, a, &keel__tile_transpose, args, beta);
    }
    for (const keel__group *group = a->groups; group < a->groups + a->group_count; group++)
        KEEL_PASS(KEEL__RUN(job, tile_multiply, &group->shape, group->tiles.count,
                            &(keel__tile_multiply_args){group->tiles, alpha, x, beta, y}));
    return KEEL_OK;
}

keel_status keel_sparse_multiply(keel_sparse *a, keel_transpose op, double alpha,
                                 const keel_vector *x, double beta, keel_vector *y)
{
    KEEL__NOT_NULL(a);
    KEEL__REQUIRE(op == KEEL_PLAIN || op == KEEL_TRANSPOSED, "%d is not a keel_transpose", (int)op);
    keel__job job = {.stream = a->arrays.stream};
    KEEL_PASS(keel__vector_check(x, "x", op == KEEL_PLAIN ? a->cols : a->rows, job.stream));
    KEEL_PASS(keel__vector_check(y, "y", op == KEEL_PLAIN ? a->rows : a->cols, job.stream));
    KEEL__REQUIRE(x != y, "x and y are the same vector");
    return keel__sparse_multiply(&job, a, op, alpha, x->data, beta, y->data);
}

keel_status keel_sparse_squared_norms(keel_sparse *a, keel_vector *norms)
{
    KEEL__NOT_NULL(a);
    keel__job job = {.stream = a->arrays.stream};
    KEEL_PASS(keel__vector_check(norms, "norms", a->cols, job.stream));
    if (a->scalar) return keel__crs_squared_norms(a, norms->data);
    return keel__blocks_gradient(&job, a, NULL, NULL, (keel__column_sums){norms->data, a->f_sums});
}

/* y = A^T A x + beta y */
static keel_status normal_multiply(const keel__job *job, const keel_sparse *a, const double *x,
                                   double beta, double *y)
{
    if (!a->scalar)
        return sum_over_rows(
            job, a, &keel__tile_normal,
            (keel__tile_transpose_args){.alpha = 1, .y = x, .product = {y, a->f_sums}}, beta);
    keel_status status;
    keel__arrays temporary = {.stream = job->stream};
    double *ax;
    KEEL_TRY(KEEL__NEW(&temporary, ax, a->rows));
    KEEL_TRY(keel__sparse_multiply(job, a, KEEL_PLAIN, 1, x, 0, ax));
    KEEL_TRY(keel__sparse_multiply(job, a, KEEL_TRANSPOSED, 1, ax, beta, y));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_sparse_normal_multiply(keel_sparse *a, const keel_vector *d, const keel_vector *x,
                                        keel_vector *y)
{
    KEEL__NOT_NULL(a);
    keel__job job = {.stream = a->arrays.stream};
    KEEL_PASS(keel__vector_check(x, "x", a->cols, job.stream));
    KEEL_PASS(keel__vector_check(y, "y", a->cols, job.stream));
    KEEL__REQUIRE(y != x && y != d, "y is the same vector as x or d");
    if (!d) return normal_multiply(&job, a, x->data, 0, y->data);
    KEEL_PASS(keel__vector_check(d, "d", a->cols, job.stream));
    KEEL_PASS(
        KEEL__RUN(&job, combine, &keel__no_shape, a->cols,
                  &(keel__combine_args){1, d->data, x->data, 0, y->data, .weight_twice = true}));
    return normal_multiply(&job, a, x->data, 1, y->data);
}
