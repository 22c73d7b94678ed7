#include "dense/kernels/elements.h"

#include "core/entry.h"

KEEL_INLINE double element(const keel__grid *g, int64_t i, int64_t j)
{
    return keel__real(g->values, i * g->row_step + j * g->col_step);
}

KEEL_INLINE double scaled(double x, const keel__grid *by, bool divide, int64_t i, int64_t j)
{
    if (!by->values.at) return x;
    return divide ? x / element(by, i, j) : x * element(by, i, j);
}

KEEL_INLINE double by_both(double x, const keel__grid *by_row, const keel__grid *by_col,
                           bool divide, int64_t i, int64_t j)
{
    return scaled(scaled(x, by_row, divide, i, j), by_col, divide, i, j);
}

KEEL_INLINE void map_rows(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    KEEL__ROLLED
    KEEL__INDEPENDENT
    for (int64_t i = first; i < end; i++) {
        double x = by_both(a->alpha == 0 ? 0 : a->alpha * element(&a->from, i, j), &a->by_row,
                           &a->by_col, a->divide, i, j);
        keel__set_real(a->to.values, i * a->to.row_step + j * a->to.col_step,
                       a->beta == 0 ? x : x + a->beta * element(&a->to, i, j));
    }
}

KEEL__SELDOM void map_any_rows(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    map_rows(a, first, end, j);
}

KEEL_INLINE void map_segment(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    first = a->region == KEEL__LOWER ? keel__max(first, j) : first;
    end = keel__min(keel__min(end, a->rows), a->region == KEEL__UPPER ? j + 1 : end);
    if (KEEL__LARGEST_TEAM > 1 || a->to.row_step != 1 || a->divide || a->alpha == 0) {
        map_any_rows(a, first, end, j);
        return;
    }
    /* A copy that states what is known leaves the CPU's compiler few cases to vectorise. */
    keel__map_args same = *a;
    double of_column = scaled(1, &a->by_col, false, 0, j);
    keel__grid constant = {{&of_column, false}, 0, 0};
    same.by_col = constant, same.to.row_step = 1, same.divide = false;
    map_rows(&same, first, end, j);
}

/* A GPU divides 32 bits several times faster. */
KEEL_INLINE int64_t quotient(int64_t a, int64_t b)
{
    return (a | b) >> 32 ? a / b : (int64_t)((uint32_t)a / (uint32_t)b);
}

KEEL_INLINE void map(const keel__map_args *a, const keel__shape *shape, int64_t item,
                     keel__part *part)
{
    int64_t run = KEEL__LARGEST_TEAM > 1 ? 1 : a->run, column = quotient(item * run, a->strip),
            down = item * run - column * a->strip;
    int64_t top = a->strip == a->rows ? 0 : quotient(column, a->cols), j = column - top * a->cols;
    top *= a->strip;
    if (KEEL__LARGEST_TEAM > 1) map_segment(a, top + down, top + down + 1, j);
    for (int64_t count; KEEL__LARGEST_TEAM == 1 && run > 0 && top < a->rows;
         run -= count, down = 0) {
        count = keel__min(run, a->strip - down);
        map_segment(a, top + down, top + down + count, j);
        if (++j == a->cols) j = 0, top += a->strip;
    }
}
KEEL__VECTOR_KERNEL(map, 16)

KEEL_INLINE double joined(keel__reduction how, double a, double b)
{
    if (how != KEEL__LARGEST) return a + b;
    /* The bits of a magnitude rise with it, and a NaN's are highest. */
    return keel__bits_of(a) > keel__bits_of(b) ? a : b;
}

KEEL_INLINE double with_element(const keel__shorten_args *a, double result, int64_t i, int64_t j)
{
    double x = fabs(by_both(element(&a->from, i, j), &a->by_row, &a->by_col, false, i, j));
    return joined(a->how, result, a->how == KEEL__SQUARES ? x * x : x);
}

/* A CPU takes a stretch of rows itself, in several ways at once. */
KEEL_INLINE void shorten_stretch(const keel__shorten_args *a, int64_t k, int64_t j)
{
    double ways[KEEL__SHORTEN_WAYS] = {0};
    int64_t first = k * a->by, end = keel__min(a->rows, first + a->by),
            count = keel__min(a->run, a->cols - j);
    for (int64_t i = first; a->run > 1 && i < end; i++)
        for (int64_t w = 0; w < count; w++) ways[w] = with_element(a, ways[w], i, j + w);
    for (int64_t i = first; a->run == 1 && i < end; i += KEEL__SHORTEN_WAYS)
        for (int64_t w = 0, left = keel__min(KEEL__SHORTEN_WAYS, end - i); w < left; w++)
            ways[w] = with_element(a, ways[w], i + w, j);
    for (int half = KEEL__SHORTEN_WAYS / 2; a->run == 1 && half > 0; half /= 2)
        for (int w = 0; w < half; w++) ways[w] = joined(a->how, ways[w], ways[w + half]);
    for (int64_t w = 0; w < count; w++)
        keel__set_real(a->to.values, k * a->to.row_step + (j + w) * a->to.col_step, ways[w]);
}

KEEL_INLINE void shorten(const keel__shorten_args *a, const keel__shape *shape, int64_t item,
                         keel__part *part)
{
    /* Neighbouring items read neighbouring elements. */
    bool down = a->from.row_step == 1 && a->rows > 1;
    int64_t runs = KEEL__LARGEST_TEAM > 1 ? a->cols : keel__divide_up(a->cols, a->run),
            k = down ? item % a->short_rows : item / runs,
            j = down ? item / a->short_rows : item % runs;
    if (KEEL__LARGEST_TEAM == 1) {
        keel__shorten_args same = *a;
        same.by_row.values.f32 = same.by_col.values.f32 = false;
        shorten_stretch(&same, k, j * a->run);
        return;
    }
    double result = 0;
    KEEL__UNROLL_BY_8
    for (int64_t i = k; i < a->rows; i += a->short_rows) result = with_element(a, result, i, j);
    keel__set_real(a->to.values, k * a->to.row_step + j * a->to.col_step, result);
}
KEEL__VECTOR_KERNEL(shorten, 16)

KEEL_INLINE void scales(const keel__scales_args *a, const keel__shape *shape, int64_t i,
                        keel__part *part)
{
    double size = element(&a->size, i, 0);
    int exponent = size != 0 && isfinite(size) ? ilogb(size) >> a->root : 0;
    a->scale[i] = ldexp(!isfinite(size) ? nan("")
                        : a->again      ? a->scale[i]
                                        : 1,
                        (int)keel__min(-exponent, 1023));
}
KEEL__KERNEL(scales, KEEL__LIGHT)
