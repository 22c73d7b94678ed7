#include "core/entry.h"
#include "solve/kernels/evaluate.h"

#ifdef __CUDACC_RTC__
#include <keel/device/triangle.h> /* before the namespace, which keeps the rule's names apart */
namespace keel__user
{
#include "model"
}
#endif

KEEL_INLINE void update_blocks(const keel__update_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    int width = shape->width[0];
    const double *x = a->x + i * a->stored_width;
    double step[KEEL__MAX_WIDTH], *moved = a->moved + i * a->stored_width;
    bool moves = false;
    KEEL__UNROLLED (j, width) {
        step[j] = -a->minus_step[i * width + j];
        moves |= step[j] != 0;
    }
    /* A rule may round even for a step of 0, and a constant block must keep its bits. */
    if (moves) KEEL__MODEL(a)(x, step, moved);
    for (int j = 0; !moves && j < a->stored_width; j++) moved[j] = x[j];
}
KEEL__KERNEL(update_blocks, KEEL__MEDIUM)
