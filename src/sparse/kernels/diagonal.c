#include "sparse/kernels/diagonal.h"

#include "core/entry.h"

#include <keel/device/triangle.h>

KEEL_INLINE void diagonal_factor(const keel__diagonal_factor_args *a, const keel__shape *shape,
                                 int64_t i, keel__part *part)
{
    int n = shape->width[0], size = keel_triangle_size(n);
    double block[KEEL__MAX_WIDTH * (KEEL__MAX_WIDTH + 1) / 2];
    KEEL__UNROLLED (j, size) block[j] = a->blocks[i * size + j];
    KEEL__UNROLLED (j, n) block[keel_triangle_size(j) + j] += a->damping[i * n + j];
    if (!keel_triangle_invert_factor(block, n) && a->failed)
        keel__atomic_min(a->failed, (uint32_t)i);
    KEEL__UNROLLED (j, size) a->t[i * size + j] = block[j];
}
KEEL__KERNEL(diagonal_factor, KEEL__MEDIUM)

KEEL_INLINE void diagonal_solve(const keel__diagonal_solve_args *a, const keel__shape *shape,
                                int64_t i, keel__part *part)
{
    int n = shape->width[0];
    double x[KEEL__MAX_WIDTH];
    KEEL__UNROLLED (j, n) x[j] = a->x[i * n + j] - (a->minus ? a->minus[i * n + j] : 0);
    keel_triangle_solve(a->t + i * keel_triangle_size(n), n, x);
    KEEL__UNROLLED (j, n) a->y[i * n + j] = x[j];
}
KEEL__KERNEL(diagonal_solve, KEEL__MEDIUM)
