/* The system that a solver works on: products with it, and measures of it. */
#include "solve/solver.h"

static keel_status compare_blocks(keel_solver *s)
{
    keel_block *blocks = NULL;
    uint64_t token = 0;
    KEEL_PASS(KEEL__HOST_NEW(blocks, s->a->info.col_blocks));
    keel_status status = keel_sparse_get_col_blocks(s->a, blocks);
    for (int64_t b = s->a->info.e_blocks; b < s->a->info.col_blocks; b++)
        token = KEEL__TOKEN((double)(token >> 12), blocks[b].size);
    free(blocks);
    KEEL_PASS(status);
    double least = (double)(token >> 12), most = least;
    KEEL_PASS(keel__shares_join(&s->job, fmin, &least));
    KEEL_PASS(keel__shares_join(&s->job, fmax, &most));
    s->blocks_differ = least != most;
    keel_preconditioner asked = s->plan.preconditioner;
    KEEL__REQUIRE(!s->blocks_differ || asked <= KEEL_PRECONDITIONER_JACOBI,
                  "%s needs the same column blocks in all shares", keel_preconditioner_name(asked));
    return KEEL_OK;
}

static keel_status measure_all_shares(keel_solver *s)
{
    static const keel__side none[KEEL__SIDES];
    const keel__side *side = s->a ? s->a->stored.side : none;
    int64_t f_cols = s->op.cols - side[KEEL__E].columns;
    double rows = (double)s->op.rows, e_cols = (double)side[KEEL__E].columns,
           widest = (double)keel__max(side[KEEL__E].widest, side[KEEL__F].widest);
    KEEL_PASS(keel__shares_begin(&s->job, side[KEEL__E].columns, f_cols,
                                 KEEL__TOKEN(s->plan.method, s->plan.preconditioner)));
    KEEL_PASS(keel__shares_add(&s->job, &rows));
    KEEL_PASS(keel__shares_add(&s->job, &e_cols));
    KEEL_PASS(keel__shares_join(&s->job, fmax, &widest));
    s->all_rows = (int64_t)rows, s->all_cols = (int64_t)e_cols + f_cols;
    s->has_e = e_cols > 0, s->widest = (int)widest;
    return s->a && s->job.shares ? compare_blocks(s) : KEEL_OK;
}

keel_status keel__system_create(keel_solver *s)
{
    KEEL_PASS(measure_all_shares(s));
    double **over_cols[] = {&s->x,        &s->dx,    &s->d,        &s->damping,
                            &s->gradient, &s->scale, &s->over_cols};
    for (int i = 0; i < KEEL__LENGTH(over_cols); i++)
        KEEL_PASS(KEEL__NEW(&s->arrays, *over_cols[i], s->op.cols));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->b, s->op.rows));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->residual, s->op.rows + s->op.cols));
    KEEL_PASS(KEEL__NEW(&s->arrays, s->over_rows, s->op.rows + s->op.cols));
    return keel__new_scratch(&s->arrays, &s->job.scratch);
}

keel_status keel__apply_callers(const keel__job *job, const keel_operator *op, keel_transpose way,
                                const double *x, double *y)
{
    const int64_t size[] = {op->cols, op->rows};
    return op->apply(op->context, way, &(keel_vector){{job->stream}, size[way], keel__doubles(x)},
                     &(keel_vector){{job->stream}, size[!way], {y}});
}

keel_status keel__system_multiply(const keel__job *job, const keel_solver *s, keel_transpose op,
                                  double scale, const double *x, double *y)
{
    int64_t rows = s->op.rows, cols = s->op.cols;
    if (s->a) {
        KEEL_PASS(keel__sparse_multiply(job, s->a, op, scale, x, 0, y));
    } else {
        KEEL_PASS(keel__apply_callers(job, &s->op, op, x, y));
        if (scale != 1) KEEL_PASS(keel__axpby(job, op == KEEL_PLAIN ? rows : cols, scale, y, 0, y));
    }
    if (op == KEEL_TRANSPOSED) KEEL_PASS(keel__shares_settle(job));
    if (!s->options.d) return KEEL_OK;
    return keel__combine_arrays(
        job, cols,
        op == KEEL_PLAIN
            ? (keel__combine_args){{y + rows}, scale, keel__doubles(x), .weight = {s->d}}
            : (keel__combine_args){{y}, scale, keel__doubles(x + rows), 1, {y}, {s->d}});
}

keel_status keel__norm_of_rows(const keel_solver *s, const double *y, double *norm)
{
    KEEL_PASS(keel__norm(&s->job, s->op.rows, keel__doubles(y), norm));
    return keel__shares_join(&s->job, hypot, norm);
}

/* The first share counts the columns that all have. */
keel_status keel__norm_of_cols(const keel_solver *s, keel__reals x, double *norm)
{
    const keel__shares *shares = s->job.shares;
    KEEL_PASS(keel__norm(
        &s->job, s->op.cols - (shares && shares->reducer.share > 0 ? shares->f_cols : 0), x, norm));
    return keel__shares_join(&s->job, hypot, norm);
}

/* Each share looks at its own rows, so that the error names the right one. */
static keel_status blame_matrix(keel_solver *s)
{
    keel__job alone = s->job;
    double own;
    alone.shares = NULL;
    keel_set_error("%s holds a NaN, an infinity or values that overflow",
                   s->options.d ? "A or D" : "A");
    if (!s->job.shares) return KEEL_ERR_NUMERIC;
    KEEL_PASS(keel__system_multiply(&alone, s, KEEL_TRANSPOSED, 1, s->residual, s->gradient));
    KEEL_PASS(keel__norm(&alone, s->op.cols, keel__doubles(s->gradient), &own));
    KEEL_PASS(keel__shares_agree(&s->job, isfinite(own) ? KEEL_OK : KEEL_ERR_NUMERIC, 0));
    return KEEL_ERR_NUMERIC;
}

static keel_status start_from_zero(keel_solver *s)
{
    int64_t rows = s->op.rows, cols = s->op.cols;
    KEEL_PASS(keel_fill(s->job.stream, s->x, 0, cols * (int64_t)sizeof *s->x));
    KEEL_PASS(keel_fill(s->job.stream, s->residual + rows, 0, cols * (int64_t)sizeof *s->x));
    KEEL_PASS(keel__axpby(&s->job, rows, 1, s->b, 0, s->residual));
    return keel__system_multiply(&s->job, s, KEEL_TRANSPOSED, 1, s->residual, s->gradient);
}

keel_status keel__system_take(keel_solver *s, const keel_vector *b)
{
    const keel__job *job = &s->job;
    const keel_vector *d = s->options.d;
    int64_t rows = s->op.rows, cols = s->op.cols;
    KEEL_PASS(keel__magnitude(job, rows, b->data, &s->b_scale));
    if (isnan(s->b_scale)) return KEEL_FAIL(KEEL_ERR_NUMERIC, "b holds a NaN or an infinity");
    KEEL_PASS(keel__shares_join(job, fmax, &s->b_scale));
    if (s->b_scale == 0) s->b_scale = 1;
    KEEL_PASS(
        keel__combine_arrays(job, rows, (keel__combine_args){{s->b}, 1 / s->b_scale, b->data}));
    if (d) KEEL_PASS(keel__convert(job, cols, d->data, keel__doubles(s->d)));
    KEEL_PASS(keel__combine_arrays(
        job, cols,
        (keel__combine_args){{s->damping}, d != NULL, {s->d}, .weight = {d ? s->d : NULL}}));

    KEEL_PASS(start_from_zero(s));
    KEEL_PASS(keel__norm_of_rows(s, s->b, &s->b_norm));
    KEEL_PASS(keel__norm_of_cols(s, keel__doubles(s->gradient), &s->b_gradient));
    if (!isfinite(s->b_gradient)) return blame_matrix(s);
    s->a_scale =
        s->b_gradient > 0 ? ldexp(1, (int)keel__max(ilogb(s->b_gradient / s->b_norm), -1000)) : 1;
    s->now = (keel__norms){0, s->b_norm, s->b_gradient};
    return KEEL_OK;
}

keel_status keel__system_restart(keel_solver *s, const keel_vector *x)
{
    if (!s->options.from_x) {
        bool has_moved = s->now.x != 0;
        s->now = (keel__norms){0, s->b_norm, s->b_gradient};
        return has_moved ? start_from_zero(s) : KEEL_OK;
    }
    KEEL_PASS(keel__combine_arrays(&s->job, s->op.cols,
                                   (keel__combine_args){{s->x}, 1 / s->b_scale, x->data}));
    double size;
    KEEL_PASS(keel__magnitude(&s->job, s->op.cols, keel__doubles(s->x), &size));
    if (isnan(size))
        return KEEL_FAIL(KEEL_ERR_NUMERIC, "the starting guess holds a NaN or an infinity");
    return keel__system_measure(s);
}

keel_status keel__system_measure(keel_solver *s)
{
    KEEL_PASS(keel__system_multiply(&s->job, s, KEEL_PLAIN, -1, s->x, s->residual));
    KEEL_PASS(keel__axpby(&s->job, s->op.rows, 1, s->b, 1, s->residual));
    KEEL_PASS(keel__system_multiply(&s->job, s, KEEL_TRANSPOSED, 1, s->residual, s->gradient));
    KEEL_PASS(keel__norm_of_cols(s, keel__doubles(s->x), &s->now.x));
    KEEL_PASS(keel__norm_of_rows(s, s->residual, &s->now.residual));
    return keel__norm_of_cols(s, keel__doubles(s->gradient), &s->now.gradient);
}

/* Leaves a random vector in over_cols, and its product in over_rows. */
static keel_status probe(const keel_solver *s, double *length)
{
    int64_t e_cols = s->a ? s->a->info.e_cols : 0; /* F's part must not depend on the share */
    double of_d = 0;
    KEEL_PASS(KEEL__RUN(&s->job, scramble, &keel__no_shape, e_cols,
                        &(keel__scramble_args){{s->over_cols}, 1, -1}));
    KEEL_PASS(KEEL__RUN(&s->job, scramble, &keel__no_shape, s->op.cols - e_cols,
                        &(keel__scramble_args){{s->over_cols + e_cols}, 1, -1}));
    KEEL_PASS(keel__system_multiply(&s->job, s, KEEL_PLAIN, 1, s->over_cols, s->over_rows));
    KEEL_PASS(keel__norm_of_rows(s, s->over_rows, length));
    if (s->options.d)
        KEEL_PASS(keel__norm_of_cols(s, keel__doubles(s->over_rows + s->op.rows), &of_d));
    *length = hypot(*length, of_d);
    return KEEL_OK;
}

keel_status keel__system_size(keel_solver *s, double *size)
{
    KEEL_PASS(probe(s, size));
    *size /= sqrt((double)keel__max(s->all_cols, 1) / 3);
    return KEEL_OK;
}

keel_status keel__system_invert_diagonal(const keel_solver *s)
{
    KEEL_PASS(keel_fill(s->job.stream, s->scale, 0, s->op.cols * (int64_t)sizeof *s->scale));
    KEEL_PASS(keel__storage_visit(&s->a->stored, s->job.stream,
                                  (keel__visit){KEEL__DIAGONAL, {s->scale}}));
    return KEEL__RUN(&s->job, invert, &keel__no_shape, s->op.cols,
                     &(keel__invert_args){1 / s->a_scale, s->scale, .inverse = s->scale,
                                          &s->job.scratch->result});
}

keel_status keel__system_may_be_definite(keel_solver *s, bool *possible)
{
    double faults = 0, length, difference;
    *possible = false;
    if (s->op.rows != s->op.cols || s->options.d) return KEEL_OK;
    if (s->a) {
        KEEL_PASS(keel__system_invert_diagonal(s));
        KEEL_PASS(KEEL__FETCH(s->job.stream, faults, &s->job.scratch->result));
    }
    if (faults > 0) return KEEL_OK;
    KEEL_PASS(probe(s, &length));
    KEEL_PASS(keel__system_multiply(&s->job, s, KEEL_TRANSPOSED, 1, s->over_cols, s->dx));
    KEEL_PASS(keel__axpby(&s->job, s->op.cols, 1, s->over_rows, -1, s->dx));
    KEEL_PASS(keel__norm_of_cols(s, keel__doubles(s->dx), &difference));
    *possible = difference <= 1e-13 * length;
    return KEEL_OK;
}

keel_status keel__system_is_damped_throughout(const keel_solver *s, bool *throughout)
{
    double faults = 1;
    if (s->options.d) {
        KEEL_PASS(KEEL__RUN(
            &s->job, invert, &keel__no_shape, s->op.cols,
            &(keel__invert_args){1, s->damping, .inverse = s->scale, &s->job.scratch->result}));
        KEEL_PASS(KEEL__FETCH(s->job.stream, faults, &s->job.scratch->result));
    }
    KEEL_PASS(keel__shares_add(&s->job, &faults));
    *throughout = faults == 0;
    return KEEL_OK;
}
