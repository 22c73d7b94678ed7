#include "sparse/kernels/tile_plan.h"

#include "core/entry.h"

KEEL_INLINE bool has_shape(const keel__structure *s, int64_t i, const keel__shape *shape)
{
    int64_t first = s->first_cell[i];
    bool same = s->rows[i].size == shape->height && s->first_cell[i + 1] - first == shape->cells &&
                s->e_cell[i] == (shape->e_cell < 0 ? KEEL__NONE : first + shape->e_cell);
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k < shape->cells)
            same = same && s->strip[first + k + 1] - s->strip[first + k] == shape->width[k];
    }
    return same;
}

KEEL_INLINE void classify_rows(const keel__classify_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    int32_t group = -1;
    KEEL__UNROLLED (g, KEEL__MAX_GROUPS) {
        if (g < a->shape_count && has_shape(&a->s, i, &a->shapes[g])) group = g;
    }
    a->group[i] = group;
}
KEEL__KERNEL(classify_rows, KEEL__LIGHT)

KEEL_INLINE void gather_members(const keel__members_args *a, const keel__shape *shape, int64_t i,
                                keel__part *part)
{
    const keel__members *m = &a->members;
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k >= m->shape.cells) continue;
        m->block[k][i] = a->s.block[a->s.first_cell[m->row_block[i]] + k] -
                         (k == m->shape.e_cell ? 0 : (int32_t)a->s.side[KEEL__E].blocks);
    }
}
KEEL__KERNEL(gather_members, KEEL__LIGHT)

KEEL_INLINE void check_members(const keel__members_args *a, const keel__shape *shape, int64_t i,
                               keel__part *part)
{
    const keel__members *m = &a->members;
    bool valid = true;
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k >= m->shape.cells) continue;
        int64_t block = m->block[k][i];
        valid = valid && block >= 0 && block < a->limit[k];
        KEEL__UNROLLED (j, k) {
            if (j != m->shape.e_cell && k != m->shape.e_cell)
                valid = valid &&
                        (int64_t)m->first_block[j] + m->block[j][i] != m->first_block[k] + block;
        }
    }
    if (!valid) keel__atomic_min(a->invalid, (uint32_t)i);
}
KEEL__KERNEL(check_members, KEEL__LIGHT)

KEEL_INLINE void plan_order(const keel__tile_plan_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    if (i > 0 && a->e_block[i] < a->e_block[i - 1]) keel__atomic_min(a->unsorted, 0);
}
KEEL__KERNEL(plan_order, KEEL__LIGHT)

KEEL_INLINE int32_t member_at(const keel__tile_plan_args *a, int64_t i)
{
    return a->order ? a->order[i] : (int32_t)i;
}

KEEL_INLINE int32_t e_block_at(const keel__tile_plan_args *a, int64_t i)
{
    return a->first_e_block + a->e_block[member_at(a, i)];
}

KEEL_INLINE void plan_runs(const keel__tile_plan_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    int32_t e = e_block_at(a, i);
    if (i == 0 || e_block_at(a, i - 1) != e) {
        a->begin[e] = (int32_t)i;
        a->users[e]++;
    }
    if (i == a->members.count - 1 || e_block_at(a, i + 1) != e) a->end[e] = (int32_t)(i + 1);
}
KEEL__KERNEL(plan_runs, KEEL__LIGHT)

/* Best fit, with one open tile remembered for each amount of room. */
KEEL_INLINE void plan_pack(const keel__tile_plan_args *a, const keel__shape *shape, int64_t chunk,
                           keel__part *part)
{
    int32_t open_tile[KEEL__TILE];
    uint32_t rooms = 0; /* bit r: open_tile[r] has r free lanes */
    int32_t tiles = 0, split_rows = 0;
    int64_t last = keel__min(a->s.side[KEEL__E].blocks, (chunk + 1) * KEEL__PACK_CHUNK);
    for (int64_t e = chunk * KEEL__PACK_CHUNK; e < last; e++) {
        int32_t length = a->end[e] - a->begin[e];
        if (length == 0) continue;
        if (length > a->longest || a->users[e] > 1) {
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

KEEL_INLINE int64_t slot_at(const keel__tile_plan_args *a, int64_t i)
{
    if (!a->e_block) return i;
    int32_t e = e_block_at(a, i), chunk = e / KEEL__PACK_CHUNK;
    i -= a->begin[e];
    if (i == 0) a->owned[e] = a->slot[e] >= 0;
    if (a->slot[e] < 0) return i + a->chunk_split_rows[chunk] + (-1 - a->slot[e]);
    return i + (a->tiles.split_count + a->chunk_tiles[chunk]) * KEEL__TILE + a->slot[e];
}

KEEL_INLINE void plan_place(const keel__tile_plan_args *a, const keel__shape *shape, int64_t i,
                            keel__part *part)
{
    const keel__members *m = &a->members;
    int64_t member = member_at(a, i), slot = slot_at(a, i);
    a->tiles.rows[slot] = m->row_block ? a->s.rows[m->row_block[member]].position
                                       : (int32_t)(a->tiles.first_row + member * m->shape.height);
    KEEL__UNROLLED (k, KEEL__MAX_CELLS) {
        if (k >= m->shape.cells) continue;
        int64_t item = keel__slot_item(slot, k, m->shape.cells),
                b = m->first_block[k] + m->block[k][member];
        a->tiles.columns[item] =
            (int32_t)(k == m->shape.e_cell ? keel__block_at(&a->s.side[KEEL__E], b)
                                           : keel__block_at(&a->s.side[KEEL__F], b))
                .start;
        if (m->row_block)
            keel__set_offset(a->tiles.source, item,
                             a->s.position[a->s.first_cell[m->row_block[member]] + k]);
    }
}
KEEL__KERNEL(plan_place, KEEL__LIGHT)
