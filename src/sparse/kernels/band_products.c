/* Scalar, then blocks without and with an E. */
#define KEEL__COMMON_SHAPES(X, name)                                                               \
    X(name, 0, .width = {1}, .e_cell = -1)                                                         \
    X(name, 1, .width = {1}, .e_cell = -1, .f32 = 1, .f32_x = 1)                                   \
    X(name, 2, .e_cell = -1)                                                                       \
    X(name, 3, .e_cell = -1, .f32 = 1, .f32_x = 1)                                                 \
    X(name, 4, .e_cell = 0)

#define KEEL__USUAL(a, shape)                                                                      \
    (__builtin_constant_p((shape)->width[0]) && keel__is_scalar(shape) && !(a)->in_pieces &&       \
     !(a)->pass.out[KEEL__F].sums.contended && keel__is_plain(&(a)->pass.rows))

#include "core/sums.h"
#include "sparse/kernels/band_items.h"
#include "sparse/kernels/pass.h"

/* A GPU thread loads several strips before it uses one, to keep more loads in flight. No branch may
 * come between them, so past its end it looks up the last strip again, with values of 0. */
enum { MAX_BATCH = KEEL__LARGEST_TEAM > 1 ? 4 : 1 };

typedef struct strip {
    bool inside, in_e;
    uint32_t column; /* within its side */
    double value[KEEL__MAX_HEIGHT];
} strip;

KEEL_INLINE int batch_for(int most)
{
    return (int)keel__min(MAX_BATCH, most <= 3 ? 4 : most <= 5 ? 3 : 2);
}

KEEL_INLINE void load_strip(const keel__band_args *a, const keel__shape *shape, const keel__band *b,
                            int most, uint32_t first, int u, strip *s)
{
    uint32_t j = first + (uint32_t)(u * b->team), size = (uint32_t)keel__real_size(shape->f32);
    s->inside = u == 0 || j < b->end;
    int32_t column = keel__column_of_strip(b, shape, s->inside ? j : b->end - 1),
            e_columns = shape->e_cell < 0 ? 0 : (int32_t)a->pass.side[KEEL__E].columns;
    s->in_e = shape->e_cell >= 0 && column < e_columns;
    s->column = (uint32_t)(s->in_e ? column : column - e_columns);
    const char *row = (const char *)b->values + (uint64_t)first * size;
    KEEL__UNROLLED (r, most) {
        s->value[r] = keel__real_if(s->inside && keel__has_row(b, r), row, shape->f32, u * b->team);
        row += (uint64_t)(uint32_t)b->width * size;
    }
    if (most > 1) keel__read_ahead(b->values, shape->f32, (int64_t)j * most);
}

/* A CPU overlaps few additions that miss its cache. So where a scalar row spans more columns than
 * that holds, it asks for those of later strips, in the sums and in any x. */
KEEL_INLINE void look_ahead(const keel__band_args *a, const keel__shape *shape, const keel__band *b,
                            const double *sums)
{
    enum { STRIPS_AHEAD = 64, CACHED_COLUMNS = 1 << 18 };
    if (MAX_BATCH > 1 || !keel__is_scalar(shape) || shape->e_cell >= 0 ||
        a->pass.side[KEEL__F].columns < 2 * CACHED_COLUMNS)
        return;
    const uint32_t *column = b->column + b->first_strip;
    if (b->end == 0 || b->end > STRIPS_AHEAD ||
        b->first_strip + b->end + STRIPS_AHEAD > a->bands.strips ||
        column[b->end - 1] - column[0] < CACHED_COLUMNS)
        return;
    for (uint32_t j = STRIPS_AHEAD; j < b->end + STRIPS_AHEAD; j++) {
        keel__prefetch((uintptr_t)(sums + column[j]));
        if (a->pass.x[KEEL__F])
            keel__prefetch((uintptr_t)a->pass.x[KEEL__F] +
                           column[j] * (uintptr_t)keel__real_size(shape->f32_x));
    }
}

#define EACH_BATCH(j)                                                                              \
    KEEL__ROLLED                                                                                   \
    for (uint32_t j = b->begin; j < b->end; j += (uint32_t)(batch_for(most) * b->team))

/* y = the band, or the piece, times x, in all threads of the team. With `squares`, a row stands
 * for x. */
KEEL_INLINE void multiply(const keel__band_args *a, const keel__shape *shape, const keel__band *b,
                          int most, bool squares, double *y)
{
    KEEL__UNROLLED (r, most) y[r] = 0;

    EACH_BATCH (j) {
        strip strips[MAX_BATCH];
        double x[MAX_BATCH];
        KEEL__UNROLLED (u, batch_for(most)) load_strip(a, shape, b, most, j, u, &strips[u]);
        KEEL__UNROLLED (u, squares ? 0 : batch_for(most)) {
            const void *from = strips[u].in_e ? a->pass.x[KEEL__E] : a->pass.x[KEEL__F];
            bool left_out = shape->e_cell >= 0 && !from;
            x[u] = keel__real_if(strips[u].inside && !left_out, from, shape->f32_x,
                                 (int)strips[u].column);
            KEEL__UNROLLED (r, most) strips[u].value[r] = left_out ? 0 : strips[u].value[r];
        }
        KEEL__UNROLLED (u, batch_for(most)) {
            KEEL__UNROLLED (r, most)
                y[r] += strips[u].value[r] * (squares ? strips[u].value[r] : x[u]);
        }
    }
    KEEL__UNROLLED (r, most) y[r] = keel__team_sum(y[r], b->team);
}

/* targets += the transpose times y; without y, the squares of the values. */
KEEL_INLINE void scatter(const keel__band_args *a, const keel__shape *shape, const keel__part *part,
                         const keel__band *b, int most, const double *y,
                         const keel__target *targets)
{
    keel__adder e = keel__adder_of(&targets[KEEL__E].sums, shape, part),
                f = keel__adder_of(&targets[KEEL__F].sums, shape, part);
    look_ahead(a, shape, b, f.copy);
    EACH_BATCH (j) {
        strip strips[MAX_BATCH];
        double sum[MAX_BATCH];
        KEEL__UNROLLED (u, batch_for(most)) load_strip(a, shape, b, most, j, u, &strips[u]);
        KEEL__UNROLLED (u, batch_for(most)) {
            const double *value = strips[u].value;
            sum[u] = value[0] * (y ? y[0] : value[0]);
            KEEL__UNROLLED (r, most - 1) sum[u] += value[r + 1] * (y ? y[r + 1] : value[r + 1]);
        }
        KEEL__UNROLLED (u, batch_for(most)) {
            const strip *s = &strips[u];
            if (s->inside && s->in_e && targets[KEEL__E].y.at) keel__add(e, s->column, sum[u]);
            if (s->inside && !s->in_e && (shape->e_cell < 0 || targets[KEEL__F].y.at))
                keel__add(f, s->column, sum[u]);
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

KEEL_INLINE void emit_rows(const keel__band_args *a, const keel__shape *shape, const keel__band *b,
                           int most, bool squares)
{
    double y[KEEL__MAX_HEIGHT];
    multiply(a, shape, b, most, squares, y);
    /* The rows are dealt out among the team. */
    KEEL__UNROLLED (round, (most + b->team - 1) / b->team) {
        int own = round * b->team + b->lane;
        double sum = 0;
        KEEL__UNROLLED (r, most) sum = r == own ? y[r] : sum;
        if (own >= b->height) continue;
        if (a->in_pieces)
            a->bands.piece_sums[b->piece * KEEL__MAX_HEIGHT + own] = sum;
        else
            keel__emit(&a->pass.rows, (int64_t)b->row + own, sum);
    }
}

KEEL_INLINE void multiply_band(const keel__band_args *a, const keel__shape *shape,
                               const keel__part *part, const keel__band *b, int most)
{
    emit_rows(a, shape, b, most, false);
}
BAND_KERNEL(band_multiply, multiply_band)

KEEL_INLINE void band_row_squares(const keel__band_args *a, const keel__shape *shape, int64_t i,
                                  keel__part *part)
{
    if (!keel__is_scalar(shape)) return;
    keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);
    emit_rows(a, shape, &b, 1, true);
}
KEEL__TEAM_KERNEL(band_row_squares)

/* Over pieces. The team of a band's first piece does the work. */
KEEL_INLINE void band_totals(const keel__band_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, true, i);
    if (a->bands.pieces[b.piece].index != 0) return;
    int64_t pieces = keel__divide_up(b.width, KEEL__PIECE_STRIPS);
    for (int r = 0; r < b.height; r++) {
        double total = 0, *sums = a->bands.piece_sums + b.piece * KEEL__MAX_HEIGHT + r;
        KEEL__UNROLL_BY_8
        for (int64_t p = b.lane; p < pieces; p += b.team) total += sums[p * KEEL__MAX_HEIGHT];
        total = keel__team_sum(total, b.team);
        for (int64_t p = b.lane; !a->pass.rows.y.at && p < pieces; p += b.team)
            sums[p * KEEL__MAX_HEIGHT] = total;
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
            y[r] = keel__real_if(r < b->height, a->pass.y, shape->f32_x, b->row + r);
        scatter(a, shape, part, b, most, y, a->pass.out);
    }
    if (a->pass.second[KEEL__F].y.at) scatter(a, shape, part, b, most, NULL, a->pass.second);
}
BAND_KERNEL(band_transpose, transpose_band)

KEEL_INLINE void multiply_whole(const keel__band_args *a, const keel__shape *shape,
                                const keel__band *b, int most, double *y)
{
    if (!a->in_pieces) multiply(a, shape, b, most, false, y);
    KEEL__UNROLLED (r, most) {
        if (r >= b->height)
            y[r] = 0;
        else if (a->in_pieces)
            y[r] = a->bands.piece_sums[b->piece * KEEL__MAX_HEIGHT + r];
    }
}

/* The second sweep over a band finds it in the cache. */
KEEL_INLINE void normal_band(const keel__band_args *a, const keel__shape *shape,
                             const keel__part *part, const keel__band *b, int most)
{
    double y[KEEL__MAX_HEIGHT];
    multiply_whole(a, shape, b, most, y);
    scatter(a, shape, part, b, most, y, a->pass.out);
}
BAND_KERNEL(band_normal, normal_band)

KEEL_INLINE void recur_band(const keel__band_args *a, const keel__shape *shape,
                            const keel__part *part, const keel__band *b, int most)
{
    const keel__recurrence *next = &a->pass.next;
    double y[KEEL__MAX_HEIGHT];
    multiply_whole(a, shape, b, most, y);
    KEEL__UNROLLED (r, most) {
        y[r] = next->scale * y[r] +
               *next->keep * keel__real_if(r < b->height, a->pass.y, false, b->row + r);
        if (r < b->height && b->begin == 0) next->y[(int64_t)b->row + r] = y[r];
    }
    scatter(a, shape, part, b, most, y, a->pass.out);
}
BAND_KERNEL(band_recur, recur_band)

/* Where a band's E cell starts, and its block. */
typedef struct e_cell {
    int64_t strip;
    keel__column_block block;
} e_cell;

KEEL_INLINE void strip_values(const keel__band *b, const keel__shape *shape, int most, int64_t j,
                              double *values)
{
    KEEL__UNROLLED (r, most)
        values[r] = keel__has_row(b, r)
                        ? keel__real_at(b->values, shape->f32, r * (int64_t)b->width + j)
                        : 0;
}

KEEL_INLINE double times_strip(const keel__band *b, const keel__shape *shape, int most,
                               const double *u, int64_t j)
{
    double values[KEEL__MAX_HEIGHT], sum = 0;
    strip_values(b, shape, most, j, values);
    KEEL__UNROLLED (r, most) sum += u[r] * values[r];
    return sum;
}

/* Multiplies u, which is strip j, by I - E M E^T: takes away its part along each row of T E^T. */
KEEL_INLINE void project_out(const keel__band_args *a, const keel__shape *shape,
                             const keel__band *b, int most, e_cell e, int64_t j, double *u)
{
    for (int64_t p = 0; p < e.block.width; p++) {
        const double *t = a->pass.t + e.block.triangle + keel__triangle_values(p);
        double q[KEEL__MAX_HEIGHT] = {}, values[KEEL__MAX_HEIGHT];
        for (int64_t k = 0; k <= p; k++) {
            strip_values(b, shape, most, e.strip + k, values);
            KEEL__UNROLLED (r, most) q[r] += t[k] * values[r];
        }
        double along = times_strip(b, shape, most, q, j);
        KEEL__UNROLLED (r, most) u[r] -= keel__has_row(b, r) ? along * q[r] : 0;
    }
}

/* Strip j, which is column q of its cell, adds column q of the cell's triangle. */
KEEL_INLINE void add_grams(const keel__band_args *a, const keel__shape *shape,
                           const keel__part *part, const keel__band *b, int most, e_cell e,
                           const keel__target *targets)
{
    const keel__side *side = a->pass.side;
    keel__adder to_e = keel__adder_of(&targets[KEEL__E].sums, shape, part),
                to_f = keel__adder_of(&targets[KEEL__F].sums, shape, part);
    for (uint32_t j = b->begin; j < b->end; j += (uint32_t)b->team) {
        strip s;
        load_strip(a, shape, b, most, j, 0, &s);
        if (!(s.in_e ? targets[KEEL__E].y.at : targets[KEEL__F].y.at)) continue;
        keel__column_block block = s.in_e ? keel__block_holding(&side[KEEL__E], (int32_t)s.column)
                                          : keel__block_holding(&side[KEEL__F], (int32_t)s.column);
        project_out(a, shape, b, most, e, j, s.value);
        for (int64_t q = s.column - block.start, p = q; p < block.width; p++)
            keel__add(s.in_e ? to_e : to_f, block.triangle + keel__triangle_values(p) + q,
                      times_strip(b, shape, most, s.value, j + p - q));
    }
}

KEEL_INLINE void gram_band(const keel__band_args *a, const keel__shape *shape,
                           const keel__part *part, const keel__band *b, int most)
{
    e_cell none = {};
    add_grams(a, shape, part, b, most, none, a->pass.out);
}
BAND_KERNEL(band_gram, gram_band)

/* A piece does not look for its band's E cell, and so adds plain F^T F: a weaker preconditioner. */
KEEL_INLINE void eliminate_band(const keel__band_args *a, const keel__shape *shape,
                                const keel__part *part, const keel__band *b, int most)
{
    e_cell e = {};
    if (a->pass.x[KEEL__E]) normal_band(a, shape, part, b, most);
    for (uint32_t j = 0; !a->in_pieces && shape->e_cell >= 0 && j < b->end && e.block.width == 0;
         j++) {
        int32_t column = keel__column_of_strip(b, shape, j);
        e.strip = j;
        if (column < a->pass.side[KEEL__E].columns)
            e.block = keel__block_holding(&a->pass.side[KEEL__E], column);
    }
    add_grams(a, shape, part, b, most, e, a->pass.second);
}

KEEL_INLINE void band_eliminate(const keel__band_args *a, const keel__shape *shape, int64_t i,
                                keel__part *part)
{
    keel__band b = keel__open_band(&a->bands, shape, a->in_pieces, i);
    KEEL__WITH_HEIGHT(most, shape, b.height, eliminate_band(a, shape, part, &b, most));
}
KEEL__KERNEL(band_eliminate, KEEL__MEDIUM)
