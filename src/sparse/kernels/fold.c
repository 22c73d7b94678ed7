#define KEEL__USUAL(a, shape) (!(a)->to[KEEL__F].sums.exact && keel__is_plain(&(a)->to[KEEL__F]))

#include "core/sums.h"
#include "sparse/kernels/pass.h"

#include <keel/device/triangle.h>

KEEL_INLINE void fold(const keel__fold_args *a, const keel__shape *shape, int64_t i,
                      keel__part *part)
{
    if (i < a->f_count) {
        keel__emit(&a->to[KEEL__F], i, keel__take_sum(&a->to[KEEL__F].sums, i));
        return;
    }
    const keel__target *to = &a->to[KEEL__E];
    keel__column_block block = keel__block_at(&a->e, a->unowned[i - a->f_count]);
    int64_t first = to->triangles ? block.triangle : block.start,
            end = first + (to->triangles ? keel__triangle_values(block.width) : block.width);
    for (int64_t j = first; j < end; j++)
        keel__emit(to, j, to->sums.values ? keel__take_sum(&to->sums, j) : 0);
    if (to->solve)
        keel_triangle_solve(a->t + block.triangle, (int)block.width, (double *)to->y.at + first);
}
KEEL__KERNEL(fold, 4096)
