/* Lets a caller's kernel read and write a sparse matrix's values where keel stores them. */
#ifndef KEEL_DEVICE_ROWS_H
#define KEEL_DEVICE_ROWS_H

#include <keel/device/base.h>

/** From keel_sparse_open_rows(). Pass it to a kernel by value. */
typedef struct keel_rows {
    const uintptr_t *keel__first; /* each row's first value; odd if the row is in a tile */
    bool keel__f32;
} keel_rows;

KEEL_INLINE void *keel__row_entry(keel_rows a, int64_t row, int64_t k)
{
    uintptr_t first = a.keel__first[row], tiled = first & 1;
    return (char *)(first - tiled) + k * (tiled ? 32 : 1) * (a.keel__f32 ? 4 : 8);
}

/** Entry k of a scalar row. Entries are counted across the row's cells, in their order; in a matrix
 *  from triplets or CRS, by rising column. */
KEEL_INLINE double keel_rows_get(keel_rows a, int64_t row, int64_t k)
{
    const void *entry = keel__row_entry(a, row, k);
    return a.keel__f32 ? *(const float *)entry : *(const double *)entry;
}

KEEL_INLINE void keel_rows_set(keel_rows a, int64_t row, int64_t k, double value)
{
    void *entry = keel__row_entry(a, row, k);
    if (a.keel__f32)
        *(float *)entry = (float)value;
    else
        *(double *)entry = value;
}

#endif
