#include "sparse/kernels/explicit.h"

#include "core/sums.h"
#include "sparse/kernels/structure.h"

KEEL_INLINE void strips_find_e(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    keel__strip_place p = a->place[i];
    if (p.column >= 0 && p.column < a->e.columns)
        keel__atomic_min(&a->e_strip[p.first], (uint32_t)i);
}
KEEL__KERNEL(strips_find_e, KEEL__LIGHT)

KEEL_INLINE void strips_key(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    keel__strip_place p = a->place[i];
    a->key[i] = (int32_t)a->e.blocks;
    if (p.column < a->e.columns || a->e_strip[p.first] == KEEL__NONE) return;
    int32_t e_column = a->place[a->e_strip[p.first]].column;
    a->key[i] = a->e.width ? e_column / a->e.width : a->e.block_of[e_column];
}
KEEL__KERNEL(strips_key, KEEL__LIGHT)

KEEL_INLINE void strips_list(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    a->e_block[i] = a->key[a->order[i]];
    a->column[i] = a->place[a->order[i]].column - (int32_t)a->e.columns;
}
KEEL__KERNEL(strips_list, KEEL__LIGHT)

KEEL_INLINE void strips_start(const keel__explicit_args *a, const keel__shape *shape, int64_t b,
                              keel__part *part)
{
    a->start[b] = (int32_t)keel__next_count_below(keel__narrow(a->e_block), a->strips, b, part);
}
KEEL__KERNEL(strips_start, KEEL__MEDIUM)

KEEL_INLINE double dot(const double *x, const double *y, int64_t n)
{
    if (n == 3) return x[0] * y[0] + x[1] * y[1] + x[2] * y[2];
    double sum = 0;
    for (int64_t k = 0; k < n; k++) sum += x[k] * y[k];
    return sum;
}

KEEL_INLINE void strips_couple(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    keel__column_block block = keel__block_at(&a->e, a->e_block[i]);
    const double *f = a->values + a->order[i] * a->height,
                 *e = a->values + a->e_strip[a->place[a->order[i]].first] * a->height;
    double *z = a->z + i * a->e_width;
    for (int64_t p = 0; p < block.width; p++) z[p] = dot(e + p * a->height, f, a->height);
    for (int64_t p = block.width - 1; p >= 0; p--)
        z[p] = dot(a->t + block.triangle + keel__triangle_values(p), z, p + 1);
}
KEEL__KERNEL(strips_couple, KEEL__MEDIUM)

/* Neighbouring items add to neighbouring elements on a GPU, and each item does on the CPU. */
KEEL_INLINE bool is_own_pair(int64_t own, int64_t other)
{
    return KEEL__LARGEST_TEAM > 1 ? own >= other : own <= other;
}

KEEL_INLINE void add_pair(const keel__explicit_args *a, keel__adder to, int64_t own, int64_t other,
                          double term)
{
    keel__add(to, KEEL__LARGEST_TEAM > 1 ? own + other * a->stride : other + own * a->stride, term);
}

KEEL_INLINE void add_f_pairs(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    keel__strip_place p = a->place[i];
    keel__adder to = keel__adder_of(&a->sums, shape, part);
    for (int64_t k = p.first; p.column >= a->e.columns && k < p.end; k++) {
        int64_t own = p.column - a->e.columns, other = a->place[k].column - a->e.columns;
        if (other >= 0 && is_own_pair(own, other))
            add_pair(a, to, own, other,
                     dot(a->values + i * a->height, a->values + k * a->height, a->height));
    }
}
KEEL__KERNEL(add_f_pairs, KEEL__MEDIUM)

KEEL_INLINE void add_z_pairs(const keel__explicit_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    keel__adder to = keel__adder_of(&a->sums, shape, part);
    for (int64_t k = a->start[a->e_block[i]], end = a->start[a->e_block[i] + 1]; k < end; k++)
        if (is_own_pair(a->column[i], a->column[k]))
            add_pair(a, to, a->column[i], a->column[k],
                     -dot(a->z + i * a->e_width, a->z + k * a->e_width, a->e_width));
}
KEEL__KERNEL(add_z_pairs, KEEL__MEDIUM)
