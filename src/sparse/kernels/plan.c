#include "sparse/kernels/plan.h"

#include "core/entry.h"
#include "dense/kernels/vector.h"

KEEL_INLINE void plan_check(const keel__plan_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    bool valid = true;
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k >= a->cells) continue;
        int32_t block = a->block[k][i];
        valid = valid && block >= 0 && block < a->limit[k];
        KEEL__UNROLLED (j, k) valid = valid && !(a->set[j] == a->set[k] && a->block[j][i] == block);
    }
    if (!valid) keel__atomic_min(&a->faults->invalid, (uint32_t)i);
    if (a->e_block && i > 0 && a->e_block[i] < a->e_block[i - 1])
        keel__atomic_min(&a->faults->unsorted, 0);
}
KEEL__KERNEL(plan_check, KEEL__LIGHT)

KEEL_INLINE int32_t row_at(const keel__plan_args *a, int64_t i)
{
    return a->order ? a->order[i] : (int32_t)i;
}

KEEL_INLINE void plan_runs(const keel__plan_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    int32_t e = a->e_block[row_at(a, i)];
    if (i == 0 || a->e_block[row_at(a, i - 1)] != e) {
        a->begin[e] = (int32_t)i;
        a->groups[e]++;
    }
    if (i == a->count - 1 || a->e_block[row_at(a, i + 1)] != e) a->end[e] = (int32_t)(i + 1);
}
KEEL__KERNEL(plan_runs, KEEL__LIGHT)

/* Best fit, with one open tile remembered for each amount of room. */
KEEL_INLINE void plan_pack(const keel__plan_args *a, const keel__shape *shape, int64_t chunk,
                           keel__part *part)
{
    int32_t open_tile[KEEL__TILE];
    uint32_t rooms = 0; /* bit r: open_tile[r] has r free lanes */
    int32_t tiles = 0, split_rows = 0;
    int64_t last = keel__min(a->e_blocks, (chunk + 1) * KEEL__PACK_CHUNK);
    for (int64_t e = chunk * KEEL__PACK_CHUNK; e < last; e++) {
        int32_t length = a->end[e] - a->begin[e];
        if (length == 0) continue;
        if (length > KEEL__TILE || a->groups[e] > 1) {
            a->slot[e] = -1 - split_rows;
            split_rows += length;
            continue;
        }
        uint32_t fitting = length < KEEL__TILE ? rooms >> length << length : 0;
        int room = fitting ? keel__lowest_bit(fitting) : KEEL__TILE;
        int32_t tile = fitting ? open_tile[room] : tiles++;
        if (fitting) rooms &= ~(1u << room);
        a->slot[e] = (tile + 1) * KEEL__TILE - room;
        rooms |= 1u << (room - length);
        open_tile[room - length] = tile;
    }
    a->chunk_tiles[chunk] = tiles;
    a->chunk_split_rows[chunk] = split_rows;
}
KEEL__KERNEL(plan_pack, 16)

KEEL_INLINE void plan_place(const keel__plan_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    int32_t row = row_at(a, i);
    int64_t slot = i;
    if (a->e_block) {
        int32_t e = a->e_block[row], chunk = e / KEEL__PACK_CHUNK;
        slot -= a->begin[e];
        if (a->slot[e] < 0)
            slot += a->chunk_split_rows[chunk] + (-1 - a->slot[e]);
        else
            slot += (a->tiles.split_count + a->chunk_tiles[chunk]) * KEEL__TILE + a->slot[e];
    }
    a->tiles.rows[slot] = row;
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k < a->cells) a->tiles.blocks[keel__slot_item(slot, k, a->cells)] = a->block[k][row];
    }
}
KEEL__KERNEL(plan_place, KEEL__LIGHT)

KEEL_INLINE void fold(const keel__fold_args *a, const keel__shape *shape, int64_t i,
                      keel__part *part)
{
    double *first = a->sums.values + a->first + i;
    double sum = 0;
    for (int c = 0; c < a->sums.copies; c++) sum += first[c * a->sums.size];
    for (int c = 0; c < a->sums.copies; c++) first[c * a->sums.size] = 0;
    sum = a->alpha * sum + keel__scaled(a->beta, &a->y[i]);
    a->y[i] = a->weight ? sum + a->weight[i] * a->x[i] : sum;
}
KEEL__KERNEL(fold, 4096)
