/* Block matrices: from the caller's description to sizes and shapes. */
#include "sparse/kernels/diagonal.h"
#include "sparse/matrix.h"
#include "sparse/order.h"

#include <keel/device/triangle.h>

_Static_assert((int)KEEL_MAX_CELLS == KEEL__MAX_CELLS && (int)KEEL_MAX_HEIGHT == KEEL__MAX_HEIGHT &&
                   (int)KEEL_MAX_WIDTH == KEEL__MAX_WIDTH,
               "the kernels' limits are the public ones");

static keel_status describe_set(keel_sparse *a, int s, const keel_column_set *given)
{
    KEEL__REQUIRE(given->blocks >= 0 && given->blocks <= INT32_MAX,
                  "column set %d has %" PRId64 " blocks; the limit is 2^31 - 1", s, given->blocks);
    KEEL__REQUIRE(given->width >= 1 && given->width <= KEEL_MAX_WIDTH,
                  "column set %d has width %d, not 1 to %d", s, given->width, KEEL_MAX_WIDTH);
    keel__side *side = given->eliminate ? &a->e : &a->f;
    a->sets[s] = (keel__set){.blocks = given->blocks,
                             .columns = given->blocks * given->width,
                             .eliminated = given->eliminate,
                             .shape.width = {given->width},
                             .place = {a->cols, side->columns, side->triangles}};
    a->cols += a->sets[s].columns;
    side->columns += a->sets[s].columns;
    side->triangles += given->blocks * keel_triangle_size(given->width);
    return KEEL_OK;
}

static keel_status describe_group(keel_sparse *a, int g, const keel_row_group *given,
                                  keel_precision storage)
{
    KEEL__REQUIRE(given->blocks >= 0 && given->blocks <= INT32_MAX,
                  "row group %d has %" PRId64 " blocks; the limit is 2^31 - 1", g, given->blocks);
    KEEL__REQUIRE(given->height >= 1 && given->height <= KEEL_MAX_HEIGHT,
                  "row group %d has height %d, not 1 to %d", g, given->height, KEEL_MAX_HEIGHT);
    KEEL__REQUIRE(given->cells >= 1 && given->cells <= KEEL_MAX_CELLS,
                  "row group %d has %d cells, not 1 to %d", g, given->cells, KEEL_MAX_CELLS);
    keel__group *group = &a->groups[g];
    *group = (keel__group){
        .blocks = given->blocks,
        .shape = {given->height, given->cells, .e_cell = -1, .f32 = storage == KEEL_F32},
        .tiles.first_row = a->rows};
    for (int k = 0; k < given->cells; k++) {
        int s = given->set[k];
        KEEL__REQUIRE(s >= 0 && s < a->set_count,
                      "cell %d of row group %d is in column set %d, but there are %d sets", k, g, s,
                      a->set_count);
        KEEL__REQUIRE(given->block[k] || given->blocks == 0,
                      "cell %d of row group %d has a NULL array of blocks", k, g);
        group->shape.width[k] = a->sets[s].shape.width[0];
        group->tiles.place[k] = a->sets[s].place;
        if (!a->sets[s].eliminated) continue;
        KEEL__REQUIRE(group->shape.e_cell < 0,
                      "cells %d and %d of row group %d are both eliminated; only one may be",
                      group->shape.e_cell, k, g);
        group->shape.e_cell = k;
    }
    a->rows += given->blocks * given->height;
    return KEEL_OK;
}

keel_status keel__blocks_describe(keel_stream *stream, const keel_blocks *blocks, keel_sparse **out)
{
    enum { MOST = 1 << 20 }; /* keeps every size far from overflow */
    KEEL__REQUIRE(blocks->set_count >= 0 && blocks->set_count <= MOST && blocks->group_count >= 0 &&
                      blocks->group_count <= MOST,
                  "%d column sets and %d row groups: each must be 0 to %d", blocks->set_count,
                  blocks->group_count, MOST);
    KEEL__REQUIRE((blocks->sets || !blocks->set_count) && (blocks->groups || !blocks->group_count),
                  "the array of column sets or of row groups is NULL");
    KEEL__REQUIRE(blocks->storage == KEEL_F64 || blocks->storage == KEEL_F32,
                  "%d is not a precision", (int)blocks->storage);

    keel_status status;
    keel_sparse *a = NULL;
    KEEL_PASS(KEEL__HOST_NEW(a, 1));
    *a = (keel_sparse){.arrays.stream = stream,
                       .set_count = blocks->set_count,
                       .group_count = blocks->group_count};
    KEEL_TRY(KEEL__HOST_NEW(a->sets, a->set_count));
    KEEL_TRY(KEEL__HOST_NEW(a->groups, a->group_count));
    for (int s = 0; s < a->set_count; s++) KEEL_TRY(describe_set(a, s, &blocks->sets[s]));
    for (int g = 0; g < a->group_count; g++)
        KEEL_TRY(describe_group(a, g, &blocks->groups[g], blocks->storage));
    *out = a;
    a = NULL;
done:
    keel_sparse_destroy(a);
    return status;
}

keel_status keel__blocks_prepare(const keel_sparse *a)
{
    keel_stream *stream = a->arrays.stream;
    KEEL_PASS(keel__prepare(stream, &keel__combine, &keel__no_shape));
    KEEL_PASS(keel__prepare(stream, &keel__scan_chunks, &keel__no_shape));
    KEEL_PASS(keel__prepare(stream, &keel__plan_check, &keel__no_shape));
    for (int g = 0; g < a->group_count; g++)
        KEEL_PASS(keel__prepare(stream, &keel__tile_multiply, &a->groups[g].shape));
    return KEEL_OK;
}

keel_status keel_sparse_from_blocks(keel_stream *stream, const keel_blocks *blocks,
                                    keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL__NOT_NULL(blocks);
    keel_status status;
    keel_sparse *a = NULL;
    KEEL_TRY(keel__blocks_describe(stream, blocks, &a));
    KEEL_TRY(keel__blocks_prepare(a));
    KEEL_TRY(keel__blocks_plan(a, blocks->groups));
    for (const keel__group *g = a->groups; g < a->groups + a->group_count; g++)
        KEEL_TRY(keel_fill(stream, g->tiles.values, 0,
                           g->tiles.count * KEEL__TILE * keel__slot_bytes(&g->shape)));
    *out = a;
    a = NULL;
done:
    keel_sparse_destroy(a);
    return status;
}
