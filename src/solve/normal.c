#include "solve/normal.h"

#include "dense/factor.h"

static int first_side(const keel__normal *n)
{
    return n->method == KEEL_METHOD_CGNR ? KEEL__E : KEEL__F;
}

static bool is_by_blocks(const keel__normal *n)
{
    return n->preconditioner == KEEL_PRECONDITIONER_BLOCK_JACOBI ||
           n->preconditioner == KEEL_PRECONDITIONER_SCHUR_JACOBI;
}

keel_status keel__normal_create(keel_stream *stream, int64_t cols, keel__normal *n)
{
    n->arrays.stream = stream;
    if (n->preconditioner == KEEL_PRECONDITIONER_JACOBI)
        KEEL_PASS(KEEL__NEW(&n->arrays, n->inverse_diagonal, cols));
    for (int s = first_side(n); is_by_blocks(n) && s < KEEL__SIDES; s++) {
        KEEL_PASS(keel__triangles_check(n->a, s));
        KEEL_PASS(keel__sums_create(&n->arrays, n->a, s, true, &n->sums[s]));
        KEEL_PASS(KEEL__NEW(&n->arrays, n->t[s], n->a->stored.side[s].triangles));
    }
    if (n->method == KEEL_METHOD_CGNR) return keel__cg_reserve(&n->arrays, cols, &n->work);

    int64_t size = cols - n->a->info.e_cols;
    KEEL_PASS(keel_schur_create(n->a, &n->schur));
    KEEL_PASS(KEEL__NEW(&n->arrays, n->rhs, size));
    if (n->method == KEEL_METHOD_SCHUR) return keel__cg_reserve(&n->arrays, size, &n->work);
    KEEL_PASS(
        keel__factor_allocate(KEEL_CHOLESKY, (keel_view){stream, .rows = size, size}, &n->factor));
    return keel__explicit_create(&n->arrays, n->a, keel__factor_room(n->factor).stride,
                                 &n->explicit_schur);
}

void keel__normal_release(keel__normal *n)
{
    keel_factor_destroy(n->factor);
    keel_schur_destroy(n->schur);
    keel__arrays_release(&n->arrays);
    *n = (keel__normal){};
}

keel_status keel__normal_take_values(const keel__job *job, keel__normal *n)
{
    return n->schur ? keel__schur_take_values(job, n->schur) : KEEL_OK;
}

keel_status keel__invert_column_norms(const keel__job *job, const keel_sparse *a,
                                      const double *damping, bool root, double *inverse)
{
    KEEL_PASS(keel__sparse_gradient(job, a, NULL, NULL, a->sums, inverse));
    return KEEL__RUN(
        job, invert, &keel__no_shape, a->info.cols,
        &(keel__invert_args){1, inverse, damping, root, inverse, &job->scratch->result});
}

/* Where a side starts among the unknowns of CG. */
static int64_t side_start(const keel__normal *n, int side)
{
    return side > first_side(n) ? n->a->info.e_cols : 0;
}

static keel_status solve_blocks(const keel__job *job, const void *context, const double *x,
                                double *y)
{
    const keel__normal *n = context;
    for (int s = first_side(n); s < KEEL__SIDES; s++) {
        int64_t at = side_start(n, s);
        KEEL_PASS(keel__diagonal_solve_blocks(
            job, (keel__diagonal_solve_args){n->a->stored.side[s], n->t[s], x + at, NULL, y + at}));
    }
    return KEEL_OK;
}

/* Schur-Jacobi's blocks are there already. A block that cannot be factored gives NaNs, at which CG
 * breaks down. */
static keel_status precondition(const keel__job *job, const keel__normal *n, const double *damping,
                                keel__cg *cg)
{
    if (n->preconditioner == KEEL_PRECONDITIONER_CUSTOM) cg->preconditioner = n->custom;
    if (n->preconditioner == KEEL_PRECONDITIONER_JACOBI) {
        cg->weight = n->inverse_diagonal + n->a->info.cols - cg->size;
        return keel__invert_column_norms(job, n->a, damping, false, n->inverse_diagonal);
    }
    for (int s = first_side(n); is_by_blocks(n) && s < KEEL__SIDES; s++) {
        cg->preconditioner = (keel__operator){solve_blocks, n};
        if (n->preconditioner == KEEL_PRECONDITIONER_BLOCK_JACOBI)
            KEEL_PASS(keel__sparse_gram(job, n->a, s, &n->sums[s], n->t[s]));
        KEEL_PASS(keel__diagonal_factor_blocks(
            job, (keel__diagonal_factor_args){n->a->stored.side[s], n->t[s],
                                              damping + (s == KEEL__F ? n->a->info.e_cols : 0),
                                              n->t[s]}));
    }
    return KEEL_OK;
}

static keel_status multiply_schur(const keel__job *job, const void *context, const double *x,
                                  double *y)
{
    return keel__schur_multiply(job, context, x, keel__doubles(y));
}

static keel_status solve_densely(const keel__job *job, const keel__normal *n, double *x,
                                 keel__progress *progress)
{
    keel_view s = keel__factor_room(n->factor),
              rhs = keel_column_major(job->stream, KEEL_F64, n->rhs, s.rows, 1, s.rows),
              solution = rhs;
    keel__kept_error error;
    solution.data = x;
    KEEL_PASS(keel__explicit_form(job, n->schur, &n->explicit_schur, s.data));
    keel__error_keep(&error);
    keel_status status = keel_factor_update(n->factor, s);
    *progress = (keel__progress){status == KEEL_OK ? KEEL__FACTORED : KEEL__INDEFINITE};
    if (status != KEEL_ERR_NUMERIC) KEEL_PASS(status);
    keel__error_restore(&error);
    KEEL_PASS(keel__shares_agree(job, KEEL_OK, status));
    KEEL_PASS(status == KEEL_OK ? keel_factor_solve(n->factor, rhs, solution)
                                : keel_view_zero(solution));
    return keel__shares_sum(job, x, s.rows, 0); /* LAPACK's last bits depend on its threads */
}

keel_status keel__normal_solve(const keel__job *job, keel__normal *n, int64_t cols,
                               const double *damping, keel__cg_args run, keel__watch watch,
                               keel__progress *progress)
{
    keel__cg_args work = n->work;
    work.limits = run.limits, work.b = run.b, work.x = run.x;
    if (n->method == KEEL_METHOD_CGNR) {
        keel__cg cg = {cols, n->matrix, .recomputes = true, .with_e = true};
        KEEL_PASS(precondition(job, n, damping, &cg));
        return keel__cg_solve(job, cg, work, watch, progress);
    }
    bool schur_jacobi = n->preconditioner == KEEL_PRECONDITIONER_SCHUR_JACOBI;
    keel__cg cg = {keel_schur_size(n->schur), {multiply_schur, n->schur}};
    work.b = n->rhs;
    work.x += n->a->info.e_cols;
    KEEL_PASS(keel__schur_take_damping(job, n->schur, damping, NULL));
    KEEL_PASS(keel__schur_eliminate(job, n->schur, run.b, &n->sums[KEEL__F], n->rhs,
                                    schur_jacobi ? n->t[KEEL__F] : NULL));
    if (n->method == KEEL_METHOD_DENSE_SCHUR) {
        KEEL_PASS(solve_densely(job, n, work.x, progress));
    } else {
        KEEL_PASS(precondition(job, n, damping, &cg));
        KEEL_PASS(keel__cg_solve(job, cg, work, watch, progress));
    }
    return keel__schur_substitute(job, n->schur, run.b, run.x);
}
