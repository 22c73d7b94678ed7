/* What tile kernels do with a tile's cells, in all lanes at once. */
#ifndef KEEL_SPARSE_KERNELS_TILE_CELLS_H
#define KEEL_SPARSE_KERNELS_TILE_CELLS_H

/* Bundle adjustment in either order and precision, with separate intrinsics, and pose graphs. */
#define KEEL__COMMON_SHAPES(X, name)                                                               \
    X(name, 0, 2, 2, {3, 9}, 0)                                                                    \
    X(name, 1, 2, 2, {3, 9}, 0, 1, 1)                                                              \
    X(name, 2, 2, 2, {9, 3}, 1)                                                                    \
    X(name, 3, 2, 2, {9, 3}, 1, 1)                                                                 \
    X(name, 4, 2, 2, {3, 6}, 0)                                                                    \
    X(name, 5, 2, 3, {3, 6, 4}, 0)                                                                 \
    X(name, 6, 6, 2, {6, 6}, -1)

#include "core/lanes.h"
#include "sparse/kernels/pass.h"

typedef struct tile {
    const keel__lanes *values;
    keel__indices column[KEEL__MAX_CELLS];
    bool split;
} tile;

/* `buffer` has room for KEEL__MAX_SLOT_VALUES. */
KEEL_INLINE void open_tile(const keel__tiles *tiles, const keel__shape *shape, int64_t i,
                           keel__lanes *buffer, tile *opened)
{
    int column_bytes = shape->height * KEEL__TILE * (int)keel__real_size(shape->f32);
    KEEL__UNROLLED (k, (int)keel__min(shape->cells, KEEL__MAX_CELLS)) {
        keel__indices *column = &opened->column[k];
        *column = keel__indices_load(tiles->columns + (i * shape->cells + k) * KEEL__TILE);
        column->ahead =
            (uintptr_t)tiles->values +
            (uintptr_t)(((i + 2) * keel__total_width(shape) + keel__cell_offset(shape, k)) *
                        column_bytes);
        column->ahead_bytes = shape->width[k] * column_bytes / (KEEL__TILE / 4);
    }
    opened->values =
        keel__lanes_load(tiles->values, i, keel__slot_values(shape), shape->f32, buffer);
    opened->split = i < tiles->split_count;
}

#define OPEN_TILE(name)                                                                            \
    const keel__pass *pass = &a->pass;                                                             \
    keel__lanes buffer[KEEL__MAX_SLOT_VALUES];                                                     \
    tile name;                                                                                     \
    open_tile(&a->tiles, shape, i, buffer, &name)

/* Made on demand and not kept in an array, from which NVRTC would not see its size as a constant.
 */
typedef struct cell {
    const keel__lanes *value;
    const keel__indices *column;
    int height, width, pitch, side;
    bool split;
} cell;

KEEL_INLINE cell cell_of(const tile *rows, const keel__shape *shape, int k)
{
    cell c = {rows->values + keel__cell_offset(shape, k),
              &rows->column[k],
              shape->height,
              shape->width[k],
              keel__total_width(shape),
              keel__side_of_cell(shape, k),
              rows->split};
    return c;
}

/* Runs a statement for each cell k whose side is not among the bits. */
#define EACH_CELL_BUT(sides, k, call)                                                              \
    KEEL__EACH_CELL(k, shape, if (!((sides) >> keel__side_of_cell(shape, k) & 1)) call)
#define EACH_F_CELL(k, call) EACH_CELL_BUT(1 << KEEL__E, k, call)

/* y += sign C x */
KEEL_INLINE void cell_multiply(cell c, double sign, const keel__lanes *x, keel__lanes *y)
{
    KEEL__UNROLLED (r, c.height)
        keel__lanes_dot(&y[r], true, sign, c.width, c.value + r * c.pitch, 1, x, 1);
}

/* x = C^T y */
KEEL_INLINE void cell_transpose(cell c, const keel__lanes *y, keel__lanes *x)
{
    KEEL__UNROLLED (j, c.width)
        keel__lanes_dot(&x[j], false, 1, c.height, c.value + j, c.pitch, y, 1);
}

/* y += C times its block of the pass's x */
KEEL_INLINE void gather_multiply(const keel__pass *pass, const keel__shape *shape, cell c,
                                 keel__lanes *y)
{
    keel__lanes x[KEEL__MAX_WIDTH];
    keel__lanes_gather(x, pass->x[c.side], shape->f32_x, c.column, c.width);
    cell_multiply(c, 1, x, y);
}

/* Adds each lane's n values to the totals from `index` on, in the cell's side. Spoils the values.
 */
KEEL_INLINE void add_to_side(const keel__target *targets, const keel__shape *shape,
                             const keel__part *part, cell c, const keel__indices *index,
                             keel__lanes *values, int n)
{
    const keel__target *to = &targets[c.side];
    keel__adder adder = keel__adder_of(&to->sums, shape, part);
    if (c.side == KEEL__F) {
        if (part->resident) adder.copy = part->resident;
        keel__lanes_add(adder, index, values, n);
        return;
    }
    keel__indices first = keel__lanes_total_runs(values, c.column, n);
    KEEL__EACH_RUN (l, first) {
        if (c.split && index->at[l] >= 0) {
            KEEL__UNROLLED (j, n) keel__add(adder, (int64_t)index->at[l] + j, values[j].at[l]);
        } else if (!part->bounding && index->at[l] >= 0) {
            KEEL__UNROLLED (j, n) keel__emit(to, (int64_t)index->at[l] + j, values[j].at[l]);
        }
    }
}

/* out += C^T y */
KEEL_INLINE void transpose_add(const keel__pass *pass, const keel__shape *shape,
                               const keel__part *part, cell c, const keel__lanes *y)
{
    keel__lanes x[KEEL__MAX_WIDTH];
    cell_transpose(c, y, x);
    add_to_side(pass->out, shape, part, c, c.column, x, c.width);
}

#endif
