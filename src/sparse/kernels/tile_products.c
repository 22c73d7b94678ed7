#include "sparse/kernels/tile_products.h"

#include "core/lanes.h"
#include "dense/kernels/vector.h"

#include <keel/device/triangle.h>

enum { MAX_TRIANGLE = KEEL__MAX_WIDTH * (KEEL__MAX_WIDTH + 1) / 2 };

typedef struct tile {
    const keel__lanes *values;
    keel__indices block[KEEL__MAX_CELLS];
} tile;

/* `buffer` has room for KEEL__MAX_ROW_VALUES. */
KEEL_INLINE void open_tile(const keel__tiles *tiles, const keel__shape *shape, int64_t i,
                           keel__lanes *buffer, tile *opened)
{
    KEEL__UNROLLED (k, shape->cells)
        opened->block[k] = keel__indices_load(tiles->blocks + (i * shape->cells + k) * KEEL__TILE);
    opened->values = keel__lanes_load(tiles->values, i, keel__cell_start(shape, shape->cells),
                                      shape->f32, buffer);
}

#define OPEN_TILE(name)                                                                            \
    keel__lanes buffer[KEEL__MAX_ROW_VALUES];                                                      \
    tile name;                                                                                     \
    open_tile(&a->tiles, shape, i, buffer, &name)

/* Made on demand and not kept in an array, from which NVRTC would not see its size as a constant.
 */
typedef struct cell {
    const keel__lanes *value;
    const keel__indices *block;
    int height, width;
} cell;

KEEL_INLINE cell cell_of(const tile *rows, const keel__shape *shape, int k)
{
    cell c = {rows->values + keel__cell_start(shape, k), &rows->block[k], shape->height,
              shape->width[k]};
    return c;
}

/* y += sign C x */
KEEL_INLINE void cell_multiply(cell c, double sign, const keel__lanes *x, keel__lanes *y)
{
    KEEL__UNROLLED (r, c.height)
        keel__lanes_dot(&y[r], true, sign, c.width, c.value + r * c.width, 1, x, 1);
}

/* x = scale C^T y */
KEEL_INLINE void cell_transpose(cell c, double scale, const keel__lanes *y, keel__lanes *x)
{
    KEEL__UNROLLED (j, c.width)
        keel__lanes_dot(&x[j], false, scale, c.height, c.value + j, c.width, y, 1);
}

/* The lower triangle of C^T B, with B shaped like C. */
KEEL_INLINE void cell_triangle(cell c, const keel__lanes *b, keel__lanes *triangle)
{
    KEEL__UNROLLED (p, c.width) {
        KEEL__UNROLLED (q, p + 1)
            keel__lanes_dot(&triangle[keel_triangle_size(p) + q], false, 1, c.height, c.value + p,
                            c.width, b + q, c.width);
    }
}

/* y = T x, which may be in place. */
KEEL_INLINE void triangle_multiply(const keel__lanes *t, int n, const keel__lanes *x,
                                   keel__lanes *y)
{
    KEEL__UNROLLED (from_end, n) {
        int p = n - 1 - from_end;
        keel__lanes_dot(&y[p], false, 1, p + 1, t + keel_triangle_size(p), 1, x, 1);
    }
}

/* y = T^T x */
KEEL_INLINE void triangle_transpose(const keel__lanes *t, int n, const keel__lanes *x,
                                    keel__lanes *y)
{
    keel__lanes_clear(y, n);
    KEEL__UNROLLED (p, n) {
        KEEL__UNROLLED (q, p + 1)
            keel__lanes_dot(&y[q], true, 1, 1, t + keel_triangle_size(p) + q, 1, x + p, 1);
    }
}

/* The slot's row block among the caller's values, or NULL. */
KEEL_INLINE double *callers_values(const keel__tile_values_args *a, const keel__shape *shape,
                                   int64_t slot)
{
    int64_t row = a->tiles.rows[slot] - a->first;
    return row >= 0 && row < a->count ? a->values + row * keel__cell_start(shape, shape->cells)
                                      : NULL;
}

KEEL_INLINE void tile_store(const keel__tile_values_args *a, const keel__shape *shape, int64_t slot,
                            keel__part *part)
{
    const double *values = callers_values(a, shape, slot);
    if (values) keel__slot_store(&a->tiles, shape, slot, values);
}
KEEL__KERNEL(tile_store, KEEL__MEDIUM)

KEEL_INLINE void tile_fetch(const keel__tile_values_args *a, const keel__shape *shape, int64_t slot,
                            keel__part *part)
{
    double *values = callers_values(a, shape, slot);
    if (values) keel__slot_load(&a->tiles, shape, slot, values);
}
KEEL__KERNEL(tile_fetch, KEEL__MEDIUM)

KEEL_INLINE void scale_cell(const keel__tile_values_args *a, const keel__shape *shape, int64_t slot,
                            int k, double *values)
{
    int64_t block = a->tiles.blocks[keel__slot_item(slot, k, shape->cells)];
    const double *scale = a->values + a->tiles.place[k].column + block * shape->width[k];
    KEEL__UNROLLED (j, shape->height * shape->width[k])
        values[keel__cell_start(shape, k) + j] *= scale[j % shape->width[k]];
}

KEEL_INLINE void tile_scale(const keel__tile_values_args *a, const keel__shape *shape, int64_t slot,
                            keel__part *part)
{
    double values[KEEL__MAX_ROW_VALUES];
    if (a->tiles.rows[slot] < 0) return;
    keel__slot_load(&a->tiles, shape, slot, values);
    KEEL__EACH_CELL(k, shape, scale_cell(a, shape, slot, k, values));
    keel__slot_store(&a->tiles, shape, slot, values);
}
KEEL__KERNEL(tile_scale, KEEL__MEDIUM)

/* y += cell k times its block of x */
KEEL_INLINE void gather_multiply(const tile *rows, const keel__shape *shape, int k, const double *x,
                                 keel__lanes *y)
{
    cell c = cell_of(rows, shape, k);
    keel__lanes block[KEEL__MAX_WIDTH];
    keel__lanes_gather(block, x, c.block, c.width);
    cell_multiply(c, 1, block, y);
}

KEEL_INLINE void tile_multiply(const keel__tile_multiply_args *a, const keel__shape *shape,
                               int64_t i, keel__part *part)
{
    OPEN_TILE(rows);
    keel__indices row = keel__indices_load(a->tiles.rows + i * KEEL__TILE);
    keel__lanes sum[KEEL__MAX_HEIGHT];
    keel__lanes_clear(sum, shape->height);
    KEEL__EACH_CELL(k, shape,
                    gather_multiply(&rows, shape, k, a->x + a->tiles.place[k].column, sum));
    KEEL__EACH_LANE (l) {
        if (row.at[l] < 0) continue;
        double *y = a->y + a->tiles.first_row + (int64_t)row.at[l] * shape->height;
        KEEL__UNROLLED (r, shape->height)
            y[r] = a->alpha * sum[r].at[l] + keel__scaled(a->beta, &y[r]);
    }
}
KEEL__TILE_KERNEL(tile_multiply)

KEEL_INLINE void add_to_columns(const keel__column_sums *sums, const keel__tiles *tiles,
                                const keel__shape *shape, int64_t i, const keel__part *part, int k,
                                cell c, keel__lanes *x)
{
    if (k == shape->e_cell)
        keel__lanes_add_runs(sums->columns + tiles->place[k].column, c.block, x, c.width,
                             i < tiles->split_count);
    else
        keel__lanes_add(keel__sums_of(&sums->f, part) + tiles->place[k].side, c.block, x, c.width);
}

KEEL_INLINE void transpose_cell(const keel__tile_transpose_args *a, const keel__shape *shape,
                                int64_t i, const keel__part *part, int k, cell c,
                                const keel__lanes *y)
{
    keel__lanes x[KEEL__MAX_WIDTH];
    if (a->product.columns) {
        cell_transpose(c, a->alpha, y, x);
        add_to_columns(&a->product, &a->tiles, shape, i, part, k, c, x);
    }
    if (!a->squares.columns) return;
    KEEL__UNROLLED (j, c.width)
        keel__lanes_dot(&x[j], false, 1, c.height, c.value + j, c.width, c.value + j, c.width);
    add_to_columns(&a->squares, &a->tiles, shape, i, part, k, c, x);
}

KEEL_INLINE void tile_transpose(const keel__tile_transpose_args *a, const keel__shape *shape,
                                int64_t i, keel__part *part)
{
    OPEN_TILE(rows);
    keel__indices row = keel__indices_load(a->tiles.rows + i * KEEL__TILE);
    keel__lanes y[KEEL__MAX_HEIGHT];
    if (a->y) keel__lanes_gather(y, a->y + a->tiles.first_row, &row, shape->height);
    KEEL__EACH_CELL(k, shape, transpose_cell(a, shape, i, part, k, cell_of(&rows, shape, k), y));
}
KEEL__RESIDENT_KERNEL(tile_transpose)

KEEL_INLINE void tile_normal(const keel__tile_transpose_args *a, const keel__shape *shape,
                             int64_t i, keel__part *part)
{
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT];
    keel__lanes_clear(y, shape->height);
    KEEL__EACH_CELL(k, shape, gather_multiply(&rows, shape, k, a->y + a->tiles.place[k].column, y));
    KEEL__EACH_CELL(k, shape, transpose_cell(a, shape, i, part, k, cell_of(&rows, shape, k), y));
}
KEEL__RESIDENT_KERNEL(tile_normal)

KEEL_INLINE void tile_gram(const keel__tile_schur_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    if (shape->e_cell < 0) return;
    OPEN_TILE(rows);
    cell e = cell_of(&rows, shape, shape->e_cell);
    keel__lanes gram[MAX_TRIANGLE];
    cell_triangle(e, e.value, gram);
    keel__lanes_add_runs(a->e + a->tiles.place[shape->e_cell].triangle, e.block, gram,
                         keel_triangle_size(e.width), i < a->tiles.split_count);
}
KEEL__TILE_KERNEL(tile_gram)

/* Over slots. Only the first slot of an E block's run writes. */
KEEL_INLINE void tile_clear(const keel__tile_schur_args *a, const keel__shape *shape, int64_t slot,
                            keel__part *part)
{
    int k = shape->e_cell;
    if (k < 0) return;
    int64_t e = a->tiles.blocks[keel__slot_item(slot, k, shape->cells)];
    if (e < 0 || (slot > 0 && a->tiles.blocks[keel__slot_item(slot - 1, k, shape->cells)] == e))
        return;
    KEEL__UNROLLED (j, shape->width[k]) a->e[a->tiles.place[k].side + e * shape->width[k] + j] = 0;
}
KEEL__KERNEL(tile_clear, KEEL__LIGHT)

#define EACH_F_CELL(k, call) KEEL__EACH_CELL(k, shape, if (k != shape->e_cell) call)

/* y = F x */
KEEL_INLINE void multiply_f(const keel__tile_schur_args *a, const keel__shape *shape,
                            const tile *rows, keel__lanes *y)
{
    keel__lanes_clear(y, shape->height);
    EACH_F_CELL(k, gather_multiply(rows, shape, k, a->x + a->tiles.place[k].side, y));
}

KEEL_INLINE void transpose_add(cell c, const keel__lanes *y, double *sums)
{
    keel__lanes x[KEEL__MAX_WIDTH];
    cell_transpose(c, 1, y, x);
    keel__lanes_add(sums, c.block, x, c.width);
}

/* f += F^T y */
KEEL_INLINE void transpose_f(const keel__tile_schur_args *a, const keel__shape *shape,
                             const tile *rows, const keel__lanes *y, const keel__part *part)
{
    double *sums = keel__sums_of(&a->f, part);
    EACH_F_CELL(k, transpose_add(cell_of(rows, shape, k), y, sums + a->tiles.place[k].side));
}

KEEL_INLINE void gather_t(const keel__tile_schur_args *a, const keel__shape *shape, cell e,
                          keel__lanes *t)
{
    keel__lanes_gather(t, a->t + a->tiles.place[shape->e_cell].triangle, e.block,
                       keel_triangle_size(e.width));
}

KEEL_INLINE void tile_couple(const keel__tile_schur_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    if (shape->e_cell < 0) return;
    OPEN_TILE(rows);
    cell e = cell_of(&rows, shape, shape->e_cell);
    keel__lanes y[KEEL__MAX_HEIGHT], u[KEEL__MAX_WIDTH];
    multiply_f(a, shape, &rows, y);
    cell_transpose(e, 1, y, u);
    keel__lanes_add_runs(a->e + a->tiles.place[shape->e_cell].side, e.block, u, e.width,
                         i < a->tiles.split_count);
}
KEEL__TILE_KERNEL(tile_couple)

KEEL_INLINE void tile_schur(const keel__tile_schur_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT], t[MAX_TRIANGLE], u[KEEL__MAX_WIDTH], v[KEEL__MAX_WIDTH];
    if (shape->e_cell >= 0) gather_t(a, shape, cell_of(&rows, shape, shape->e_cell), t);
    multiply_f(a, shape, &rows, y);
    if (shape->e_cell >= 0) {
        cell e = cell_of(&rows, shape, shape->e_cell);
        if (i < a->tiles.split_count) {
            keel__lanes_gather(u, a->e + a->tiles.place[shape->e_cell].side, e.block, e.width);
        } else {
            cell_transpose(e, 1, y, u);
            keel__lanes_sum_runs(u, e.block, e.width);
        }
        /* y -= E M u, with u = E^T F x */
        triangle_multiply(t, e.width, u, u);
        triangle_transpose(t, e.width, u, v);
        cell_multiply(e, -1, v, y);
    }
    transpose_f(a, shape, &rows, y, part);
}
KEEL__RESIDENT_KERNEL(tile_schur)

/* w = I - E M E^T = I - Q Q^T, with Q = E T^T. */
KEEL_INLINE void project_out_e(const keel__tile_schur_args *a, const keel__shape *shape,
                               const tile *rows, keel__lanes *w)
{
    int h = shape->height;
    KEEL__UNROLLED (j, h * h) {
        KEEL__EACH_LANE (l) w[j].at[l] = j / h == j % h;
    }
    if (shape->e_cell < 0) return;
    cell e = cell_of(rows, shape, shape->e_cell);
    int n = e.width;
    keel__lanes t[MAX_TRIANGLE], q[KEEL__MAX_HEIGHT * KEEL__MAX_WIDTH];
    gather_t(a, shape, e, t);
    KEEL__UNROLLED (r, h) triangle_multiply(t, n, e.value + r * n, q + r * n);
    KEEL__UNROLLED (j, h * h)
        keel__lanes_dot(&w[j], true, -1, n, q + j / h * n, 1, q + j % h * n, 1);
}

/* sums += the lower triangle of C^T W C */
KEEL_INLINE void add_weighted_gram(cell c, const keel__lanes *w, double *sums)
{
    keel__lanes wc[KEEL__MAX_HEIGHT * KEEL__MAX_WIDTH], triangle[MAX_TRIANGLE];
    KEEL__UNROLLED (r, c.height) cell_transpose(c, 1, w + r * c.height, wc + r * c.width);
    cell_triangle(c, wc, triangle);
    keel__lanes_add(sums, c.block, triangle, keel_triangle_size(c.width));
}

KEEL_INLINE void tile_eliminate(const keel__tile_schur_args *a, const keel__shape *shape, int64_t i,
                                keel__part *part)
{
    OPEN_TILE(rows);
    int h = shape->height;
    keel__lanes w[KEEL__MAX_HEIGHT * KEEL__MAX_HEIGHT];
    project_out_e(a, shape, &rows, w);
    if (shape->e_cell >= 0) {
        cell e = cell_of(&rows, shape, shape->e_cell);
        keel__lanes u[KEEL__MAX_WIDTH], y[KEEL__MAX_HEIGHT];
        keel__lanes_gather(u, a->e + a->tiles.place[shape->e_cell].side, e.block, e.width);
        keel__lanes_clear(y, h);
        cell_multiply(e, 1, u, y);
        transpose_f(a, shape, &rows, y, part);
    }
    double *sums = keel__sums_of(&a->f_triangles, part);
    EACH_F_CELL(k,
                add_weighted_gram(cell_of(&rows, shape, k), w, sums + a->tiles.place[k].triangle));
}
KEEL__TILE_KERNEL(tile_eliminate)
