/* In a file of its own, so that only LSMR pays for compiling it. */
#include "sparse/kernels/tile_cells.h"

KEEL_INLINE void tile_recur(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    keel__indices row = keel__indices_load(a->tiles.rows + i * KEEL__TILE);
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT], last[KEEL__MAX_HEIGHT];
    const double scale = pass->next.scale, keep = *pass->next.keep;
    keel__lanes_gather(last, pass->y, false, &row, shape->height);
    keel__lanes_clear(y, shape->height);
    EACH_CELL_BUT(0, k, gather_multiply(pass, shape, cell_of(&rows, shape, k), y));
    KEEL__EACH_LANE (l) {
        KEEL__UNROLLED (r, shape->height) {
            y[r].at[l] = row.at[l] < 0 ? 0 : scale * y[r].at[l] + keep * last[r].at[l];
            if (row.at[l] >= 0) pass->next.y[(int64_t)row.at[l] + r] = y[r].at[l];
        }
    }
    EACH_CELL_BUT(0, k, transpose_add(pass, shape, part, cell_of(&rows, shape, k), y));
}
KEEL__RESIDENT_KERNEL(tile_recur)
