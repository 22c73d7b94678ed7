/* Solving through A = U S V^T. Nothing is scaled, since that would change which solution is
 * shortest. */
#include "dense/factor.h"

#include <float.h>

keel_status keel__svd_allocate(keel_factor *f)
{
    KEEL_PASS(keel__new_view(&f->arrays, f->factors, &f->u));
    return keel__new_view(&f->arrays, keel_view_rows(f->factors, 0, f->factors.cols), &f->vt);
}

static keel_view singular_values(const keel_factor *f, int64_t count)
{
    return keel_column_major(f->arrays.stream, f->factors.precision, f->pivots, count, 1,
                             keel__max(count, 1));
}

keel_status keel__svd_factor(keel_factor *f, keel_view a)
{
    keel_status status;
    int64_t n = a.cols;
    double largest, *values = NULL;
    int info;
    KEEL_PASS(keel_view_norm(a, KEEL_NORM_MAX, &largest));
    if (!isfinite(largest)) return KEEL_FAIL(KEEL_ERR_NUMERIC, "the matrix is not finite");
    KEEL_TRY(keel__map_view((keel__mapping){1, a, 0, f->factors}));
    KEEL_TRY(keel__factor_call(f, (keel__call){KEEL__GESVD, .a = f->u, f->vt, .c = f->factors}));
    KEEL_TRY(KEEL__FETCH(a.stream, info, &f->verdict->lapack_info));
    if (info != 0)
        KEEL_TRY(KEEL_FAIL(KEEL_ERR_NUMERIC, "the SVD did not converge (its info is %d)", info));
    KEEL_TRY(KEEL__HOST_NEW(values, n));
    KEEL_TRY(
        keel_view_copy(singular_values(f, n), keel_column_major(NULL, KEEL_F64, values, n, 1, n)));
    double noise =
        values[0] * (double)a.rows * (a.precision == KEEL_F32 ? FLT_EPSILON : DBL_EPSILON);
    while (f->info.rank > 0 && !(values[f->info.rank - 1] > noise)) f->info.rank--;
done:
    free(values);
    return status;
}

keel_status keel__svd_apply(keel_factor *f, keel_view w)
{
    keel_status status;
    keel__arrays temporary = {w.stream};
    keel_view u = keel_view_cols(f->u, 0, f->info.rank),
              v = keel_view_transpose(keel_view_rows(f->vt, 0, f->info.rank)),
              left = f->wide ? v : u, right = f->wide ? u : v, y;
    KEEL_TRY(keel__new_view(&temporary, keel_view_rows(w, 0, f->info.rank), &y));
    KEEL_TRY(keel_gemm(1, keel_view_transpose(left), keel_view_rows(w, 0, left.rows), 0, y));
    KEEL_TRY(keel__map_view(
        (keel__mapping){1, y, 0, y, singular_values(f, f->info.rank), .divide = true}));
    KEEL_TRY(keel_gemm(1, right, y, 0, keel_view_rows(w, 0, right.rows)));
done:
    keel__arrays_release(&temporary);
    return status;
}
