#define KEEL__USUAL(a, shape) (!(shape)->f32 && !(a)->visit.array.f32)

#include "sparse/kernels/band_items.h"
#include "sparse/kernels/visit.h"

/* Among the caller's values, row r of strip j is at source + r pitch + j. */
typedef struct cell {
    int64_t source, pitch;
    int64_t column; /* less j */
    uint32_t end;   /* of the strips for which all this holds */
    bool missed;
} cell;

KEEL_INLINE cell cell_holding(const keel__band_visit_args *a, const keel__shape *shape,
                              const keel__band *b, uint32_t j)
{
    const keel__bands *bands = &a->bands;
    const keel__visit *v = &a->visit;
    cell c = {bands->first_value + b->first_value, b->width, 0, j + 1, false};
    if (bands->source.at) {
        c.source = keel__offset(bands->source, keel__cell_of_strip(b, shape, j)) - j;
        c.missed = keel__visit_misses(v, c.source + j, b->height * c.pitch);
        if (c.missed) return c;
    }
    int32_t column = keel__column_of_strip(b, shape, j),
            e_columns = (int32_t)v->side[KEEL__E].columns;
    c.column = (int64_t)column - j;
    if (!bands->source.at || keel__is_scalar(shape)) return c;

    bool in_e = column < e_columns;
    keel__column_block block = in_e ? keel__block_holding(&v->side[KEEL__E], column)
                                    : keel__block_holding(&v->side[KEEL__F], column - e_columns);
    int64_t strips_before = column - block.start - (in_e ? 0 : e_columns);
    c.source += strips_before;
    c.end = (uint32_t)(j - strips_before + block.width);
    if (!v->by_rows) c.pitch = block.width;
    return c;
}

KEEL_INLINE void visit_band(const keel__band_visit_args *a, const keel__shape *shape,
                            keel__action action, const keel__band *b)
{
    cell c = {};
    for (uint32_t j = b->begin; j < b->end; j += (uint32_t)b->team) {
        /* A GPU's thread seldom has two strips of one cell. */
        if (KEEL__LARGEST_TEAM > 1 || j >= c.end) c = cell_holding(a, shape, b, j);
        keel__read_ahead(b->values, shape->f32, (int64_t)j * b->height);
        if (action <= KEEL__READ)
            keel__read_ahead(a->visit.array.at, a->visit.array.f32, c.source + j - a->visit.first);
        for (int64_t r = 0; !c.missed && r < b->height; r++) {
            keel__entry entry = {{a->bands.values, shape->f32 != 0},
                                 b->first_value + r * b->width + j,
                                 c.source + r * c.pitch + j,
                                 b->row + r,
                                 c.column + j,
                                 false,
                                 b->first_strip,
                                 b->width,
                                 r,
                                 j};
            keel__visit_entry(&a->visit, action, entry);
        }
    }
}

KEEL_INLINE void band_visit(const keel__band_visit_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);
    KEEL__WITH_ACTION(action, a->visit.action, visit_band(a, shape, action, &b));
}
KEEL__KERNEL(band_visit, KEEL__MEDIUM)
