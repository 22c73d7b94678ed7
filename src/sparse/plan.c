/* Lays a block matrix out in tiles (see kernels/tiles.h), on its own device. */
#include "sparse/matrix.h"
#include "sparse/order.h"

typedef struct planner {
    keel__job job;
    keel__arrays temporary;
    keel_sparse *a;
    int32_t **groups_using; /* for each eliminated set, and each block in it */
} planner;

static keel_status explain_invalid(const keel__plan_args *args, const keel_row_group *given, int g,
                                   uint32_t row)
{
    for (int k = 0; k < given->cells; k++) {
        int32_t block = given->block[k][row];
        KEEL__REQUIRE(block >= 0 && block < args->limit[k],
                      "cell %d of row block %u in group %d is in block %d, but column set %d has "
                      "%" PRId64 " blocks",
                      k, row, g, block, given->set[k], args->limit[k]);
    }
    return KEEL_FAIL(KEEL_ERR_ARG, "row block %u in group %d has two cells in one column block",
                     row, g);
}

/* Uploads and checks the indices, and finds each E block's row blocks. */
static keel_status survey(planner *p, int g, const keel_row_group *given, keel__plan_args *args)
{
    *args = (keel__plan_args){
        .count = given->blocks, .cells = given->cells, .e_cell = p->a->groups[g].shape.e_cell};
    for (int k = 0; k < given->cells; k++) {
        args->set[k] = given->set[k];
        args->limit[k] = p->a->sets[given->set[k]].blocks;
        KEEL_PASS(KEEL__NEW_FROM(&p->temporary, args->block[k], args->count, given->block[k]));
    }
    if (args->e_cell >= 0) args->e_block = args->block[args->e_cell];

    keel__plan_faults faults;
    KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, args->faults, 1, 0xff));
    KEEL_PASS(KEEL__RUN(&p->job, plan_check, &keel__no_shape, args->count, args));
    KEEL_PASS(KEEL__FETCH(p->job.stream, faults, args->faults));
    if (faults.invalid != UINT32_MAX) return explain_invalid(args, given, g, faults.invalid);
    if (args->e_cell < 0) return KEEL_OK;

    args->e_blocks = args->limit[args->e_cell];
    if (faults.unsorted != UINT32_MAX) {
        KEEL_PASS(KEEL__NEW(&p->temporary, args->order, args->count));
        KEEL_PASS(
            keel__sort(&p->job, args->count, args->e_block, args->e_blocks, NULL, args->order));
    }
    int32_t **groups = &p->groups_using[given->set[args->e_cell]];
    if (!*groups) KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, *groups, args->e_blocks, 0));
    args->groups = *groups;
    KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, args->begin, args->e_blocks, 0));
    KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, args->end, args->e_blocks, 0));
    return KEEL__RUN(&p->job, plan_runs, &keel__no_shape, args->count, args);
}

/* Gives each E block its slots, and counts the tiles. */
static keel_status pack(planner *p, keel__plan_args *args, keel__tiles *tiles)
{
    int64_t chunks = keel__divide_up(args->e_blocks, KEEL__PACK_CHUNK);
    int32_t whole_tiles, split_rows;
    KEEL_PASS(KEEL__NEW(&p->temporary, args->slot, args->e_blocks));
    KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, args->chunk_tiles, chunks + 1, 0));
    KEEL_PASS(KEEL__NEW_FILLED(&p->temporary, args->chunk_split_rows, chunks + 1, 0));
    KEEL_PASS(KEEL__RUN(&p->job, plan_pack, &keel__no_shape, chunks, args));
    KEEL_PASS(keel__scan(&p->job, chunks + 1, args->chunk_tiles));
    KEEL_PASS(keel__scan(&p->job, chunks + 1, args->chunk_split_rows));
    KEEL_PASS(KEEL__FETCH(p->job.stream, whole_tiles, args->chunk_tiles + chunks));
    KEEL_PASS(KEEL__FETCH(p->job.stream, split_rows, args->chunk_split_rows + chunks));
    tiles->split_count = keel__divide_up(split_rows, KEEL__TILE);
    tiles->count = tiles->split_count + whole_tiles;
    return KEEL_OK;
}

static keel_status place(planner *p, keel__group *group, keel__plan_args *args)
{
    keel__tiles *tiles = &group->tiles;
    tiles->count = keel__divide_up(args->count, KEEL__TILE);
    if (args->e_cell >= 0) KEEL_PASS(pack(p, args, tiles));

    int64_t slots = tiles->count * KEEL__TILE;
    KEEL_PASS(keel__arrays_add(&p->a->arrays, slots, (size_t)keel__slot_bytes(&group->shape), NULL,
                               KEEL__UNSET, &tiles->values));
    KEEL_PASS(KEEL__NEW_FILLED(&p->a->arrays, tiles->blocks, slots * args->cells, 0xff));
    KEEL_PASS(KEEL__NEW_FILLED(&p->a->arrays, tiles->rows, slots, 0xff));
    args->tiles = *tiles;
    return KEEL__RUN(&p->job, plan_place, &keel__no_shape, args->count, args);
}

keel_status keel__blocks_plan(keel_sparse *a, const keel_row_group *groups)
{
    keel_status status;
    planner p = {.job.stream = a->arrays.stream, .temporary.stream = a->arrays.stream, .a = a};
    keel__plan_args *args = NULL;
    KEEL_TRY(KEEL__HOST_NEW(p.groups_using, a->set_count));
    KEEL_TRY(KEEL__HOST_NEW(args, a->group_count));
    /* Packing needs to know which E blocks several groups use. */
    for (int g = 0; g < a->group_count; g++) KEEL_TRY(survey(&p, g, &groups[g], &args[g]));
    for (int g = 0; g < a->group_count; g++) KEEL_TRY(place(&p, &a->groups[g], &args[g]));
    KEEL_TRY(keel__sums_create(&a->arrays, a->f.columns, &a->f_sums));
done:
    keel__arrays_release(&p.temporary);
    free(p.groups_using);
    free(args);
    return status;
}
