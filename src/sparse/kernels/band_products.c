#include "core/sums.h"
#include "sparse/kernels/band_items.h"
#include "sparse/kernels/pass.h"

/* A GPU thread loads several strips before it uses one, to keep more loads in flight. */
enum { MAX_BATCH = KEEL__LARGEST_TEAM > 1 ? 4 : 1 };

typedef struct strip {
    int32_t column; /* -1 past the end */
    double value[KEEL__MAX_HEIGHT];
} strip;

KEEL_INLINE int batch_for(int most)
{
    return most <= 3 ? MAX_BATCH : (MAX_BATCH + 1) / 2;
}

KEEL_INLINE void load_strip(const keel__bands *bands, const keel__shape *shape, const keel__band *b,
                            int most, uint32_t j, strip *s)
{
    bool inside = j < b->end;
    s->column = inside ? keel__column_of_strip(bands, shape, b->strip + j) : -1;
    KEEL__UNROLLED (r, most)
        s->value[r] = inside && r < b->height ? keel__real_at(bands->values, shape->f32,
                                                              b->value + (int64_t)r * b->width + j)
                                              : 0;
}

#define EACH_BATCH(strips, j)                                                                      \
    strip strips[MAX_BATCH];                                                                       \
    for (uint32_t j = b->begin; j < b->end; j += (uint32_t)(batch_for(most) * b->team))

KEEL_INLINE void load_batch(const keel__bands *bands, const keel__shape *shape, const keel__band *b,
                            int most, uint32_t j, strip *strips)
{
    KEEL__UNROLLED (u, batch_for(most))
        load_strip(bands, shape, b, most, j + (uint32_t)(u * b->team), &strips[u]);
}

/* y = the band, or the piece, times x, in all threads of the team. */
KEEL_INLINE void multiply(const keel__band_args *a, const keel__shape *shape, const keel__band *b,
                          int most, double *y)
{
    int32_t e_columns = (int32_t)a->pass.side[KEEL__E].columns;
    KEEL__UNROLLED (r, most) y[r] = 0;
    EACH_BATCH (strips, j) {
        double x[MAX_BATCH];
        bool wanted[MAX_BATCH];
        load_batch(&a->bands, shape, b, most, j, strips);
        KEEL__UNROLLED (u, batch_for(most)) {
            int32_t column = strips[u].column;
            const void *from = column < e_columns ? a->pass.x[KEEL__E] : a->pass.x[KEEL__F];
            wanted[u] = from && column >= 0;
            x[u] = wanted[u] ? keel__real_at(from, shape->f32_x,
                                             column < e_columns ? column : column - e_columns)
                             : 0;
        }
        KEEL__UNROLLED (u, batch_for(most)) {
            KEEL__UNROLLED (r, most) {
                if (wanted[u]) y[r] += strips[u].value[r] * x[u];
            }
        }
    }
    KEEL__UNROLLED (r, most) y[r] = keel__team_sum(y[r], b->team);
}

/* targets += the transpose times y; without y, the squares of the values. */
KEEL_INLINE void scatter(const keel__band_args *a, const keel__shape *shape, const keel__part *part,
                         const keel__band *b, int most, const double *y,
                         const keel__target *targets)
{
    int32_t e_columns = (int32_t)a->pass.side[KEEL__E].columns;
    keel__adder e = keel__adder_of(&targets[KEEL__E].sums, shape, part),
                f = keel__adder_of(&targets[KEEL__F].sums, shape, part);
    EACH_BATCH (strips, j) {
        load_batch(&a->bands, shape, b, most, j, strips);
        KEEL__UNROLLED (u, batch_for(most)) {
            const strip *s = &strips[u];
            double sum = 0;
            KEEL__UNROLLED (r, most) sum += s->value[r] * (y ? y[r] : s->value[r]);
            if (s->column >= e_columns) {
                if (targets[KEEL__F].y.at) keel__add(f, s->column - e_columns, sum);
            } else if (s->column >= 0 && targets[KEEL__E].y.at) {
                keel__add(e, s->column, sum);
            }
        }
    }
}

/* Defines a kernel from a function of a band whose height is at most the constant `most`. */
#define BAND_KERNEL(name, of_band)                                                                 \
    KEEL_INLINE void name(const keel__band_args *a, const keel__shape *shape, int64_t i,           \
                          keel__part *part)                                                        \
    {                                                                                              \
        keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);                         \
        KEEL__WITH_HEIGHT(most, shape, b.height, of_band(a, shape, part, &b, most));               \
    }                                                                                              \
    KEEL__TEAM_KERNEL(name)

KEEL_INLINE void multiply_band(const keel__band_args *a, const keel__shape *shape,
                               const keel__part *part, const keel__band *b, int most)
{
    double y[KEEL__MAX_HEIGHT];
    multiply(a, shape, b, most, y);
    KEEL__UNROLLED (r, most) {
        if (r >= b->height || (r & (b->team - 1)) != b->lane) continue;
        if (a->in_pieces)
            a->bands.piece_sums[b->piece * shape->height + r] = y[r];
        else
            keel__emit(&a->pass.rows, (int64_t)b->row + r, y[r]);
    }
}
BAND_KERNEL(band_multiply, multiply_band)

/* Over pieces. The team of a band's first piece does the work. */
KEEL_INLINE void band_totals(const keel__band_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, true, i);
    if (a->bands.pieces[b.piece].index != 0) return;
    int64_t pieces = keel__divide_up(b.width, KEEL__PIECE_STRIPS);
    for (int r = 0; r < b.height; r++) {
        double total = 0, *sums = a->bands.piece_sums + b.piece * shape->height + r;
        for (int64_t p = b.lane; p < pieces; p += b.team) total += sums[p * shape->height];
        total = keel__team_sum(total, b.team);
        for (int64_t p = b.lane; p < pieces; p += b.team) sums[p * shape->height] = total;
        if (b.lane == 0 && a->pass.rows.y.at) keel__emit(&a->pass.rows, (int64_t)b.row + r, total);
    }
}
KEEL__KERNEL(band_totals, KEEL__LIGHT)

KEEL_INLINE void transpose_band(const keel__band_args *a, const keel__shape *shape,
                                const keel__part *part, const keel__band *b, int most)
{
    if (a->pass.y) {
        double y[KEEL__MAX_HEIGHT];
        KEEL__UNROLLED (r, most)
            y[r] = r < b->height ? keel__real_at(a->pass.y, shape->f32_x, (int64_t)b->row + r) : 0;
        scatter(a, shape, part, b, most, y, a->pass.out);
    }
    if (a->pass.second[KEEL__F].y.at) scatter(a, shape, part, b, most, NULL, a->pass.second);
}
BAND_KERNEL(band_transpose, transpose_band)

/* The second sweep over a band finds it in the cache. */
KEEL_INLINE void normal_band(const keel__band_args *a, const keel__shape *shape,
                             const keel__part *part, const keel__band *b, int most)
{
    double y[KEEL__MAX_HEIGHT];
    if (!a->in_pieces) multiply(a, shape, b, most, y);
    KEEL__UNROLLED (r, most) {
        if (r >= b->height)
            y[r] = 0;
        else if (a->in_pieces)
            y[r] = a->bands.piece_sums[b->piece * shape->height + r];
    }
    scatter(a, shape, part, b, most, y, a->pass.out);
}
BAND_KERNEL(band_normal, normal_band)

/* Strip j, which is column q of its cell, adds column q of the cell's triangle. */
KEEL_INLINE void add_gram(const keel__band_args *a, const keel__shape *shape,
                          const keel__part *part, const keel__band *b, uint32_t j, int side,
                          int32_t column)
{
    if (!a->pass.out[side].y.at) return;
    keel__adder adder = keel__adder_of(&a->pass.out[side].sums, shape, part);
    keel__column_block block = keel__block_holding(&a->pass.side[side], column);
    int64_t q = column - block.start;
    for (int64_t p = q; p < block.width; p++) {
        double sum = 0;
        for (int64_t r = 0, at = b->value + j; r < b->height; r++, at += b->width)
            sum += keel__real_at(a->bands.values, shape->f32, at) *
                   keel__real_at(a->bands.values, shape->f32, at + p - q);
        keel__add(adder, block.triangle + keel__triangle_values(p) + q, sum);
    }
}

KEEL_INLINE void band_gram(const keel__band_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);
    int32_t e_columns = (int32_t)a->pass.side[KEEL__E].columns;
    for (uint32_t j = b.begin; j < b.end; j += (uint32_t)b.team) {
        int32_t column = keel__column_of_strip(&a->bands, shape, b.strip + j);
        if (column < e_columns)
            add_gram(a, shape, part, &b, j, KEEL__E, column);
        else
            add_gram(a, shape, part, &b, j, KEEL__F, column - e_columns);
    }
}
KEEL__KERNEL(band_gram, KEEL__MEDIUM)
