#include "sparse/kernels/diagonal.h"

#include "core/entry.h"

#include <keel/device/triangle.h>

/* Blocks of a known width are worked on in registers, and others where the result goes. */

KEEL_INLINE void diagonal_factor(const keel__diagonal_factor_args *a, const keel__shape *shape,
                                 int64_t i, keel__part *part)
{
    keel__column_block at = keel__block_at(&a->side, i);
    int known = shape->width[0], n = known ? known : (int)at.width;
    double registers[KEEL__MAX_WIDTH * (KEEL__MAX_WIDTH + 1) / 2];
    double *block = known ? registers : a->t + at.triangle;
    KEEL__UNROLLED (j, keel_triangle_size(n)) block[j] = a->blocks[at.triangle + j];
    KEEL__UNROLLED (j, n) block[keel_triangle_size(j) + j] += a->damping[at.start + j];
    if (!keel_triangle_invert_factor(block, n) && a->failed)
        keel__atomic_min(a->failed, (uint32_t)i);
    KEEL__UNROLLED (j, keel_triangle_size(known)) a->t[at.triangle + j] = block[j];
}
KEEL__KERNEL(diagonal_factor, KEEL__MEDIUM)

KEEL_INLINE void diagonal_solve(const keel__diagonal_solve_args *a, const keel__shape *shape,
                                int64_t i, keel__part *part)
{
    keel__column_block at = keel__block_at(&a->side, i);
    int known = shape->width[0], n = known ? known : (int)at.width;
    double registers[KEEL__MAX_WIDTH], *x = known ? registers : a->y + at.start;
    KEEL__UNROLLED (j, n) x[j] = a->x[at.start + j] - (a->minus ? a->minus[at.start + j] : 0);
    keel_triangle_solve(a->t + at.triangle, n, x);
    KEEL__UNROLLED (j, known) a->y[at.start + j] = x[j];
}
KEEL__KERNEL(diagonal_solve, KEEL__MEDIUM)

KEEL_INLINE void diagonal_expand(const keel__diagonal_expand_args *a, const keel__shape *shape,
                                 int64_t column, keel__part *part)
{
    keel__column_block at = keel__block_holding(&a->side, (int32_t)column);
    int64_t q = column - at.start, square = 2 * at.triangle - at.start;
    for (int64_t p = 0; p < at.width; p++)
        keel__set_real(
            a->squares, square + p * at.width + q,
            a->triangles[at.triangle + keel__triangle_values(keel__max(p, q)) + keel__min(p, q)]);
}
KEEL__KERNEL(diagonal_expand, KEEL__MEDIUM)
