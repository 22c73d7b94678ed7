/* Lays groups of row blocks out in tiles (see kernels/tiles.h), on the matrix's own device. */
#include "sparse/storage.h"

/* Finds each E block's members. */
static keel_status survey(keel__arrays *temporary, keel__tile_plan_args *args)
{
    keel__job job = {temporary->stream};
    const keel__members *m = &args->members;
    int64_t e_blocks = args->s.side[KEEL__E].blocks;
    if (m->shape.e_cell < 0) return KEEL_OK;
    args->e_block = m->block[m->shape.e_cell];
    args->first_e_block = m->first_block[m->shape.e_cell];

    uint32_t unsorted;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args->unsorted, 1, 0xff));
    KEEL_PASS(KEEL__RUN(&job, plan_order, &keel__no_shape, m->count, args));
    KEEL_PASS(KEEL__FETCH(job.stream, unsorted, args->unsorted));
    if (unsorted != KEEL__NONE) {
        KEEL_PASS(KEEL__NEW(temporary, args->order, m->count));
        KEEL_PASS(keel__sort(&job, m->count, args->e_block, e_blocks, NULL, args->order));
    }
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args->begin, 2 * e_blocks, 0));
    args->end = args->begin + e_blocks;
    return KEEL__RUN(&job, plan_runs, &keel__no_shape, m->count, args);
}

/* Gives each E block its slots, and counts the tiles. Blocks of awkward lengths, such as 17, leave
 * much of each tile empty; then the longer ones are split. */
static keel_status pack(keel__arrays *temporary, keel__tile_plan_args *args, keel__tiles *tiles)
{
    keel__job job = {temporary->stream};
    int64_t e_blocks = args->s.side[KEEL__E].blocks,
            chunks = keel__divide_up(e_blocks, KEEL__PACK_CHUNK);
    int64_t whole_tiles, split_rows, most_slots = args->members.count * 8 / 7 + 4096;
    KEEL_PASS(KEEL__NEW(temporary, args->slot, e_blocks));
    KEEL_PASS(KEEL__NEW(temporary, args->chunk_tiles, chunks + 1));
    KEEL_PASS(KEEL__NEW(temporary, args->chunk_split_rows, chunks + 1));
    for (args->longest = KEEL__TILE;; args->longest /= 2) {
        KEEL_PASS(KEEL__RUN(&job, plan_pack, &keel__no_shape, chunks, args));
        KEEL_PASS(keel__scan_total(&job, chunks, keel__narrow(args->chunk_tiles), &whole_tiles));
        KEEL_PASS(
            keel__scan_total(&job, chunks, keel__narrow(args->chunk_split_rows), &split_rows));
        tiles->split_count = keel__divide_up(split_rows, KEEL__TILE);
        tiles->count = tiles->split_count + whole_tiles;
        if (tiles->count * KEEL__TILE <= most_slots) return KEEL_OK;
    }
}

static keel_status place(keel__storage *stored, keel__arrays *temporary, keel__tile_plan_args *args,
                         keel__tiles *tiles)
{
    const keel__members *m = &args->members;
    tiles->count = keel__divide_up(m->count, KEEL__TILE);
    if (args->e_block) KEEL_PASS(pack(temporary, args, tiles));
    stored->splits_e |= tiles->split_count > 0;

    int64_t slots = tiles->count * KEEL__TILE;
    keel__reals values;
    KEEL_PASS(keel__new_reals(&stored->arrays, slots * keel__slot_values(&m->shape), stored->f32,
                              KEEL__UNSET, &values));
    tiles->values = values.at;
    KEEL_PASS(KEEL__NEW_FILLED(&stored->index, tiles->columns, slots * (m->shape.cells + 1), 0xff));
    tiles->rows = tiles->columns + slots * m->shape.cells;
    if (m->row_block)
        KEEL_PASS(keel__new_offsets(&stored->index, slots * m->shape.cells, args->s.value_count,
                                    &tiles->source));
    args->tiles = *tiles;
    return KEEL__RUN(&(keel__job){temporary->stream}, plan_place, &keel__no_shape, m->count, args);
}

keel_status keel__tiles_plan(keel__storage *stored, const keel__members *members,
                             const keel__structure *s, uint32_t *users)
{
    keel_status status;
    keel__arrays temporary = {stored->arrays.stream};
    keel__tile_plan_args *args = NULL;
    int32_t *owned;
    int64_t e_blocks = s->side[KEEL__E].blocks;
    KEEL_TRY(KEEL__HOST_NEW(args, stored->group_count));
    KEEL_TRY(KEEL__NEW_FILLED(&temporary, owned, e_blocks, 0));
    /* Packing needs to know which E blocks several groups use. */
    for (int g = 0; g < stored->group_count; g++) {
        args[g] = (keel__tile_plan_args){members[g], *s, .users = users, .owned = owned};
        KEEL_TRY(survey(&temporary, &args[g]));
    }
    for (int g = 0; g < stored->group_count; g++)
        KEEL_TRY(place(stored, &temporary, &args[g], &stored->groups[g].tiles));
    if (e_blocks > 0)
        KEEL_TRY(keel__select(&stored->index, e_blocks, owned, 0, true, &stored->unowned));
done:
    keel__arrays_release(&temporary);
    free(args);
    return status;
}

keel_status keel__tiles_clear(const keel__storage *stored)
{
    for (int g = 0; g < stored->group_count; g++) {
        const keel__group *group = &stored->groups[g];
        KEEL_PASS(keel_fill(stored->arrays.stream, group->tiles.values, 0,
                            group->tiles.count * KEEL__TILE * keel__slot_values(&group->shape) *
                                keel__real_size(stored->f32)));
    }
    return KEEL_OK;
}
