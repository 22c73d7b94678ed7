/* Diagonal blocks, and the steps of eliminating E. */
#include "sparse/kernels/tile_cells.h"

#include <keel/device/triangle.h>

enum { MAX_TRIANGLE = KEEL__MAX_WIDTH * (KEEL__MAX_WIDTH + 1) / 2 };

/* Where the triangle of each lane's column block starts. */
KEEL_INLINE keel__indices triangles_of(const keel__pass *pass, cell c)
{
    const keel__side *side = &pass->side[c.side];
    keel__indices at = *c.column;
    KEEL__EACH_LANE (l) {
        int32_t column = c.column->at[l];
        if (column < 0)
            at.at[l] = -1;
        else if (side->width)
            at.at[l] = column / c.width * keel_triangle_size(c.width);
        else
            at.at[l] = (int32_t)side->triangle[side->block_of[column]];
    }
    return at;
}

/* targets += the lower triangle of C^T B, where B is shaped like C and has the given pitch. */
KEEL_INLINE void add_triangle(const keel__pass *pass, const keel__target *targets,
                              const keel__shape *shape, const keel__part *part, cell c,
                              const keel__lanes *b, int pitch)
{
    keel__lanes triangle[MAX_TRIANGLE];
    KEEL__UNROLLED (p, c.width) {
        KEEL__UNROLLED (q, p + 1)
            keel__lanes_dot(&triangle[keel_triangle_size(p) + q], false, 1, c.height, c.value + p,
                            c.pitch, b + q, pitch);
    }
    keel__indices at = triangles_of(pass, c);
    add_to_side(targets, shape, part, c, &at, triangle, keel_triangle_size(c.width));
}

KEEL_INLINE void add_gram(const keel__pass *pass, const keel__shape *shape, const keel__part *part,
                          cell c)
{
    add_triangle(pass, pass->out, shape, part, c, c.value, c.pitch);
}

KEEL_INLINE void tile_gram_e(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    OPEN_TILE(rows);
    if (shape->e_cell >= 0) add_gram(pass, shape, part, cell_of(&rows, shape, shape->e_cell));
}
KEEL__TILE_KERNEL(tile_gram_e)

KEEL_INLINE void tile_gram_f(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    OPEN_TILE(rows);
    EACH_F_CELL(k, add_gram(pass, shape, part, cell_of(&rows, shape, k)));
}
KEEL__SCATTER_KERNEL(tile_gram_f)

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

KEEL_INLINE void gather_t(const keel__pass *pass, cell e, keel__lanes *t)
{
    keel__indices at = triangles_of(pass, e);
    keel__lanes_gather(t, pass->t, false, &at, keel_triangle_size(e.width));
}

/* y = F xf */
KEEL_INLINE void multiply_f(const keel__pass *pass, const keel__shape *shape, const tile *rows,
                            keel__lanes *y)
{
    keel__lanes_clear(y, shape->height);
    EACH_F_CELL(k, gather_multiply(pass, shape, cell_of(rows, shape, k), y));
}

KEEL_INLINE void tile_couple(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    if (shape->e_cell < 0) return;
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT];
    multiply_f(pass, shape, &rows, y);
    transpose_add(pass, shape, part, cell_of(&rows, shape, shape->e_cell), y);
}
KEEL__TILE_KERNEL(tile_couple)

KEEL_INLINE void tile_schur(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    OPEN_TILE(rows);
    keel__lanes y[KEEL__MAX_HEIGHT], t[MAX_TRIANGLE], u[KEEL__MAX_WIDTH], v[KEEL__MAX_WIDTH];
    if (shape->e_cell >= 0) gather_t(pass, cell_of(&rows, shape, shape->e_cell), t);
    multiply_f(pass, shape, &rows, y);
    if (shape->e_cell >= 0) {
        cell e = cell_of(&rows, shape, shape->e_cell);
        if (e.split) {
            gather_multiply(pass, shape, e, y);
        } else {
            cell_transpose(e, y, u);
            keel__indices first = keel__lanes_total_runs(u, e.column, e.width);
            keel__lanes_spread(u, &first, e.width);
            triangle_multiply(t, e.width, u, u);
            triangle_transpose(t, e.width, u, v);
            cell_multiply(e, -1, v, y);
        }
    }
    EACH_F_CELL(k, transpose_add(pass, shape, part, cell_of(&rows, shape, k), y));
}
KEEL__RESIDENT_KERNEL(tile_schur)

/* w = I - E M E^T = I - Q Q^T, with Q = E T^T. */
KEEL_INLINE void project_out_e(const keel__pass *pass, const keel__shape *shape, const tile *rows,
                               keel__lanes *w)
{
    int h = shape->height;
    KEEL__UNROLLED (j, h * h) {
        KEEL__EACH_LANE (l) w[j].at[l] = j / h == j % h;
    }
    if (shape->e_cell < 0) return;
    cell e = cell_of(rows, shape, shape->e_cell);
    int n = e.width;
    keel__lanes t[MAX_TRIANGLE], q[KEEL__MAX_HEIGHT * KEEL__MAX_WIDTH];
    gather_t(pass, e, t);
    KEEL__UNROLLED (r, h) triangle_multiply(t, n, e.value + r * e.pitch, q + r * n);
    KEEL__UNROLLED (j, h * h)
        keel__lanes_dot(&w[j], true, -1, n, q + j / h * n, 1, q + j % h * n, 1);
}

/* second += the lower triangle of C^T W C */
KEEL_INLINE void add_weighted_gram(const keel__pass *pass, const keel__shape *shape,
                                   const keel__part *part, cell c, const keel__lanes *w)
{
    keel__lanes wc[KEEL__MAX_HEIGHT * KEEL__MAX_WIDTH];
    KEEL__UNROLLED (r, c.height) cell_transpose(c, w + r * c.height, wc + r * c.width);
    add_triangle(pass, pass->second, shape, part, c, wc, c.width);
}

KEEL_INLINE void tile_eliminate(const keel__tile_args *a, const keel__shape *shape, int64_t i,
                                keel__part *part)
{
    OPEN_TILE(rows);
    keel__lanes w[KEEL__MAX_HEIGHT * KEEL__MAX_HEIGHT];
    if (pass->second[KEEL__F].y.at) project_out_e(pass, shape, &rows, w);
    if (shape->e_cell >= 0) {
        keel__lanes y[KEEL__MAX_HEIGHT];
        keel__lanes_clear(y, shape->height);
        gather_multiply(pass, shape, cell_of(&rows, shape, shape->e_cell), y);
        EACH_F_CELL(k, transpose_add(pass, shape, part, cell_of(&rows, shape, k), y));
    }
    if (!pass->second[KEEL__F].y.at) return;
    EACH_F_CELL(k, add_weighted_gram(pass, shape, part, cell_of(&rows, shape, k), w));
}
KEEL__SCATTER_KERNEL(tile_eliminate)
