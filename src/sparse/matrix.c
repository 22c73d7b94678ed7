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
    for (const keel__set *set = a->sets; set < a->sets + a->set_count; set++)
        if (set->eliminated && beta != 1)
            KEEL_PASS(
                keel__axpby(job, set->columns, 0, NULL, beta, sums.columns + set->place.column));
    return KEEL_OK;
}

static keel_status finish_columns(const keel__job *job, const keel_sparse *a,
                                  keel__column_sums sums, double beta)
{
    KEEL_PASS(keel__sums_reduce(job, &sums.f));
    for (const keel__set *set = a->sets; set < a->sets + a->set_count; set++) {
        keel__fold_args args = {sums.f, set->place.side, 1, beta,
                                .y = sums.columns + set->place.column};
        if (!set->eliminated) KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape, set->columns, &args));
    }
    return KEEL_OK;
}

static keel_status transpose_blocks(const keel__job *job, const keel_sparse *a,
                                    keel__tile_transpose_args args, double beta)
{
    KEEL_PASS(start_columns(job, a, args.product, beta));
    if (args.squares.columns) KEEL_PASS(start_columns(job, a, args.squares, 0));
    for (const keel__group *group = a->groups; group < a->groups + a->group_count; group++) {
        args.tiles = group->tiles;
        KEEL_PASS(KEEL__RUN(job, tile_transpose, &group->shape, group->tiles.count, &args));
    }
    if (args.squares.columns) KEEL_PASS(finish_columns(job, a, args.squares, 0));
    return finish_columns(job, a, args.product, beta);
}

keel_status keel__blocks_gradient(const keel__job *job, const keel_sparse *a, const double *y,
                                  double *product, keel__column_sums squares)
{
    keel__tile_transpose_args args = {
        .alpha = 1, .y = y, .product = {product, a->f_sums}, .squares = squares};
    return transpose_blocks(job, a, args, 0);
}

keel_status keel__sparse_multiply(const keel__job *job, const keel_sparse *a, keel_transpose op,
                                  double alpha, const double *x, double beta, double *y)
{
    if (a->scalar)
        return keel__crs_multiply_by(job, (keel__crs_multiply_args){a->crs[op], alpha, x, beta, y});
    if (op == KEEL_TRANSPOSED) {
        keel__tile_transpose_args args = {.alpha = alpha, .y = x, .product = {y, a->f_sums}};
        return transpose_blocks(job, a, args, beta);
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
