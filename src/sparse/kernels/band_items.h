/* What an item of a band kernel works on: its thread's share of a band, or of a piece of one. */
#ifndef KEEL_SPARSE_KERNELS_BAND_ITEMS_H
#define KEEL_SPARSE_KERNELS_BAND_ITEMS_H

#include "core/entry.h"
#include "sparse/kernels/bands.h"

typedef struct keel__band {
    int32_t row, width;
    int height;          /* 0 in a team that has no work, but must stay with its warp */
    uint32_t begin, end; /* the thread's strips, a team apart */
    int team, lane;
    int64_t piece;

    /* The storage as seen from the band, so that its loops need only 32 bits. */
    int64_t first_strip, first_value;
    void *values;
    const uint32_t *column, *cell_starts;
    const int32_t *cells_before;
} keel__band;

/* The number of the cell that holds a strip, given the words from that of strip 0 on. */
KEEL_INLINE uint32_t keel__cell_in_words(const uint32_t *cell_starts, const int32_t *cells_before,
                                         uint32_t strip)
{
    return (uint32_t)(cells_before[strip >> 5] - 1 +
                      keel__count_bits(cell_starts[strip >> 5] << (~strip & 31)));
}

KEEL_INLINE uint32_t keel__cell_of_strip(const keel__band *b, const keel__shape *shape, uint32_t j)
{
    uint32_t first = (uint32_t)b->first_strip;
    return keel__is_scalar(shape)
               ? first + j
               : keel__cell_in_words(b->cell_starts, b->cells_before, (first & 31) + j);
}

KEEL_INLINE int32_t keel__column_of_strip(const keel__band *b, const keel__shape *shape, uint32_t j)
{
    uint32_t index = b->column[keel__cell_of_strip(b, shape, j)];
    return (int32_t)(keel__is_scalar(shape) ? index : index + (uint32_t)b->first_strip + j);
}

/* For an r below the `most` of KEEL__WITH_HEIGHT(), in a band that has work. */
KEEL_INLINE bool keel__has_row(const keel__band *b, int r)
{
    return KEEL__LARGEST_TEAM == 1 || r == 0 || r < b->height;
}

/* A CPU does not foresee that rows read side by side make one stream, now at element i. */
KEEL_INLINE void keel__read_ahead(const void *values, bool f32, int64_t i)
{
    keel__prefetch((uintptr_t)values + (uintptr_t)(4096 + i * keel__real_size(f32)));
}

KEEL_INLINE keel__band keel__open_band(const keel__bands *bands, const keel__shape *shape,
                                       bool in_pieces, int64_t item)
{
    int bits = KEEL__LARGEST_TEAM == 1 ? 0 : shape->width[1];
    keel__band b;
    b.team = 1 << bits;
    b.lane = (int)item & (b.team - 1);
    b.piece = item >> bits;
    bool scalar = keel__is_scalar(shape),
         idle = KEEL__LARGEST_TEAM > 1 && !in_pieces && b.piece >= bands->count;
    uint32_t i = in_pieces ? (uint32_t)bands->pieces[b.piece].band : idle ? 0 : (uint32_t)b.piece;
    keel__offsets strip = {bands->strip.at, !scalar && bands->strip.wide},
                  value = {bands->value.at, strip.wide};
    b.first_strip = keel__offset(strip, i);
    b.width = (int32_t)(keel__offset(strip, (int64_t)i + 1) - b.first_strip);
    b.first_value = scalar ? b.first_strip : keel__offset(value, i);
    b.row = scalar ? (int32_t)i : bands->row[i];
    b.height = scalar ? 1 : bands->height[i];
    b.values = (char *)bands->values + b.first_value * keel__real_size(shape->f32);
    b.column = bands->column;
    b.cell_starts = scalar ? NULL : bands->cell_starts + (b.first_strip >> 5);
    b.cells_before = scalar ? NULL : bands->cells_before + (b.first_strip >> 5);
    b.begin = (uint32_t)b.lane;
    b.end = (uint32_t)b.width;
    if (in_pieces) {
        uint32_t first = (uint32_t)bands->pieces[b.piece].index * KEEL__PIECE_STRIPS;
        b.begin += first;
        b.end = (uint32_t)keel__min(b.width, first + KEEL__PIECE_STRIPS);
    } else if (idle || b.width > bands->longest) {
        b.height = 0;
        b.end = 0;
    }
    return b;
}

#endif
