/* What a tile's lanes do together, on the CPU. core/lanes.h gives the contracts. */
#ifndef KEEL_CPU_KERNELS_LANES_H
#define KEEL_CPU_KERNELS_LANES_H

#define KEEL__EACH_CELL(k, shape, ...)                                                             \
    for (int k = 0; k < (shape)->cells; k++) __VA_ARGS__

KEEL_INLINE int keel__lane(int l)
{
    return l;
}

KEEL_INLINE const keel__lanes *keel__lanes_load(const void *values, int64_t tile, int n, bool f32,
                                                keel__lanes *buffer)
{
    if (!f32) return (const keel__lanes *)values + tile * n;
    const float *from = (const float *)values + tile * n * KEEL__TILE;
    for (int j = 0; j < n; j++) {
        KEEL__EACH_LANE (l) buffer[j].at[l] = from[j * KEEL__TILE + l];
    }
    return buffer;
}

/* Values pass between lanes and blocks four by four, through a transpose in registers. */
typedef double keel__four __attribute__((vector_size(32), aligned(8), may_alias));
typedef float keel__four_floats __attribute__((vector_size(16), aligned(4), may_alias));

KEEL_INLINE void keel__transpose_fours(keel__four *m)
{
    keel__four even01 = {m[0][0], m[1][0], m[0][2], m[1][2]},
               odd01 = {m[0][1], m[1][1], m[0][3], m[1][3]},
               even23 = {m[2][0], m[3][0], m[2][2], m[3][2]},
               odd23 = {m[2][1], m[3][1], m[2][3], m[3][3]};
    m[0] = (keel__four){even01[0], even01[1], even23[0], even23[1]};
    m[1] = (keel__four){odd01[0], odd01[1], odd23[0], odd23[1]};
    m[2] = (keel__four){even01[2], even01[3], even23[2], even23[3]};
    m[3] = (keel__four){odd01[2], odd01[3], odd23[2], odd23[3]};
}

#define KEEL__FOUR(k) _Pragma("GCC unroll 4") for (int k = 0; k < 4; k++)

/* The hardware does not foresee a tile's strided reads, and stalls if asked for a whole tile. */
KEEL_INLINE void keel__prefetch_ahead(const keel__indices *index, int l)
{
    for (int at = 0; at < index->ahead_bytes; at += 64)
        keel__prefetch(index->ahead + (uintptr_t)(l / 4 * index->ahead_bytes + at));
}

KEEL_INLINE void keel__lanes_gather(keel__lanes *out, const void *from, bool f32,
                                    const keel__indices *index, int n)
{
    static const double zeros[KEEL__MAX_WIDTH * (KEEL__MAX_WIDTH + 1) / 2];
    for (int l = 0, j; l < KEEL__TILE; l += 4) {
        const void *block[4];
        keel__four m[4];
        keel__prefetch_ahead(index, l);
        KEEL__FOUR (k)
            block[k] = index->at[l + k] < 0
                           ? (const void *)zeros
                           : (const char *)from + index->at[l + k] * keel__real_size(f32);
        for (j = 0; j + 4 <= n; j += 4) {
            KEEL__FOUR (k)
                m[k] =
                    f32 ? __builtin_convertvector(
                              *(const keel__four_floats *)((const float *)block[k] + j), keel__four)
                        : *(const keel__four *)((const double *)block[k] + j);
            keel__transpose_fours(m);
            KEEL__FOUR (k) *(keel__four *)&out[j + k].at[l] = m[k];
        }
        for (; j < n; j++)
            *(keel__four *)&out[j].at[l] =
                (keel__four){keel__real_at(block[0], f32, j), keel__real_at(block[1], f32, j),
                             keel__real_at(block[2], f32, j), keel__real_at(block[3], f32, j)};
    }
}

KEEL_INLINE void keel__lanes_add(keel__adder to, const keel__indices *index,
                                 const keel__lanes *values, int n)
{
    int in_fours = to.exact || to.contended ? 0 : n / 4 * 4;
    for (int l = 0; l < KEEL__TILE; l += 4) {
        keel__prefetch_ahead(index, l);
        for (int j = 0; j < in_fours; j += 4) {
            keel__four m[4];
            KEEL__FOUR (k) m[k] = *(const keel__four *)&values[j + k].at[l];
            keel__transpose_fours(m);
            KEEL__FOUR (k)
                if (index->at[l + k] >= 0) *(keel__four *)(to.copy + index->at[l + k] + j) += m[k];
        }
        KEEL__FOUR (k)
            for (int j = in_fours; j < n && index->at[l + k] >= 0; j++)
                keel__add(to, (int64_t)index->at[l + k] + j, values[j].at[l + k]);
    }
}

/* Runs are short and uneven, so a branch on their ends would be mispredicted. A mask ends them, on
 * a vector: C allows none on a double without a trip through the integer registers. */
KEEL_INLINE keel__indices keel__lanes_total_runs(keel__lanes *values, const keel__indices *index,
                                                 int n)
{
    typedef double two __attribute__((vector_size(16)));
    typedef int64_t two_masks __attribute__((vector_size(16)));
    int64_t joins_next[KEEL__TILE] = {};
    uint32_t starts = 1;
    for (int l = 1; l < KEEL__TILE; l++) {
        joins_next[l - 1] = -(int64_t)(index->at[l] == index->at[l - 1]);
        starts |= (uint32_t)(index->at[l] != index->at[l - 1]) << l;
    }
    for (int l = 0; l < KEEL__TILE; l += 4) keel__prefetch_ahead(index, l);
    for (int j = 0; j < n; j += 2) {
        double *one = values[j].at, *other = values[j + (j + 1 < n)].at;
        two total = {0, 0};
        _Pragma("GCC unroll 8") for (int l = KEEL__TILE - 1; l >= 0; l--)
        {
            total = (two){one[l], other[l]} + (two)((two_masks)total & joins_next[l]);
            one[l] = total[0], other[l] = total[1];
        }
    }
    keel__indices first = {.run_starts = starts};
    KEEL__EACH_LANE (l) first.at[l] = 31 - __builtin_clz(starts & UINT32_MAX >> (31 - l));
    return first;
}

#define KEEL__EACH_RUN(l, first)                                                                   \
    for (int64_t left = (first).run_starts, l;                                                     \
         left && (l = __builtin_ctzll((uint64_t)left), true); left &= left - 1)

KEEL_INLINE void keel__lanes_spread(keel__lanes *values, const keel__indices *from, int n)
{
    for (int j = 0; j < n; j++) {
        keel__lanes given = values[j];
        KEEL__EACH_LANE (l) values[j].at[l] = given.at[from->at[l]];
    }
}

#endif
