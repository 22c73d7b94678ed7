#include "solve/kernels/evaluate.h"

#include "core/entry.h"

#ifdef __CUDACC_RTC__
#include <keel/device/triangle.h> /* before the namespace, which keeps the model's names apart */
namespace keel__user
{
#include "model"
}
#endif

KEEL_INLINE double run_model(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                             double *residual, double *jacobian)
{
    const double *parameters[KEEL__MAX_CELLS];
    KEEL__UNROLLED (k, shape->cells) {
        int64_t block = a->tiles.blocks[keel__slot_item(slot, k, shape->cells)];
        parameters[k] = a->x + a->tiles.place[k].column + block * shape->width[k];
    }
    KEEL__MODEL(a)
    (a->data + (int64_t)a->tiles.rows[slot] * a->data_size, parameters, residual, jacobian);
    double cost = 0;
    KEEL__UNROLLED (r, shape->height) cost += residual[r] * residual[r] / 2;
    return cost;
}

KEEL_INLINE void evaluate_cost(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                               keel__part *part)
{
    double residual[KEEL__MAX_HEIGHT];
    if (a->tiles.rows[slot] >= 0) part->sum[0] += run_model(a, shape, slot, residual, NULL);
}

KEEL_INLINE void evaluate_cost_finish(const keel__evaluate_args *a, const double *sum)
{
    *a->cost += sum[0];
}
KEEL__SUM_KERNEL(evaluate_cost, KEEL__MEDIUM, 1)

KEEL_INLINE void evaluate_all(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                              keel__part *part)
{
    double residual[KEEL__MAX_HEIGHT], jacobian[KEEL__MAX_ROW_VALUES];
    int n = keel__cell_start(shape, shape->cells);
    int64_t row = a->tiles.rows[slot];
    KEEL__UNROLLED (j, n) jacobian[j] = 0;
    if (row >= 0) {
        double cost = run_model(a, shape, slot, residual, jacobian);
        bool finite = isfinite(cost);
        KEEL__UNROLLED (j, n) finite &= isfinite(jacobian[j]) != 0;
        if (!finite) keel__atomic_min(a->not_finite, (uint32_t)row);
        part->sum[0] += finite ? cost : nan("");
        KEEL__UNROLLED (r, shape->height)
            a->residual[a->tiles.first_row + row * shape->height + r] = residual[r];
    }
    keel__slot_store(&a->tiles, shape, slot, jacobian);
}

KEEL_INLINE void evaluate_all_finish(const keel__evaluate_args *a, const double *sum)
{
    evaluate_cost_finish(a, sum);
}
KEEL__SUM_KERNEL(evaluate_all, KEEL__MEDIUM, 1)
