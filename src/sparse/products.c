/* Products with vectors. */

#include "dense/view.h"
#include "sparse/matrix.h"

/* One side of a vector over the columns that are not left out; NULL if that side is. */
static keel__reals side_of(const keel_sparse *a, keel__reals x, int left_out, int side)
{
    if (left_out >> side & 1) return (keel__reals){NULL};
    return keel__reals_from(x, side == KEEL__F && !left_out ? a->info.e_cols : 0);
}

/* Splits a target over those columns into one for each side. */
static void split_target(const keel_sparse *a, keel__target whole, int left_out,
                         const keel__sums *sums, keel__target *sides)
{
    for (int s = 0; s < KEEL__SIDES; s++) {
        sides[s] = whole;
        sides[s].y = side_of(a, whole.y, left_out, s);
        sides[s].d = side_of(a, whole.d, left_out, s);
        sides[s].x = side_of(a, whole.x, left_out, s);
        sides[s].sums = sums[s];
    }
}

static keel__pass pass_from(const keel_sparse *a, keel__reals x, int left_out)
{
    return (keel__pass){
        .x = {side_of(a, x, left_out, KEEL__E).at, side_of(a, x, left_out, KEEL__F).at}};
}

static keel_status pass_over_transpose(const keel__job *job, const keel_sparse *a,
                                       keel__pass_kernels kernels, const void *x, keel__target to)
{
    keel__pass pass = {.x[KEEL__F] = x};
    KEEL_PASS(keel__own_target(job, to, a->info.cols, &pass.rows));
    return keel__pass_run(job, &a->transpose, kernels, &pass);
}

static keel_status multiply(const keel__job *job, const keel_sparse *a, int left_out,
                            keel_transpose op, keel__reals x, keel__target to)
{
    keel__pass_kernels kernels = {&keel__tile_multiply, &keel__band_multiply, .left_out = left_out,
                                  .f32_x = x.f32};
    if (!to.y.at) return KEEL_OK;
    if (left_out >> KEEL__F & 1 && a->info.e_cols == 0)
        return op == KEEL_PLAIN ? keel__combine_arrays(job, a->info.rows,
                                                       (keel__combine_args){to.y, to.beta, to.y})
                                : KEEL_OK;
    if (op == KEEL_PLAIN) {
        keel__pass pass = pass_from(a, x, left_out);
        pass.rows = to;
        return keel__pass_run(job, &a->stored, kernels, &pass);
    }

    if (a->over_rows) return pass_over_transpose(job, a, kernels, x.at, to);
    keel__pass pass = {.y = x.at};
    split_target(a, to, left_out, a->sums, pass.out);
    kernels.tiles = &keel__tile_transpose;
    kernels.bands = &keel__band_transpose;
    return keel__pass_run(job, &a->stored, kernels, &pass);
}

keel_status keel__sparse_multiply(const keel__job *job, const keel_sparse *a, keel_transpose op,
                                  double alpha, const double *x, double beta, double *y)
{
    return multiply(job, a, 0, op, keel__doubles(x), (keel__target){{y}, alpha, beta});
}

static keel_status check_operands(const keel_sparse *a, const keel_vector *x, const char *name,
                                  int64_t x_size, const keel_vector *y, int64_t y_size)
{
    KEEL_PASS(keel__vector_check(x, name, x_size, a->arrays.stream));
    KEEL_PASS(keel__vector_check(y, "y", y_size, a->arrays.stream));
    KEEL__REQUIRE(!keel__vectors_overlap(x, y), "%s and y overlap", name);
    return KEEL_OK;
}

keel_status keel_sparse_multiply_part(keel_sparse *a, keel_part part, keel_transpose op,
                                      double alpha, const keel_vector *x, double beta,
                                      keel_vector *y)
{
    KEEL__REQUIRE(a, "the matrix is NULL");
    KEEL__REQUIRE(op == KEEL_PLAIN || op == KEEL_TRANSPOSED, "%d is not a keel_transpose", (int)op);
    int left_out;
    KEEL_PASS(keel__left_out_of(part, &left_out));
    int64_t size[] = {a->info.rows, part == KEEL_PART_E
                                        ? a->info.e_cols
                                        : a->info.cols - (left_out ? a->info.e_cols : 0)};
    KEEL_PASS(check_operands(a, x, "x", size[!op], y, size[op]));
    if (op == KEEL_TRANSPOSED) KEEL_PASS(keel__transpose_expect(a));
    return multiply(&(keel__job){a->arrays.stream}, a, left_out, op, x->data,
                    (keel__target){y->data, alpha, beta});
}

keel_status keel_sparse_multiply(keel_sparse *a, keel_transpose op, double alpha,
                                 const keel_vector *x, double beta, keel_vector *y)
{
    return keel_sparse_multiply_part(a, KEEL_WHOLE, op, alpha, x, beta, y);
}

keel_status keel_sparse_multiply_view(keel_sparse *a, keel_transpose op, keel_view x, keel_view y)
{
    KEEL__REQUIRE(a, "the matrix is NULL");
    KEEL__REQUIRE(x.cols == y.cols, "x has %" PRId64 " columns, but y has %" PRId64, x.cols,
                  y.cols);
    keel_status status;
    keel__arrays temporary = {a->arrays.stream};
    keel_view from, to;
    KEEL_TRY(keel__columns_open(&temporary, x, "x", true, &from));
    KEEL_TRY(keel__columns_open(&temporary, y, "y", false, &to));
    if (keel__views_overlap(from, to)) KEEL_TRY(KEEL_FAIL(KEEL_ERR_ARG, "x and y overlap"));
    for (int64_t j = 0; j < x.cols; j++) {
        keel_vector x_j = keel__column(from, j), y_j = keel__column(to, j);
        KEEL_TRY(keel_sparse_multiply(a, op, 1, &x_j, 0, &y_j));
    }
    KEEL_TRY(keel__columns_write_back(to, y));
done:
    keel__arrays_release(&temporary);
    return status;
}

static keel_status normal_multiply(const keel__job *job, const keel_sparse *a, keel__target to)
{
    if (a->over_rows) {
        KEEL_PASS(multiply(job, a, 0, KEEL_PLAIN, to.x, (keel__target){{a->over_rows}, 1}));
        return multiply(job, a, 0, KEEL_TRANSPOSED, keel__doubles(a->over_rows), to);
    }
    keel__pass pass = pass_from(a, to.x, 0);
    split_target(a, to, 0, a->sums, pass.out);
    return keel__pass_run(
        job, &a->stored,
        (keel__pass_kernels){&keel__tile_normal, &keel__band_normal, .f32_x = to.x.f32}, &pass);
}

keel_status keel__sparse_normal(const keel__job *job, const keel_sparse *a, const double *damping,
                                const double *x, double *y)
{
    return normal_multiply(job, a,
                           (keel__target){{y}, 1, .d = keel__doubles(damping), keel__doubles(x)});
}

keel_status keel__sparse_recur(const keel__job *job, const keel_sparse *a, const double *x,
                               const double *last, keel__recurrence next, double *product)
{
    keel__pass pass = pass_from(a, keel__doubles(x), 0);
    pass.y = last, pass.next = next;
    split_target(a, (keel__target){{product}, next.scale}, 0, a->sums, pass.out);
    return keel__pass_run(job, &a->stored,
                          (keel__pass_kernels){&keel__tile_recur, &keel__band_recur}, &pass);
}

keel_status keel_sparse_normal_multiply(keel_sparse *a, const keel_vector *d, const keel_vector *x,
                                        keel_vector *y)
{
    KEEL__NOT_NULL(a);
    KEEL_PASS(check_operands(a, x, "x", a->info.cols, y, a->info.cols));
    if (d) KEEL_PASS(check_operands(a, d, "d", a->info.cols, y, a->info.cols));
    KEEL_PASS(keel__transpose_expect(a));
    return normal_multiply(
        &(keel__job){a->arrays.stream}, a,
        (keel__target){y->data, 1, .d = d ? d->data : (keel__reals){}, x->data, .d_twice = true});
}

static keel_status transpose_and_square(const keel__job *job, const keel_sparse *a, keel__pass pass,
                                        const keel__sums *square_sums, keel__reals squares)
{
    if (a->info.cols == 0) return KEEL_OK;
    if (a->over_rows && !pass.y)
        return pass_over_transpose(job, a, (keel__pass_kernels){.bands = &keel__band_row_squares},
                                   NULL, (keel__target){squares, 1});
    split_target(a, (keel__target){squares, 1}, 0, square_sums, pass.second);
    return keel__pass_run(job, &a->stored,
                          (keel__pass_kernels){&keel__tile_squares, &keel__band_transpose}, &pass);
}

keel_status keel__sparse_gradient(const keel__job *job, const keel_sparse *a, const double *y,
                                  double *product, const keel__sums *square_sums, double *squares)
{
    keel__pass pass = {.y = y};
    split_target(a, (keel__target){{product}, 1}, 0, a->sums, pass.out);
    return transpose_and_square(job, a, pass, square_sums, keel__doubles(squares));
}

keel_status keel_sparse_squared_norms(keel_sparse *a, keel_vector *norms)
{
    KEEL__NOT_NULL(a);
    KEEL_PASS(keel__vector_check(norms, "norms", a->info.cols, a->arrays.stream));
    KEEL_PASS(keel__transpose_for_squares(a));
    return transpose_and_square(&(keel__job){a->arrays.stream}, a, (keel__pass){}, a->sums,
                                norms->data);
}

static void want_shape(keel__wanted *wanted, const keel_sparse *a, const keel__kernel *kernel,
                       keel__shape shape)
{
    shape.exact = a->exact;
    keel__want(wanted, kernel, &shape);
}

void keel__sparse_want(keel__wanted *wanted, const keel_sparse *a, const keel__kernel *for_tiles)
{
    const keel__storage *stored = &a->stored;
    keel__want(wanted, &keel__combine, &keel__no_shape);
    keel__want(wanted, &keel__fold, &keel__no_shape);
    for (int g = 0; g < stored->group_count; g++) {
        want_shape(wanted, a, &keel__tile_multiply, stored->groups[g].shape);
        want_shape(wanted, a, for_tiles, stored->groups[g].shape);
    }
    if (stored->bands.count > 0) want_shape(wanted, a, &keel__band_multiply, stored->band_shape);
    if (a->over_rows) keel__want(wanted, &keel__band_multiply, &a->transpose.band_shape);
    for (int s = 0; for_tiles == &keel__tile_schur && s < KEEL__SIDES; s++) {
        keel__shape shape = keel__diagonal_shape(&stored->side[s]);
        keel__want(wanted, &keel__diagonal_factor, &shape);
    }
}
