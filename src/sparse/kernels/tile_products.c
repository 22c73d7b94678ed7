#include "sparse/kernels/tile_cells.h"

KEEL_INLINE void tile_multiply(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    OPEN_TILE(rows);
    keel__indices row = keel__indices_load(a->tiles.rows + i * KEEL__TILE);
    keel__lanes y[KEEL__MAX_HEIGHT];
    keel__lanes_clear(y, shape->height);
    EACH_CELL_BUT(shape->left_out, k, gather_multiply(pass, shape, cell_of(&rows, shape, k), y));
    KEEL__EACH_LANE (l) {
        if (row.at[l] < 0) continue;
        KEEL__UNROLLED (r, shape->height)
            keel__emit(&pass->rows, (int64_t)row.at[l] + r, y[r].at[l]);
    }
}
KEEL__TILE_KERNEL(tile_multiply)

KEEL_INLINE void add_squares(const keel__pass *pass, const keel__shape *shape,
                             const keel__part *part, cell c)
{
    keel__lanes squares[KEEL__MAX_WIDTH];
    KEEL__UNROLLED (j, c.width)
        keel__lanes_dot(&squares[j], false, 1, c.height, c.value + j, c.pitch, c.value + j,
                        c.pitch);
    add_to_side(pass->second, shape, part, c, c.column, squares, c.width);
}

KEEL_INLINE void transpose(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part, bool with_y, bool with_squares)
{
    keel__indices row = keel__indices_load(a->tiles.rows + i * KEEL__TILE);
    OPEN_TILE(rows);
    if (with_y) {
        keel__lanes y[KEEL__MAX_HEIGHT];
        keel__lanes_gather(y, pass->y, shape->f32_x, &row, shape->height);
        EACH_CELL_BUT(shape->left_out, k,
                      transpose_add(pass, shape, part, cell_of(&rows, shape, k), y));
    }
    if (!with_squares) return;
    EACH_CELL_BUT(shape->left_out, k, add_squares(pass, shape, part, cell_of(&rows, shape, k)));
}

KEEL_INLINE void tile_transpose(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                                keel__part *part)
{
    transpose(a, shape, i, part, true, false);
}
KEEL__RESIDENT_KERNEL(tile_transpose)

KEEL_INLINE void tile_squares(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    transpose(a, shape, i, part, a->pass.y != NULL, true);
}
KEEL__SCATTER_KERNEL(tile_squares)

KEEL_INLINE void tile_normal(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT];
    keel__lanes_clear(y, shape->height);
    EACH_CELL_BUT(shape->left_out, k, gather_multiply(pass, shape, cell_of(&rows, shape, k), y));
    EACH_CELL_BUT(shape->left_out, k,
                  transpose_add(pass, shape, part, cell_of(&rows, shape, k), y));
}
KEEL__RESIDENT_KERNEL(tile_normal)
