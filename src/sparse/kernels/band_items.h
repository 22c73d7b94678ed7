/* What an item of a band kernel works on: its thread's share of a band, or of a piece of one. */
#ifndef KEEL_SPARSE_KERNELS_BAND_ITEMS_H
#define KEEL_SPARSE_KERNELS_BAND_ITEMS_H

#include "core/entry.h"
#include "sparse/kernels/bands.h"

typedef struct keel__band {
    int64_t strip, value; /* its first */
    int32_t row, width;
    int height;          /* 0 in a team that has no work, but must stay with its warp */
    uint32_t begin, end; /* the thread's strips, a team apart */
    int team, lane;
    int64_t piece;
} keel__band;

KEEL_INLINE int64_t keel__cell_of_strip(const keel__bands *bands, const keel__shape *shape,
                                        int64_t strip)
{
    if (keel__is_scalar(shape)) return strip;
    return bands->cells_before[strip >> 5] - 1 +
           keel__count_bits(bands->cell_starts[strip >> 5] << (31 - (strip & 31)));
}

KEEL_INLINE int32_t keel__column_of_strip(const keel__bands *bands, const keel__shape *shape,
                                          int64_t strip)
{
    uint32_t index = bands->column[keel__cell_of_strip(bands, shape, strip)];
    return (int32_t)(keel__is_scalar(shape) ? index : index + (uint32_t)strip);
}

KEEL_INLINE keel__band keel__open_band(const keel__bands *bands, const keel__shape *shape,
                                       bool in_pieces, int64_t item)
{
    int bits = KEEL__LARGEST_TEAM == 1 ? 0 : in_pieces ? 5 : bands->team_bits;
    keel__band b = {0, 0, 0, 0, 0, 0, 0, 1 << bits, (int)(item & ((1 << bits) - 1)), item >> bits};
    int64_t i = in_pieces ? bands->pieces[b.piece].band : b.piece;
    if (i >= bands->count) return b;
    bool scalar = keel__is_scalar(shape);
    b.strip = keel__offset(bands->strip, i);
    b.width = (int32_t)(keel__offset(bands->strip, i + 1) - b.strip);
    b.value = scalar ? b.strip : keel__offset(bands->value, i);
    b.row = scalar ? (int32_t)i : bands->row[i];
    b.height = scalar ? 1 : bands->height[i];
    b.begin = (uint32_t)b.lane;
    b.end = (uint32_t)b.width;
    if (in_pieces) {
        int64_t first = (int64_t)bands->pieces[b.piece].index * KEEL__PIECE_STRIPS;
        b.begin += (uint32_t)first;
        b.end = (uint32_t)keel__min(b.width, first + KEEL__PIECE_STRIPS);
    } else if (b.width > bands->longest) {
        b.height = 0;
        b.end = 0;
    }
    return b;
}

#endif
