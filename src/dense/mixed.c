/* Cholesky in f32, refined with residuals in f64. */
#include "dense/factor.h"

#include <float.h>

static keel_status fall_back(keel_factor *f)
{
    f->good = false;
    f->info.method = KEEL_CHOLESKY;
    f->factors = f->exact;
    KEEL_PASS(keel__factor_in_place(f));
    f->good = true;
    return KEEL_OK;
}

keel_status keel__mixed_factor(keel_factor *f)
{
    int64_t n = f->exact.rows;
    keel_view below = keel_view_block(f->exact, 1, 0, n - 1, n - 1),
              above = keel_view_block(f->exact, 0, 1, n - 1, n - 1);
    KEEL_PASS(keel__map_view(
        (keel__mapping){1, keel_view_transpose(below), 0, above, .region = KEEL__UPPER}));
    KEEL_PASS(keel__map_view((keel__mapping){1, f->exact, 0, f->single, .region = KEEL__LOWER}));
    KEEL_PASS(keel_view_norm(f->exact, KEEL_NORM_ONE, &f->norm));
    keel__kept_error error;
    keel__error_keep(&error);
    f->factors = f->single;
    keel_status status = keel__factor_in_place(f);
    if (status != KEEL_ERR_NUMERIC) return status;
    keel__error_restore(&error);
    return fall_back(f);
}

typedef struct refinement {
    keel_view x, residual, correction, scale;
    double *sizes,
        *host_sizes; /* the largest element of each column of the residual, and then of x */
} refinement;

/* The residual's columns are scaled to fit f32. */
static keel_status refine(keel_factor *f, const refinement *r, keel_view b, double keep_x)
{
    KEEL_PASS(keel__find_scales((keel_view){b.stream, KEEL_F64, r->sizes, b.cols, 1, b.cols}, false,
                                false, r->scale.data));
    KEEL_PASS(
        keel__map_view((keel__mapping){1, r->residual, 0, r->correction, .by_col = r->scale}));
    KEEL_PASS(keel__factor_apply(f, r->correction));
    KEEL_PASS(
        keel__map_view((keel__mapping){1, r->correction, keep_x, r->x, .by_col = r->scale, true}));
    KEEL_PASS(keel_view_copy(b, r->residual));
    return b.cols == 1 ? keel_gemv(-1, f->exact, r->x, 1, r->residual)
                       : keel_gemm(-1, f->exact, r->x, 1, r->residual);
}

static keel_status measure(keel_view v, double *sizes)
{
    return keel__reduce_columns(v, KEEL__LARGEST, (keel_view){}, (keel_view){}, sizes);
}

/* The worst column's backward error. A column that is not finite has none. */
static keel_status backward_error(const keel_factor *f, const refinement *r, double *error)
{
    int64_t cols = r->x.cols;
    KEEL_PASS(measure(r->residual, r->sizes));
    KEEL_PASS(measure(r->x, r->sizes + cols));
    KEEL_PASS(
        keel_download(r->x.stream, r->host_sizes, r->sizes, 2 * cols * (int64_t)sizeof(double)));
    *error = 0;
    for (int64_t j = 0; j < cols; j++)
        *error = fmax(*error, r->host_sizes[j] / r->host_sizes[cols + j] / f->norm);
    return KEEL_OK;
}

keel_status keel__mixed_apply(keel_factor *f, keel_view w)
{
    keel_status status;
    keel__arrays temporary = {w.stream};
    refinement r = {};
    KEEL_TRY(keel__new_view(&temporary, w, &r.x));
    KEEL_TRY(keel__new_view(&temporary, w, &r.residual));
    KEEL_TRY(keel__new_view(&temporary, (keel_view){NULL, KEEL_F32, NULL, w.rows, w.cols},
                            &r.correction));
    KEEL_TRY(keel__new_view(&temporary, (keel_view){.rows = w.cols, 1}, &r.scale));
    KEEL_TRY(KEEL__NEW(&temporary, r.sizes, 2 * w.cols));
    KEEL_TRY(KEEL__HOST_NEW(r.host_sizes, 2 * w.cols));
    KEEL_TRY(keel_view_copy(w, r.residual));
    KEEL_TRY(measure(r.residual, r.sizes));

    /* It goes on for as long as each round gains two bits. */
    double error = INFINITY, before;
    f->info.refinements = -1;
    do {
        before = error;
        KEEL_TRY(refine(f, &r, w, ++f->info.refinements > 0));
        KEEL_TRY(backward_error(f, &r, &error));
    } while (error > DBL_EPSILON && error < before / 4);
    if (error <= 4 * DBL_EPSILON) {
        KEEL_TRY(keel_view_copy(r.x, w));
    } else {
        KEEL_TRY(fall_back(f));
        KEEL_TRY(keel__factor_apply(f, w));
    }
done:
    free(r.host_sizes);
    keel__arrays_release(&temporary);
    return status;
}
