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

/* Whether a grid is absent or has adjacent doubles down its columns. Stating that again, in a copy,
 * lets the CPU's compiler vectorise. */
KEEL_INLINE bool is_plain(const keel__grid *g)
{
    return KEEL__LARGEST_TEAM == 1 && (!g->values.at || (!g->values.f32 && g->row_step == 1));
}

KEEL_INLINE keel__grid plain(keel__grid g, int64_t row_step)
{
    g.values.f32 = false;
    g.row_step = row_step;
    return g;
}

KEEL_INLINE void map_rows(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    KEEL__ROLLED
    for (int64_t i = first; i < end; i++) {
        double x = by_both(a->alpha == 0 ? 0 : a->alpha * element(&a->from, i, j), &a->by_row,
                           &a->by_col, a->divide, i, j);
        keel__set_real(a->to.values, i * a->to.row_step + j * a->to.col_step,
                       a->beta == 0 ? x : x + a->beta * element(&a->to, i, j));
    }
}

KEEL_INLINE void map_segment(const keel__map_args *a, int64_t first, int64_t end, int64_t j)
{
    first = a->region == KEEL__LOWER ? keel__max(first, j) : first;
    end = keel__min(keel__min(end, a->rows), a->region == KEEL__UPPER ? j + 1 : end);
    if (!is_plain(&a->from) || !is_plain(&a->to) || !is_plain(&a->by_row) || a->by_col.values.f32 ||
        a->divide || a->alpha == 0) {
        map_rows(a, first, end, j);
        return;
    }
    keel__map_args same = *a;
    same.from = plain(a->from, 1), same.to = plain(a->to, 1);
    same.by_row = plain(a->by_row, 1), same.by_col = plain(a->by_col, 0);
    same.divide = false;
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
KEEL__KERNEL(map, 16)

KEEL_INLINE double joined(keel__reduction how, double a, double b)
{
    if (how != KEEL__LARGEST) return a + b;
    /* The bits of a magnitude rise with it, and a NaN's are highest. */
    return keel__bits_of(a) > keel__bits_of(b) ? a : b;
}

KEEL_INLINE void shorten(const keel__shorten_args *a, const keel__shape *shape, int64_t item,
                         keel__part *part)
{
    /* Neighbouring items read neighbouring elements; a CPU reads a stretch of them itself. */
    bool down = a->from.row_step == 1 && a->rows > 1, stretch = KEEL__LARGEST_TEAM == 1;
    int64_t k = down ? item % a->short_rows : item / a->cols,
            j = down ? item / a->short_rows : item % a->cols;
    int64_t end = stretch ? keel__min(a->rows, (k + 1) * a->by) : a->rows;
    double result = 0;
    KEEL__UNROLL_BY_8
    for (int64_t i = stretch ? k * a->by : k; i < end; i += stretch ? 1 : a->short_rows) {
        double x = fabs(by_both(element(&a->from, i, j), &a->by_row, &a->by_col, false, i, j));
        result = joined(a->how, result, a->how == KEEL__SQUARES ? x * x : x);
    }
    keel__set_real(a->to.values, k * a->to.row_step + j * a->to.col_step, result);
}
KEEL__KERNEL(shorten, 256)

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
