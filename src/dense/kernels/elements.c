#include "dense/kernels/elements.h"

#include "core/entry.h"

/* Elements of one column, which a GPU thread loads together to keep more loads in flight. No branch
 * may come between those, so a row that is out of range is replaced by the nearest in range. */
enum { BATCH = KEEL__LARGEST_TEAM > 1 ? KEEL__GPU_BATCH : 1 };

typedef struct batch {
    int64_t row[BATCH], col;
    bool inside[BATCH];
} batch;

KEEL_INLINE batch batch_at(int64_t i, int64_t j, int64_t step, int64_t first, int64_t end)
{
    batch b;
    b.col = j;
    KEEL__UNROLLED (u, BATCH) {
        b.row[u] = BATCH == 1 ? i : keel__max(first, keel__min(i + u * step, end - 1));
        b.inside[u] = b.row[u] == i + u * step;
    }
    return b;
}

KEEL_INLINE int64_t place(const keel__grid *g, int64_t i, int64_t j)
{
    return i * g->row_step + j * g->col_step;
}

KEEL_INLINE void load(const keel__grid *g, const batch *b, double *x)
{
    if (g->values.f32) {
        KEEL__UNROLLED (u, BATCH)
            x[u] = keel__real_at(g->values.at, true, place(g, b->row[u], b->col));
    } else {
        KEEL__UNROLLED (u, BATCH)
            x[u] = keel__real_at(g->values.at, false, place(g, b->row[u], b->col));
    }
}

KEEL_INLINE void scale(double *x, const keel__grid *by, bool divide, const batch *b)
{
    double factor[BATCH];
    if (!by->values.at) return;
    load(by, b, factor);
    KEEL__UNROLLED (u, BATCH) x[u] = divide ? x[u] / factor[u] : x[u] * factor[u];
}

KEEL_INLINE void map_batch(const keel__map_args *a, batch b)
{
    double x[BATCH] = {}, old[BATCH] = {};
    if (a->alpha != 0) load(&a->from, &b, x);
    if (a->beta != 0) load(&a->to, &b, old);
    KEEL__UNROLLED (u, BATCH) x[u] *= a->alpha;
    scale(x, &a->by_row, a->divide, &b);
    scale(x, &a->by_col, a->divide, &b);
    KEEL__UNROLLED (u, BATCH) {
        if (b.inside[u])
            keel__set_real(a->to.values, place(&a->to, b.row[u], b.col),
                           a->beta == 0 ? x[u] : x[u] + a->beta * old[u]);
    }
}

KEEL_INLINE void map_rows(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    KEEL__INDEPENDENT
    for (int64_t i = first; i < end; i++) map_batch(a, batch_at(i, j, 1, first, end));
}

KEEL__SELDOM void map_any_rows(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    map_rows(a, first, end, j);
}

KEEL_INLINE int64_t first_in_region(const keel__map_args *a, int64_t j)
{
    return a->region == KEEL__LOWER ? j : 0;
}

KEEL_INLINE int64_t end_of_region(const keel__map_args *a, int64_t j)
{
    return a->region == KEEL__UPPER ? keel__min(a->rows, j + 1) : a->rows;
}

KEEL_INLINE void map_segment(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    first = keel__max(first, first_in_region(a, j));
    end = keel__min(end, end_of_region(a, j));
    if (a->to.row_step != 1 || a->divide || a->alpha == 0) {
        map_any_rows(a, first, end, j);
        return;
    }
    /* A copy that states what is known leaves the CPU's compiler few cases to vectorise. */
    keel__map_args same = *a;
    double of_column =
        a->by_col.values.at ? keel__real(a->by_col.values, place(&a->by_col, 0, j)) : 1;
    keel__grid constant = {{&of_column, false}, 0, 0};
    same.by_col = constant, same.to.row_step = 1, same.divide = false;
    map_rows(&same, first, end, j);
}

/* Where an element lies, by its number in strips of `cols` columns. */
typedef struct spot {
    int64_t top, down, col;
} spot;

KEEL_INLINE spot spot_of(const keel__map_args *a, int64_t cols, int64_t number)
{
    int64_t column = keel__quotient(number, a->strip),
            above = a->strip == a->batch_step ? 0 : keel__quotient(column, cols);
    spot s = {above * a->strip, number - column * a->strip, column - above * cols};
    return s;
}

/* In patches, several columns count as one, and a warp takes a few rows of them. */
KEEL_INLINE spot spot_in_patch(const keel__map_args *a, int64_t item)
{
    enum { ROWS = KEEL__PATCH_ROWS, COLS = KEEL__PATCH_COLS };
    spot s = spot_of(a, (a->cols + COLS - 1) / COLS, item / ROWS / COLS * ROWS + item % ROWS);
    s.col = s.col * COLS + item / ROWS % COLS;
    return s;
}

KEEL_INLINE void map(const keel__map_args *a, const keel__shape *shape, int64_t item,
                     keel__part *part)
{
    if (BATCH > 1) {
        spot s = a->in_patches ? spot_in_patch(a, item) : spot_of(a, a->cols, item);
        int64_t first = first_in_region(a, s.col), end = end_of_region(a, s.col);
        if (s.top + s.down < a->batch_step && s.col < a->cols && first < end)
            map_batch(a, batch_at(s.top + s.down, s.col, a->batch_step, first, end));
        return;
    }
    spot s = spot_of(a, a->cols, item * a->run);
    for (int64_t left = a->run, count; left > 0 && s.top < a->rows; left -= count, s.down = 0) {
        count = keel__min(left, a->strip - s.down);
        map_segment(a, s.top + s.down, s.top + s.down + count, s.col);
        if (++s.col == a->cols) s.col = 0, s.top += a->strip;
    }
}
KEEL__IN_STEP_KERNEL(map, 16)

KEEL_INLINE double joined(keel__reduction how, double a, double b)
{
    if (how != KEEL__LARGEST) return a + b;
    /* The bits of a magnitude rise with it, and a NaN's are highest. */
    return keel__bits_of(a) > keel__bits_of(b) ? a : b;
}

KEEL_INLINE double with_batch(const keel__shorten_args *a, double result, int64_t i, int64_t j)
{
    double x[BATCH];
    batch b = batch_at(i, j, a->short_rows, 0, a->rows);
    load(&a->from, &b, x);
    scale(x, &a->by_row, false, &b);
    scale(x, &a->by_col, false, &b);
    KEEL__UNROLLED (u, BATCH) {
        if (b.inside[u])
            result = joined(a->how, result, a->how == KEEL__SQUARES ? x[u] * x[u] : fabs(x[u]));
    }
    return result;
}

/* A CPU takes a stretch of rows itself, in several ways at once. */
KEEL_INLINE void shorten_stretch(const keel__shorten_args *a, int64_t k, int64_t j)
{
    double ways[KEEL__SHORTEN_WAYS] = {};
    int64_t first = k * a->by, end = keel__min(a->rows, first + a->by),
            count = keel__min(a->run, a->cols - j);
    for (int64_t i = first; a->run > 1 && i < end; i++)
        for (int64_t w = 0; w < count; w++) ways[w] = with_batch(a, ways[w], i, j + w);
    for (int64_t i = first; a->run == 1 && i < end; i += KEEL__SHORTEN_WAYS)
        for (int64_t w = 0, left = keel__min(KEEL__SHORTEN_WAYS, end - i); w < left; w++)
            ways[w] = with_batch(a, ways[w], i + w, j);
    for (int half = KEEL__SHORTEN_WAYS / 2; a->run == 1 && half > 0; half /= 2)
        for (int w = 0; w < half; w++) ways[w] = joined(a->how, ways[w], ways[w + half]);
    for (int64_t w = 0; w < count; w++)
        keel__set_real(a->to.values, place(&a->to, k, j + w), ways[w]);
}

KEEL_INLINE void shorten(const keel__shorten_args *a, const keel__shape *shape, int64_t item,
                         keel__part *part)
{
    /* Neighbouring items read neighbouring elements. */
    bool down = a->from.row_step == 1 && a->rows > 1;
    int64_t runs = KEEL__LARGEST_TEAM > 1 ? a->cols : keel__divide_up(a->cols, a->run),
            inner = down ? a->short_rows : runs, outer = keel__quotient(item, inner),
            k = down ? item - outer * inner : outer, j = down ? outer : item - outer * inner;
    if (KEEL__LARGEST_TEAM == 1) {
        keel__shorten_args same = *a;
        same.by_row.values.f32 = same.by_col.values.f32 = false;
        shorten_stretch(&same, k, j * a->run);
        return;
    }
    double result = 0;
    KEEL__ROLLED
    for (int64_t i = k; i < a->rows; i += BATCH * a->short_rows)
        result = with_batch(a, result, i, j);
    keel__set_real(a->to.values, place(&a->to, k, j), result);
}
KEEL__VECTOR_KERNEL(shorten, 16)

KEEL_INLINE void scales(const keel__scales_args *a, const keel__shape *shape, int64_t i,
                        keel__part *part)
{
    double size = keel__real(a->size.values, place(&a->size, i, 0));
    int exponent = size != 0 && isfinite(size) ? ilogb(size) >> a->root : 0;
    a->scale[i] = ldexp(!isfinite(size) ? nan("")
                        : a->again      ? a->scale[i]
                                        : 1,
                        (int)keel__min(-exponent, 1023));
}
KEEL__KERNEL(scales, KEEL__LIGHT)
