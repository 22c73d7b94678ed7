#include "sparse/structure.h"

void keel__side_add(keel__side *side, int64_t blocks, int width)
{
    if (blocks == 0) return;
    side->width = side->blocks == 0 || side->width == width ? width : 0;
    side->widest = (int)keel__max(side->widest, width);
    side->blocks += blocks;
    side->columns += blocks * width;
    side->triangles += blocks * keel__triangle_values(width);
}

keel_status keel__side_index(keel__arrays *arrays, keel__side *side, const keel_block *blocks)
{
    if (side->width || side->blocks == 0) return KEEL_OK;
    keel_status status;
    keel__side host = {};
    KEEL_TRY(KEEL__HOST_NEW(host.start, side->blocks + 1));
    KEEL_TRY(KEEL__HOST_NEW(host.triangle, side->blocks + 1));

    for (int32_t b = 0; b < side->blocks; b++) {
        host.start[b + 1] = host.start[b] + blocks[b].size;
        host.triangle[b + 1] = host.triangle[b] + keel__triangle_values(blocks[b].size);
    }
    KEEL_TRY(KEEL__NEW_FROM(arrays, side->start, side->blocks + 1, host.start));
    KEEL_TRY(KEEL__NEW_FROM(arrays, side->triangle, side->blocks, host.triangle));

done:
    free(host.start);
    free(host.triangle);
    return status;
}

keel_status keel__side_index_columns(keel__arrays *arrays, keel__side *side)
{
    if (!side->start) return KEEL_OK;
    KEEL_PASS(KEEL__NEW(arrays, side->block_of, side->columns));
    return KEEL__RUN(&(keel__job){arrays->stream}, number_columns, &keel__no_shape, side->columns,
                     side);
}

keel_status keel__left_out_of(keel_part part, int *left_out)
{
    KEEL__REQUIRE((unsigned)part <= KEEL_PART_F, "%d is not a keel_part", (int)part);
    *left_out = (part == KEEL_PART_F) << KEEL__E | (part == KEEL_PART_E) << KEEL__F;
    return KEEL_OK;
}
