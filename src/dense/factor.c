#include "dense/factor.h"

#include <float.h>

static const keel_view no_scale = {};

static bool is_cholesky(const keel_factor *f)
{
    return f->info.method == KEEL_CHOLESKY || f->info.method == KEEL_MIXED_CHOLESKY;
}

keel_status keel__factor_call(keel_factor *f, keel__call call)
{
    call.pivots = f->pivots;
    bool solves = call.routine == KEEL__GETRS || call.routine == KEEL__ORMQR;
    call.info = solves ? &f->verdict->solve_info : &f->verdict->lapack_info;
    KEEL_PASS(keel__call_measure(&call));
    KEEL_PASS(keel_buffer_reserve(&f->work, call.work_bytes));
    if (call.host_work_bytes > f->host_work_bytes) {
        void *larger = realloc(f->host_work, (size_t)call.host_work_bytes);
        if (!larger) return keel__out_of_host_memory(__func__);
        f->host_work = larger;
        f->host_work_bytes = call.host_work_bytes;
    }
    call.work = f->work.data;
    call.host_work = f->host_work;
    return keel__call_run(&call);
}

static keel_status call_lapack(keel_factor *f, keel__routine routine, keel_view a, keel_view c)
{
    return keel__factor_call(f, (keel__call){routine, .a = a, .c = c});
}

/* With T = L, or R^T, or all of L U: W = T^-1 W, or T^-T W. */
static keel_status divide(keel_factor *f, bool transposed, keel_view w)
{
    keel_view t = keel_view_rows(f->factors, 0, f->factors.cols);
    bool upper = f->info.method == KEEL_QR;
    t.transposed = transposed != upper;
    if (f->info.method == KEEL_LU) return call_lapack(f, KEEL__GETRS, t, w);
    return keel__call_run(
        &(keel__call){KEEL__TRSM, 1, t, .c = keel_view_rows(w, 0, t.rows), .upper = upper});
}

keel_status keel__factor_apply(keel_factor *f, keel_view w)
{
    keel_view q = f->factors;
    if (f->info.method != KEEL_QR) {
        KEEL_PASS(divide(f, false, w));
        return f->info.method == KEEL_LU ? KEEL_OK : divide(f, true, w);
    }
    if (!f->wide) { /* R^-1 Q^T W */
        KEEL_PASS(call_lapack(f, KEEL__ORMQR, keel_view_transpose(q), w));
        return divide(f, true, w);
    }
    KEEL_PASS(divide(f, false, w)); /* Q [R^-T W; 0] */
    KEEL_PASS(keel_view_zero(keel_view_rows(w, q.cols, q.rows - q.cols)));
    return call_lapack(f, KEEL__ORMQR, q, w);
}

static keel_view probe_of(const keel_factor *f)
{
    return (keel_view){f->arrays.stream, f->factors.precision, f->probe, f->factors.cols, 1,
                       f->factors.cols};
}

static keel_status fetch_verdict(const keel_factor *f, keel__verdict *verdict)
{
    keel__reals z = keel__reals_of(probe_of(f));
    KEEL_PASS(KEEL__RUN((&(keel__job){f->arrays.stream, f->scratch}), measure, &keel__no_shape,
                        f->factors.cols,
                        &(keel__measure_args){z, z, 1, &f->verdict->probe_squares}));
    return KEEL__FETCH(f->arrays.stream, *verdict, f->verdict);
}

/* Factors, and leaves T^-1 z in the probe, for a random z. Cholesky gets that for nothing, from z
 * as one more row with a huge diagonal element. */
static keel_status factor_and_probe(keel_factor *f)
{
    keel_view z = probe_of(f), bordered = f->factors;
    keel__job job = {z.stream};
    if (!is_cholesky(f)) {
        KEEL_PASS(call_lapack(f, f->info.method == KEEL_LU ? KEEL__GETRF : KEEL__GEQRF,
                              (keel_view){}, f->factors));
        KEEL_PASS(KEEL__RUN(&job, scramble, &keel__no_shape, z.rows,
                            &(keel__scramble_args){keel__reals_of(z), 1, -1}));
        return divide(f, false, z);
    }
    bordered.rows = bordered.cols = z.rows + 1;
    keel_view border = keel_view_transpose(keel_view_block(bordered, z.rows, 0, 1, z.rows));
    KEEL_PASS(KEEL__RUN(&job, scramble, &keel__no_shape, bordered.cols,
                        &(keel__scramble_args){keel__reals_of(border), border.stride, z.rows}));
    KEEL_PASS(call_lapack(f, KEEL__POTRF, (keel_view){}, bordered));
    KEEL_PASS(keel__map_view((keel__mapping){1, border, 0, z}));
    /* Some potrf pass over a NaN on the diagonal, so a trace of that goes into the probe. */
    return keel__map_view((keel__mapping){DBL_MIN, keel__diagonal_of(f->factors), 1, z});
}

/* Rounding leaves a singular matrix with small pivots, not with zeros, and not always even with
 * small ones. So inverse iteration estimates T's least singular value: one step from a random
 * vector clears most matrices, and a second one measures the others. */
static keel_status is_regular(keel_factor *f, double once, bool *regular)
{
    double noise = 4 * sqrt((double)f->factors.rows) *
                   (f->factors.precision == KEEL_F32 ? FLT_EPSILON : DBL_EPSILON);
    *regular = 1 / once > 3000 * sqrt(noise);
    if (*regular) return KEEL_OK;
    KEEL_PASS(divide(f, true, probe_of(f)));
    keel__verdict twice;
    KEEL_PASS(fetch_verdict(f, &twice));
    *regular = once / sqrt(twice.probe_squares) > (is_cholesky(f) ? sqrt(noise) : noise);
    return KEEL_OK;
}

keel_status keel__factor_in_place(keel_factor *f)
{
    keel__verdict verdict;
    bool regular = false;
    KEEL_PASS(factor_and_probe(f));
    KEEL_PASS(fetch_verdict(f, &verdict));
    int info = verdict.lapack_info;
    if (info < 0)
        return KEEL_FAIL(KEEL_ERR_BACKEND, "the factorisation refused its argument %d", -info);
    if (info > 0 && info <= f->factors.cols && is_cholesky(f))
        return KEEL_FAIL(
            KEEL_ERR_NUMERIC,
            "the leading minor of order %d is not positive definite (potrf's info is %d)", info,
            info);
    if (info == 0) KEEL_PASS(is_regular(f, sqrt(verdict.probe_squares), &regular));
    if (regular) return KEEL_OK;
    return KEEL_FAIL(KEEL_ERR_NUMERIC,
                     "the " KEEL__SHAPE_FORMAT
                     " matrix is %s within the rounding of %s, or is not finite",
                     f->shape.rows, f->shape.cols,
                     f->shape.rows == f->shape.cols ? "singular" : "rank-deficient",
                     f->factors.precision == KEEL_F32 ? "f32" : "f64");
}

static keel_status scale_by(keel_factor *f, keel_view a, keel__reduction how, keel_view by_row,
                            keel_view by_col, keel_view scale)
{
    KEEL_PASS(keel__reduce_columns(a, how, by_row, by_col, f->sizes));
    return keel__find_scales((keel_view){a.stream, KEEL_F64, f->sizes, a.cols, 1, a.cols},
                             how == KEEL__SQUARES, by_col.data, scale.data);
}

/* Gives the scaled matrix a diagonal near 1, or else columns of a length near 1. Rows are scaled
 * only in a square matrix, where that leaves the solution alone. */
static keel_status find_scales(keel_factor *f, keel_view a)
{
    if (is_cholesky(f))
        return keel__find_scales(keel__diagonal_of(a), true, false, f->col_scale.data);
    if (f->row_scale.data)
        KEEL_PASS(
            scale_by(f, keel_view_transpose(a), KEEL__LARGEST, no_scale, no_scale, f->row_scale));
    KEEL_PASS(scale_by(f, a, KEEL__LARGEST, f->row_scale, no_scale, f->col_scale));
    return scale_by(f, a, KEEL__SQUARES, f->row_scale, f->col_scale, f->col_scale);
}

static keel_status factor(keel_factor *f, keel_view a)
{
    if (f->asked == KEEL_SVD) return keel__svd_factor(f, a);
    bool mixed = f->asked == KEEL_MIXED_CHOLESKY;
    keel__mapping copy = {1,
                          a,
                          0,
                          mixed ? f->exact : f->factors,
                          f->row_scale,
                          f->col_scale,
                          .region = is_cholesky(f) ? KEEL__LOWER : KEEL__EVERYWHERE};
    KEEL_PASS(find_scales(f, a));
    KEEL_PASS(keel__map_view(copy));
    if (mixed) return keel__mixed_factor(f);
    if (f->asked != KEEL_LU || a.data == f->factors.data) return keel__factor_in_place(f);

    /* Errors grow with U's elements, which partial pivoting does not always bound. */
    keel__kept_error error;
    double growth;
    keel__error_keep(&error);
    keel_status status = keel__factor_in_place(f);
    if (status != KEEL_OK && status != KEEL_ERR_NUMERIC) return status;
    KEEL_PASS(keel_view_norm(f->factors, KEEL_NORM_MAX, &growth));
    if (growth < 1024) return status;
    keel__error_restore(&error);
    f->info.method = KEEL_QR;
    KEEL_PASS(keel__map_view(copy));
    return keel__factor_in_place(f);
}

keel_status keel_factor_update(keel_factor *f, keel_view a)
{
    KEEL__NOT_NULL(f);
    KEEL_PASS(keel__operands_check((keel_view *[]){&a}, "A"));
    KEEL__REQUIRE(a.stream == f->arrays.stream && a.precision == f->shape.precision,
                  "A is not on the factor's stream, or not in its precision");
    KEEL__REQUIRE(a.rows == f->shape.rows && a.cols == f->shape.cols,
                  "the shapes do not match: A is " KEEL__SHAPE_FORMAT
                  ", and the factor " KEEL__SHAPE_FORMAT,
                  a.rows, a.cols, f->shape.rows, f->shape.cols);
    KEEL_PASS(keel__not_capturing(a.stream, "a factorisation"));
    f->good = false;
    f->info = (keel_factor_info){f->asked, .rank = f->factors.cols};
    if (!keel__is_empty(a)) KEEL_PASS(factor(f, f->wide ? keel_view_transpose(a) : a));
    f->good = true;
    return KEEL_OK;
}

/* With room for Cholesky's border, and columns that stay aligned. */
static keel_status new_factors(keel_factor *f, keel_view like, keel_view *out)
{
    keel_view room = like;
    if (is_cholesky(f)) room.rows = like.rows / 16 * 16 + 16, room.cols++;
    KEEL_PASS(keel__new_view(&f->arrays, room, &room));
    *out = keel_view_block(room, 0, 0, like.rows, like.cols);
    return KEEL_OK;
}

static keel_status allocate(keel_factor *f)
{
    keel__arrays *arrays = &f->arrays;
    int64_t rows = keel__max(f->shape.rows, f->shape.cols),
            cols = keel__min(f->shape.rows, f->shape.cols);
    keel_view scale = {.rows = cols, 1};
    KEEL_PASS(keel__blas_check(&(keel_view){.rows = rows, cols, rows}, 1));
    KEEL_PASS(new_factors(f, (keel_view){NULL, f->shape.precision, NULL, rows, cols}, &f->factors));
    KEEL_PASS(keel__arrays_add(arrays, cols, 8, NULL, 0, &f->pivots));
    KEEL_PASS(KEEL__NEW_FILLED(arrays, f->verdict, 1, 0));
    if (f->asked == KEEL_SVD) return keel__svd_allocate(f);
    KEEL_PASS(keel__new_view(arrays, scale, &f->col_scale));
    if (is_cholesky(f))
        f->row_scale = f->col_scale;
    else if (rows == cols)
        KEEL_PASS(keel__new_view(arrays, scale, &f->row_scale));
    if (f->asked == KEEL_MIXED_CHOLESKY) {
        f->exact = f->factors;
        KEEL_PASS(new_factors(f, (keel_view){NULL, KEEL_F32, NULL, rows, cols}, &f->single));
    }
    KEEL_PASS(keel__arrays_add(arrays, cols, 8, NULL, KEEL__UNSET, &f->probe));
    KEEL_PASS(KEEL__NEW(arrays, f->sizes, cols));
    return keel__new_scratch(arrays, &f->scratch);
}

keel_status keel__factor_allocate(keel_factorisation method, keel_view a, keel_factor **out)
{
    KEEL__REQUIRE(method >= KEEL_CHOLESKY && method <= KEEL_SVD, "%d is not a factorisation",
                  (int)method);
    KEEL__REQUIRE(method >= KEEL_QR || a.rows == a.cols,
                  "A is " KEEL__SHAPE_FORMAT ", but Cholesky and LU need a square matrix", a.rows,
                  a.cols);
    KEEL__REQUIRE(method != KEEL_MIXED_CHOLESKY || a.precision == KEEL_F64,
                  "mixed precision is for a matrix in f64");
    keel_factor *f = NULL;
    KEEL_PASS(KEEL__HOST_NEW(f, 1));
    *f = (keel_factor){{a.stream},
                       method,
                       {method},
                       .shape = a,
                       a.rows < a.cols,
                       .work.stream = a.stream,
                       .sides.stream = a.stream};
    keel_status status = allocate(f);
    if (status == KEEL_OK)
        *out = f;
    else
        keel_factor_destroy(f);
    return status;
}

keel_status keel_factor_create(keel_factorisation method, keel_view a, keel_factor **out)
{
    KEEL__CLEAR_OUT(out);
    keel_view checked = a;
    KEEL_PASS(keel__operands_check((keel_view *[]){&checked}, "A"));
    KEEL_PASS(keel__factor_allocate(method, checked, out));
    keel_status status = keel_factor_update(*out, a);
    if (status == KEEL_OK) return KEEL_OK;
    keel_factor_destroy(*out);
    *out = NULL;
    return status;
}

void keel_factor_destroy(keel_factor *f)
{
    if (!f) return;
    keel__arrays_release(&f->arrays);
    keel_buffer_release(&f->work);
    keel_buffer_release(&f->sides);
    free(f->host_work);
    free(f);
}

keel_factor_info keel_factor_get_info(const keel_factor *f)
{
    return f->info;
}

keel_status keel_factor_solve(keel_factor *f, keel_view b, keel_view x)
{
    KEEL__NOT_NULL(f);
    KEEL_PASS(keel__operands_check((keel_view *[]){&b, &x}, "BX"));
    KEEL__REQUIRE(b.stream == f->arrays.stream, "B is not on the factor's stream");
    KEEL__REQUIRE(b.rows == f->shape.rows && x.rows == f->shape.cols && b.cols == x.cols,
                  "the shapes do not match: A is " KEEL__SHAPE_FORMAT ", B " KEEL__SHAPE_FORMAT
                  " and X " KEEL__SHAPE_FORMAT,
                  f->shape.rows, f->shape.cols, b.rows, b.cols, x.rows, x.cols);
    KEEL__REQUIRE(f->good, "there is no factor to solve with: the last factorisation failed");
    if (keel__is_empty(b) || keel__is_empty(x)) return keel_view_zero(x);

    keel_view w = {b.stream, f->shape.precision, NULL, f->factors.rows, b.cols, f->factors.rows};
    KEEL_PASS(keel__blas_check(&w, 1));
    KEEL_PASS(
        keel_buffer_reserve(&f->sides, w.rows * w.cols * keel__real_size(w.precision == KEEL_F32)));
    w.data = f->sides.data;
    KEEL_PASS(keel__map_view((keel__mapping){1, b, 0, keel_view_rows(w, 0, b.rows),
                                             f->wide ? f->col_scale : f->row_scale}));
    KEEL_PASS(f->info.method == KEEL_MIXED_CHOLESKY ? keel__mixed_apply(f, w)
              : f->info.method == KEEL_SVD          ? keel__svd_apply(f, w)
                                                    : keel__factor_apply(f, w));
    return keel__map_view((keel__mapping){1, keel_view_rows(w, 0, x.rows), 0, x,
                                          f->wide ? f->row_scale : f->col_scale});
}
