#define KEEL__USUAL(a, shape) (!(shape)->f32 && !(a)->visit.array.f32)

#include "core/lanes.h"
#include "sparse/kernels/visit.h"

KEEL_INLINE void visit_cell(const keel__tile_visit_args *a, const keel__shape *shape,
                            keel__action action, int64_t slot, int k)
{
    const keel__tiles *tiles = &a->tiles;
    int h = shape->height, w = shape->width[k], across = keel__total_width(shape);
    int pitch = a->visit.by_rows ? across : w;
    int64_t row = tiles->rows[slot], item = keel__slot_item(slot, k, shape->cells);
    int64_t source = tiles->source.at ? keel__offset(tiles->source, item)
                                      : tiles->first_value + (row - tiles->first_row) * across +
                                            h * keel__cell_offset(shape, k);
    if (row < 0 || keel__visit_misses(&a->visit, source, h * pitch)) return;
    int64_t column =
        tiles->columns[item] + (k == shape->e_cell ? 0 : a->visit.side[KEEL__E].columns);
    for (int r = 0; r < h; r++) {
        KEEL__UNROLLED (c, w) {
            keel__entry entry = {{tiles->values, shape->f32 != 0},
                                 keel__slot_entry(shape, slot, k, r, c),
                                 source + r * pitch + c,
                                 row + r,
                                 column + c,
                                 true,
                                 slot * across,
                                 across,
                                 r,
                                 keel__cell_offset(shape, k) + c};
            keel__visit_entry(&a->visit, action, entry);
        }
    }
}

KEEL_INLINE void tile_visit(const keel__tile_visit_args *a, const keel__shape *shape, int64_t slot,
                            keel__part *part)
{
    KEEL__WITH_ACTION(action, a->visit.action,
                      KEEL__EACH_CELL(k, shape, visit_cell(a, shape, action, slot, k)));
}
KEEL__KERNEL(tile_visit, KEEL__MEDIUM)
