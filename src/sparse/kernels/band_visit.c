#define KEEL__USUAL(a, shape) (!(shape)->f32 && !(a)->visit.array.f32)

#include "sparse/kernels/band_items.h"
#include "sparse/kernels/visit.h"

KEEL_INLINE void visit_strip(const keel__band_visit_args *a, const keel__shape *shape,
                             keel__action action, const keel__band *b, uint32_t j)
{
    const keel__bands *bands = &a->bands;
    const keel__visit *v = &a->visit;
    int64_t pitch = b->width, source = bands->first_value + b->first_value + j;
    if (bands->source.at) {
        source = keel__offset(bands->source, keel__cell_of_strip(b, shape, j));
        if (keel__visit_misses(v, source, b->height * pitch)) return;
    }
    int32_t column = keel__column_of_strip(b, shape, j),
            e_columns = (int32_t)v->side[KEEL__E].columns;
    if (bands->source.at && !keel__is_scalar(shape)) {
        bool in_e = column < e_columns;
        keel__column_block block = in_e
                                       ? keel__block_holding(&v->side[KEEL__E], column)
                                       : keel__block_holding(&v->side[KEEL__F], column - e_columns);
        source += column - block.start - (in_e ? 0 : e_columns);
        if (!v->by_rows) pitch = block.width;
    }
    for (int64_t r = 0; r < b->height; r++) {
        keel__entry entry = {{bands->values, shape->f32 != 0},
                             b->first_value + r * b->width + j,
                             source + r * pitch,
                             b->row + r,
                             column,
                             false,
                             b->first_strip,
                             b->width,
                             r,
                             j};
        keel__visit_entry(v, action, entry);
    }
}

KEEL_INLINE void band_visit(const keel__band_visit_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);
    for (uint32_t j = b.begin; j < b.end; j += (uint32_t)b.team) {
        KEEL__WITH_ACTION(action, a->visit.action, visit_strip(a, shape, action, &b, j));
    }
}
KEEL__KERNEL(band_visit, KEEL__MEDIUM)
