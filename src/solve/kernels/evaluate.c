/* Bundle adjustment in either precision, and with separate intrinsics. */
#define KEEL__COMMON_SHAPES(X, name)                                                               \
    X(name, 0, 2, 2, {9, 3}, 1)                                                                    \
    X(name, 1, 2, 2, {9, 3}, 1, 1)                                                                 \
    X(name, 2, 2, 3, {3, 6, 4}, 0)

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

KEEL_INLINE uint32_t block_in(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                              int k)
{
    return (uint32_t)(a->tiles.columns[keel__slot_item(slot, k, shape->cells)] -
                      a->sets[k].first_column) /
           (uint32_t)shape->width[k];
}

/* Gives the cost. `weight` is the root of the loss's slope, by which the block counts in a step. */
KEEL_INLINE double run_model(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                             double *residual, double *jacobian, double *weight)
{
    const double *parameters[KEEL__MAX_CELLS];
    KEEL__EACH_CELL(k, shape,
                    parameters[k] = a->sets[k].values +
                                    (int64_t)block_in(a, shape, slot, k) * a->sets[k].stored_width);
    KEEL__MODEL(a)
    (a->data + (int64_t)member_in(a, shape, slot) * a->data_size, parameters, residual, jacobian);
    double squared = 0, c = a->loss_scale;
    KEEL__UNROLLED (r, shape->height) squared += residual[r] * residual[r];
    *weight = 1;
    if (a->loss == KEEL__CAUCHY) {
        *weight = 1 / sqrt(1 + squared / (c * c));
        return c * c * log1p(squared / (c * c)) / 2;
    }
    if (a->loss != KEEL__HUBER || squared <= c * c) return squared / 2;
    *weight = sqrt(c / sqrt(squared));
    return c * (sqrt(squared) - c / 2);
}

/* A constant component gets a column of zeros, and so a step of 0. Returns whether all is finite.
 */
KEEL_INLINE bool store_cell(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                            int k, bool is_padding, double weight, const double *jacobian)
{
    int w = shape->width[k];
    const double *cell = jacobian + shape->height * (int64_t)keel__cell_offset(shape, k);
    uint32_t constant =
        a->sets[k].constant && !is_padding ? a->sets[k].constant[block_in(a, shape, slot, k)] : 0;
    bool finite = true;
    KEEL__UNROLLED (r, shape->height) {
        KEEL__UNROLLED (c, w) {
            double value = constant >> c & 1 ? 0 : weight * cell[r * w + c];
            finite &= isfinite(value) != 0;
            keel__set_real_at(a->tiles.values, shape->f32, keel__slot_entry(shape, slot, k, r, c),
                              value);
        }
    }
    return finite;
}

KEEL_INLINE void evaluate_cost(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                               keel__part *part)
{
    double residual[KEEL__MAX_HEIGHT], weight;
    if (a->tiles.rows[slot] >= 0)
        part->sum[0] += run_model(a, shape, slot, residual, NULL, &weight);
}

KEEL_INLINE void evaluate_cost_finish(const keel__evaluate_args *a, const double *sum)
{
    *a->cost += sum[0];
}
KEEL__SHAPED_SUM_KERNEL(evaluate_cost, KEEL__MEDIUM, 1)

KEEL_INLINE void evaluate_all(const keel__evaluate_args *a, const keel__shape *shape, int64_t slot,
                              keel__part *part)
{
    double residual[KEEL__MAX_HEIGHT], jacobian[KEEL__MAX_SLOT_VALUES];
    double cost = 0, weight = 0;
    int64_t row = a->tiles.rows[slot];
    KEEL__UNROLLED (j, keel__slot_values(shape)) jacobian[j] = 0;
    if (row >= 0) {
        cost = run_model(a, shape, slot, residual, jacobian, &weight);
        KEEL__UNROLLED (r, shape->height) a->residual[row + r] = weight * residual[r];
    }
    bool finite = isfinite(cost);
    KEEL__EACH_CELL(k, shape, finite &= store_cell(a, shape, slot, k, row < 0, weight, jacobian));
    if (!finite) keel__atomic_min(a->not_finite, member_in(a, shape, slot));
    part->sum[0] += finite ? cost : nan("");
}

KEEL_INLINE void evaluate_all_finish(const keel__evaluate_args *a, const double *sum)
{
    evaluate_cost_finish(a, sum);
}
KEEL__SHAPED_SUM_KERNEL(evaluate_all, KEEL__MEDIUM, 1)
