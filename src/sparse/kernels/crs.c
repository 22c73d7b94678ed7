#include "sparse/kernels/crs.h"

#include "core/entry.h"
#include "dense/kernels/vector.h"

KEEL_INLINE bool starts_entry(const keel__crs_build_args *a, int64_t i)
{
    if (i == 0) return true;
    int32_t here = a->order[i], previous = a->order[i - 1];
    return a->row[here] != a->row[previous] || a->col[here] != a->col[previous];
}

KEEL_INLINE void crs_mark(const keel__crs_build_args *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    a->entry[i] = i < a->count && starts_entry(a, i);
}
KEEL__KERNEL(crs_mark, KEEL__LIGHT)

KEEL_INLINE void crs_merge(const keel__crs_build_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    if (a->entry[i + 1] == a->entry[i]) return;
    double sum = a->value[a->order[i]];
    for (int64_t k = i + 1; k < a->count && a->entry[k + 1] == a->entry[k]; k++)
        sum += a->value[a->order[k]];
    a->crs.col[a->entry[i]] = a->col[a->order[i]];
    a->crs.value[a->entry[i]] = sum;
}
KEEL__KERNEL(crs_merge, KEEL__LIGHT)

KEEL_INLINE void crs_start(const keel__crs_build_args *a, const keel__shape *shape, int64_t row,
                           keel__part *part)
{
    int64_t low = 0, high = a->count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (a->row[a->order[middle]] < row)
            low = middle + 1;
        else
            high = middle;
    }
    a->crs.start[row] = a->entry[low];
}
KEEL__KERNEL(crs_start, KEEL__MEDIUM)

KEEL_INLINE void crs_jacobi(const keel__crs_jacobi_args *a, const keel__shape *shape, int64_t row,
                            keel__part *part)
{
    bool mirrored = a->crs.start[row + 1] == a->transpose.start[row + 1];
    double diagonal = 0;
    for (int32_t k = a->crs.start[row]; k < a->crs.start[row + 1]; k++) {
        mirrored = mirrored && a->crs.col[k] == a->transpose.col[k] &&
                   a->crs.value[k] == a->transpose.value[k];
        if (a->crs.col[k] == row) diagonal = a->crs.value[k];
    }
    a->inverse_diagonal[row] = 1 / diagonal;
    part->sum[0] += !(mirrored && diagonal > 0);
}

KEEL_INLINE void crs_jacobi_finish(const keel__crs_jacobi_args *a, const double *sum)
{
    *a->faults = sum[0];
}
KEEL__SUM_KERNEL(crs_jacobi, KEEL__MEDIUM, 1)

KEEL_INLINE void crs_multiply(const keel__crs_multiply_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    int team = keel__team_size(shape->width[0]);
    int64_t row = i / team;
    double sum = 0;
    for (int64_t k = a->crs.start[row] + i % team; k < a->crs.start[row + 1]; k += team)
        sum += a->crs.value[k] * a->x[a->crs.col[k]];
    sum = keel__team_sum(sum, team);
    if (i % team == 0) a->y[row] = a->alpha * sum + keel__scaled(a->beta, &a->y[row]);
}
KEEL__KERNEL(crs_multiply, 2048)

KEEL_INLINE void crs_scale(const keel__crs_columns_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    int team = keel__team_size(shape->width[0]);
    int64_t row = i / team;
    for (int64_t k = a->crs.start[row] + i % team; k < a->crs.start[row + 1]; k += team)
        a->crs.value[k] *= a->of_column[a->transposed ? row : a->crs.col[k]];
}
KEEL__KERNEL(crs_scale, 2048)

KEEL_INLINE void crs_squares(const keel__crs_columns_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    int team = keel__team_size(shape->width[0]);
    int64_t row = i / team;
    double sum = 0;
    for (int64_t k = a->crs.start[row] + i % team; k < a->crs.start[row + 1]; k += team)
        sum += a->crs.value[k] * a->crs.value[k];
    sum = keel__team_sum(sum, team);
    if (i % team == 0) a->of_column[row] = sum;
}
KEEL__KERNEL(crs_squares, 2048)
