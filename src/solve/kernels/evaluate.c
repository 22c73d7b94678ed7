#include "solve/kernels/evaluate.h"

#include "core/lanes.h"

#ifdef __CUDACC_RTC__
#include <keel/device/triangle.h> /* before the namespace, which keeps the model's names apart */
namespace keel__user
{
#include "model"
}
#endif

KEEL_INLINE uint32_t member_in(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot)
{
    return (uint32_t)(a->tiles.rows[slot] - a->tiles.first_row) / (uint32_t)shape->height;
}

KEEL_INLINE void store_cell(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                            int k, const double *jacobian)
{
    int w = shape->width[k];
    const double *cell = jacobian + shape->height * keel__cell_offset(shape, k);
    KEEL__UNROLLED (r, shape->height) {
        KEEL__UNROLLED (c, w)
            keel__set_real_at(a->tiles.values, shape->f32, keel__slot_entry(shape, slot, k, r, c),
                              cell[r * w + c]);
    }
}

KEEL_INLINE double run_model(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                             double *residual, double *jacobian)
{
    const double *parameters[KEEL__MAX_CELLS];
    KEEL__UNROLLED (k, shape->cells)
        parameters[k] = a->x[keel__side_of_cell(shape, k)] +
                        a->tiles.columns[keel__slot_item(slot, k, shape->cells)];
    KEEL__MODEL(a)
    (a->data + (int64_t)member_in(a, shape, slot) * a->data_size, parameters, residual, jacobian);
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
    double residual[KEEL__MAX_HEIGHT], jacobian[KEEL__MAX_SLOT_VALUES];
    int n = keel__slot_values(shape);
    int64_t row = a->tiles.rows[slot];
    KEEL__UNROLLED (j, n) jacobian[j] = 0;
    if (row >= 0) {
        double cost = run_model(a, shape, slot, residual, jacobian);
        bool finite = isfinite(cost);
        KEEL__UNROLLED (j, n) finite &= isfinite(jacobian[j]) != 0;
        if (!finite) keel__atomic_min(a->not_finite, member_in(a, shape, slot));
        part->sum[0] += finite ? cost : nan("");
        KEEL__UNROLLED (r, shape->height) a->residual[row + r] = residual[r];
    }
    KEEL__EACH_CELL(k, shape, store_cell(a, shape, slot, k, jacobian));
}

KEEL_INLINE void evaluate_all_finish(const keel__evaluate_args *a, const double *sum)
{
    evaluate_cost_finish(a, sum);
}
KEEL__SUM_KERNEL(evaluate_all, KEEL__MEDIUM, 1)
