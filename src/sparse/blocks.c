/* Matrices from column sets and row groups. */
#include "sparse/matrix.h"

static_assert((int)KEEL_MAX_CELLS == KEEL__MAX_CELLS && (int)KEEL_MAX_HEIGHT == KEEL__MAX_HEIGHT &&
                  (int)KEEL_MAX_WIDTH == KEEL__MAX_WIDTH,
              "the kernels' limits are the public ones");

static keel_status describe_set(keel_sparse *a, int s, const keel_column_set *given,
                                keel__set_place *place)
{
    KEEL__REQUIRE(given->blocks >= 0 && given->blocks <= INT32_MAX,
                  "column set %d has %" PRId64 " blocks; the limit is 2^31 - 1", s, given->blocks);
    KEEL__REQUIRE(given->width >= 1 && given->width <= KEEL_MAX_WIDTH,
                  "column set %d has width %d, not 1 to %d", s, given->width, KEEL_MAX_WIDTH);
    keel__side *side = &a->stored.side[given->eliminate ? KEEL__E : KEEL__F];
    *place = (keel__set_place){(int)(side - a->stored.side), side->blocks, side->columns};
    keel__side_add(side, given->blocks, given->width);
    a->info.cols += given->blocks * given->width;
    return keel__count_check(a->info.cols, "columns");
}

static keel_status describe_group(keel_sparse *a, const keel_blocks *blocks, int g)
{
    const keel_row_group *given = &blocks->groups[g];
    KEEL__REQUIRE(given->blocks >= 0 && given->blocks <= INT32_MAX,
                  "row group %d has %" PRId64 " blocks; the limit is 2^31 - 1", g, given->blocks);
    KEEL__REQUIRE(given->height >= 1 && given->height <= KEEL_MAX_HEIGHT,
                  "row group %d has height %d, not 1 to %d", g, given->height, KEEL_MAX_HEIGHT);
    KEEL__REQUIRE(given->cells >= 1 && given->cells <= KEEL_MAX_CELLS,
                  "row group %d has %d cells, not 1 to %d", g, given->cells, KEEL_MAX_CELLS);
    keel__group *group = &a->stored.groups[g];
    *group = (keel__group){{given->height, given->cells, .e_cell = -1, .f32 = a->stored.f32},
                           {.first_row = a->info.rows, .first_value = a->info.entries}};
    for (int k = 0; k < given->cells; k++) {
        int s = given->set[k];
        KEEL__REQUIRE(s >= 0 && s < blocks->set_count,
                      "cell %d of row group %d is in column set %d, but there are %d sets", k, g, s,
                      blocks->set_count);
        KEEL__REQUIRE(given->block[k] || given->blocks == 0,
                      "cell %d of row group %d has a NULL array of blocks", k, g);
        group->shape.width[k] = blocks->sets[s].width;
        if (!blocks->sets[s].eliminate) continue;
        KEEL__REQUIRE(group->shape.e_cell < 0,
                      "cells %d and %d of row group %d are both eliminated; only one may be",
                      group->shape.e_cell, k, g);
        group->shape.e_cell = k;
    }
    a->info.rows += given->blocks * given->height;
    a->info.row_blocks += given->blocks;
    a->info.cells += given->blocks * given->cells;
    a->info.entries += given->blocks * keel__slot_values(&group->shape);
    KEEL_PASS(keel__count_check(a->info.cells, "cells"));
    return keel__count_check(a->info.rows, "rows");
}

keel_status keel__blocks_describe(keel_sparse *a, const keel_blocks *blocks,
                                  keel__set_place *places)
{
    KEEL_PASS(keel__count_check(blocks->set_count, "column sets"));
    KEEL_PASS(keel__count_check(blocks->group_count, "row groups"));
    KEEL__REQUIRE((blocks->sets || !blocks->set_count) && (blocks->groups || !blocks->group_count),
                  "the array of column sets or of row groups is NULL");
    KEEL_PASS(KEEL__HOST_NEW(a->stored.groups, blocks->group_count));
    a->stored.group_count = blocks->group_count;
    for (int s = 0; s < blocks->set_count; s++)
        KEEL_PASS(describe_set(a, s, &blocks->sets[s], &places[s]));
    for (int g = 0; g < blocks->group_count; g++) KEEL_PASS(describe_group(a, blocks, g));
    a->info.value_count = a->stored.end_value = a->info.entries;
    return KEEL_OK;
}

static keel_status check_row_block(const keel_blocks *blocks, int g, int64_t i)
{
    const keel_row_group *given = &blocks->groups[g];
    for (int k = 0; k < given->cells; k++) {
        int32_t block = given->block[k][i];
        int64_t limit = blocks->sets[given->set[k]].blocks;
        KEEL__REQUIRE(block >= 0 && block < limit,
                      "cell %d of row block %" PRId64
                      " in group %d is in block %d, but column set %d has "
                      "%" PRId64 " blocks",
                      k, i, g, block, given->set[k], limit);
        for (int j = 0; j < k; j++)
            KEEL__REQUIRE(given->set[j] != given->set[k] || given->block[j][i] != block,
                          "row block %" PRId64 " in group %d has two cells in one column block", i,
                          g);
    }
    return KEEL_OK;
}

/* Lists one side's blocks; their positions go on from `first_column`. */
static void list_blocks(const keel_blocks *blocks, const keel__set_place *places, int side,
                        int64_t first_column, keel_block *list)
{
    for (int s = 0; s < blocks->set_count; s++) {
        int width = blocks->sets[s].width;
        for (int64_t b = 0; places[s].side == side && b < blocks->sets[s].blocks; b++)
            list[places[s].block + b] =
                (keel_block){width, (int32_t)(first_column + places[s].column + b * width)};
    }
}

static keel_status index_side(keel_sparse *a, const keel_blocks *blocks,
                              const keel__set_place *places, int s)
{
    keel__side *side = &a->stored.side[s];
    keel_block *list = NULL;
    if (side->width) return KEEL_OK;
    KEEL_PASS(KEEL__HOST_NEW(list, side->blocks));
    list_blocks(blocks, places, s, 0, list);
    keel_status status = keel__side_index(&a->stored.index, side, list);
    free(list);
    return status == KEEL_OK ? keel__side_index_columns(&a->stored.index, side) : status;
}

static keel_status take_members(keel__arrays *temporary, const keel_blocks *blocks,
                                const keel__set_place *places, int g, keel__members *m)
{
    const keel_row_group *given = &blocks->groups[g];
    keel__members_args args;
    m->count = given->blocks;
    for (int k = 0; k < given->cells; k++) {
        args.limit[k] = blocks->sets[given->set[k]].blocks;
        m->first_block[k] = (int32_t)places[given->set[k]].block;
        KEEL_PASS(KEEL__NEW_FROM(temporary, m->block[k], m->count, given->block[k]));
    }
    args.members = *m;
    uint32_t invalid;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args.invalid, 1, 0xff));
    KEEL_PASS(KEEL__RUN(&(keel__job){temporary->stream}, check_members, &keel__no_shape, m->count,
                        &args));
    KEEL_PASS(KEEL__FETCH(temporary->stream, invalid, args.invalid));
    return invalid == KEEL__NONE ? KEEL_OK : check_row_block(blocks, g, invalid);
}

keel_status keel__blocks_plan(keel_sparse *a, const keel_blocks *blocks,
                              const keel__set_place *places)
{
    keel_status status;
    keel__arrays temporary = {a->arrays.stream};
    keel__members *members = NULL;
    keel__structure sides = {};
    uint32_t *users;
    KEEL_TRY(KEEL__HOST_NEW(members, blocks->group_count));
    for (int g = 0; g < blocks->group_count; g++) {
        members[g].shape = a->stored.groups[g].shape;
        KEEL_TRY(take_members(&temporary, blocks, places, g, &members[g]));
    }
    for (int s = 0; s < KEEL__SIDES; s++) {
        KEEL_TRY(index_side(a, blocks, places, s));
        sides.side[s] = a->stored.side[s];
    }
    KEEL_TRY(KEEL__NEW_FILLED(&temporary, users, sides.side[KEEL__E].blocks, 0));
    KEEL_TRY(keel__tiles_plan(&a->stored, members, &sides, users));
done:
    keel__arrays_release(&temporary);
    free(members);
    return status;
}

/* Too many groups to compile for: plans the described matrix afresh, as a general structure. */
static keel_status plan_as_structure(keel_sparse *a, const keel_blocks *blocks,
                                     const keel__set_place *places)
{
    keel__side e = a->stored.side[KEEL__E], f = a->stored.side[KEEL__F];
    keel__storage_release(&a->stored);
    a->stored = keel__storage_on(a->arrays.stream, a->info.storage);

    keel_status status;
    keel_block *rows = NULL, *cols = NULL;
    int32_t *first_cell = NULL, *cell_block = NULL, row = 0, position = 0, cell = 0;
    KEEL_TRY(KEEL__HOST_NEW(rows, a->info.row_blocks));
    KEEL_TRY(KEEL__HOST_NEW(cols, e.blocks + f.blocks));
    KEEL_TRY(KEEL__HOST_NEW(first_cell, a->info.row_blocks + 1));
    KEEL_TRY(KEEL__HOST_NEW(cell_block, a->info.cells));
    list_blocks(blocks, places, KEEL__E, 0, cols);
    list_blocks(blocks, places, KEEL__F, e.columns, cols + e.blocks);
    for (int g = 0; g < blocks->group_count; g++) {
        const keel_row_group *group = &blocks->groups[g];
        for (int64_t i = 0; i < group->blocks; i++, position += group->height) {
            KEEL_TRY(check_row_block(blocks, g, i));
            for (int k = 0; k < group->cells; k++) {
                const keel__set_place *place = &places[group->set[k]];
                cell_block[cell++] = (int32_t)((place->side == KEEL__F ? e.blocks : 0) +
                                               place->block + group->block[k][i]);
            }
            rows[row] = (keel_block){group->height, position};
            first_cell[++row] = cell;
        }
    }
    keel_structure structure = {row,  e.blocks + f.blocks, cell,       rows,
                                cols, first_cell,          cell_block, .e_blocks = e.blocks};
    KEEL_TRY(keel__sparse_plan(a, &structure, false));
done:
    free(rows);
    free(cols);
    free(first_cell);
    free(cell_block);
    return status;
}

static keel_status plan(keel_sparse *a, const keel_blocks *blocks, keel__set_place *places)
{
    KEEL_PASS(keel__blocks_describe(a, blocks, places));
    for (int s = 1; s < blocks->set_count; s++)
        KEEL__REQUIRE(blocks->sets[s - 1].eliminate || !blocks->sets[s].eliminate,
                      "column set %d is eliminated, but set %d before it is not: E comes first", s,
                      s - 1);
    if (blocks->group_count > KEEL__MAX_GROUPS) return plan_as_structure(a, blocks, places);
    KEEL_PASS(keel__blocks_plan(a, blocks, places));
    return keel__tiles_clear(&a->stored);
}

keel_status keel_sparse_from_blocks(keel_stream *stream, const keel_blocks *blocks,
                                    const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(blocks);
    keel_sparse *a;
    keel__set_place *places = NULL;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    keel_status status = KEEL__HOST_NEW(places, blocks->set_count);
    if (status == KEEL_OK) status = plan(a, blocks, places);
    free(places);
    return keel__sparse_conclude(status, a, out);
}
