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
    /* The hardware does not foresee a tile's strided reads. */
    int64_t bytes = (int64_t)n * KEEL__TILE * (f32 ? 4 : 8);
    for (int64_t at = 0; at < bytes; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)values + (uintptr_t)((tile + 1) * bytes + at)),
                           0, 2);
    if (!f32) return (const keel__lanes *)values + tile * n;
    const float *from = (const float *)values + tile * n * KEEL__TILE;
    for (int j = 0; j < n; j++) {
        KEEL__EACH_LANE (l) buffer[j].at[l] = from[j * KEEL__TILE + l];
    }
    return buffer;
}

KEEL_INLINE void keel__lanes_add(keel__adder to, const keel__indices *index,
                                 const keel__lanes *values, int n)
{
    KEEL__EACH_LANE (l) {
        if (index->at[l] < 0) continue;
        for (int j = 0; j < n; j++) keel__add(to, (int64_t)index->at[l] + j, values[j].at[l]);
    }
}

KEEL_INLINE keel__indices keel__lanes_total_runs(keel__lanes *values, const keel__indices *index,
                                                 int n)
{
    /* Runs are short and uneven, so a branch on their ends would be mispredicted. */
    keel__indices first = {{0}};
    for (int l = 1; l < KEEL__TILE; l++)
        first.at[l] = index->at[l] == index->at[l - 1] ? first.at[l - 1] : l;
    for (int j = 0; j < n; j++) {
        keel__lanes total = {{0}};
        KEEL__EACH_LANE (l) total.at[first.at[l]] += values[j].at[l];
        values[j] = total;
    }
    return first;
}

KEEL_INLINE void keel__lanes_spread(keel__lanes *values, const keel__indices *from, int n)
{
    for (int j = 0; j < n; j++) {
        keel__lanes given = values[j];
        KEEL__EACH_LANE (l) values[j].at[l] = given.at[from->at[l]];
    }
}

#endif
