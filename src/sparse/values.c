/* Moves a block matrix's values between the caller's layout and the tiles. */
#include "sparse/matrix.h"

static int64_t row_bytes(const keel__group *group)
{
    return keel__cell_start(&group->shape, group->shape.cells) * (int64_t)sizeof(double);
}

static keel_status run_over_slots(keel_stream *stream, const keel__kernel *kernel,
                                  const keel__group *group, keel__tile_values_args args)
{
    args.tiles = group->tiles;
    return keel__run(&(keel__job){stream},
                     (keel__launch){kernel, &group->shape,
                                    .range.count = group->tiles.count * KEEL__TILE, .args = &args});
}

static keel_status store_batch(void *group, void *batch, int64_t count, int64_t offset,
                               keel_stream *stream)
{
    return run_over_slots(
        stream, &keel__tile_store, group,
        (keel__tile_values_args){.values = batch, .first = offset, .count = count});
}

static keel_status find_group(const keel_sparse *a, int group, const void *values,
                              keel__group **out)
{
    KEEL__REQUIRE(a, "the matrix is NULL");
    KEEL__REQUIRE(group >= 0 && group < a->group_count, "there is no row group %d among the %d",
                  group, a->group_count);
    *out = &a->groups[group];
    KEEL__REQUIRE(values || (*out)->blocks == 0, "the values of row group %d are NULL", group);
    return KEEL_OK;
}

/* Row blocks in a batch. Each batch's kernel looks at every slot, so there are few batches. */
static int64_t batch_size(const keel__group *group)
{
    int64_t in_32_mib = (32 << 20) / keel__max(row_bytes(group), 1);
    return keel__min(group->blocks, keel__max(in_32_mib, group->blocks / 16));
}

keel_status keel_sparse_set_group_from_device(keel_sparse *a, int group, const double *values)
{
    keel__group *g;
    KEEL_PASS(find_group(a, group, values, &g));
    a->revision++;
    return store_batch(g, (void *)values, g->blocks, 0, a->arrays.stream);
}

keel_status keel_sparse_set_group(keel_sparse *a, int group, const double *values)
{
    keel__group *g;
    KEEL_PASS(find_group(a, group, values, &g));
    keel_stream *stream = a->arrays.stream;
    if (stream->queue.device == KEEL_CPU || g->blocks == 0) {
        KEEL_PASS(keel__not_capturing(stream, __func__));
        return keel_sparse_set_group_from_device(a, group, values);
    }

    keel_status status;
    keel__arrays temporary = {.stream = stream};
    char *batch;
    int64_t size = batch_size(g);
    a->revision++;
    KEEL_TRY(KEEL__NEW(&temporary, batch, size * row_bytes(g)));
    for (int64_t first = 0; first < g->blocks; first += size) {
        int64_t count = keel__min(size, g->blocks - first);
        KEEL_TRY(keel_upload(stream, batch, (const char *)values + first * row_bytes(g),
                             count * row_bytes(g)));
        KEEL_TRY(store_batch(g, batch, count, first, stream));
    }
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_sparse_get_group(const keel_sparse *a, int group, double *values)
{
    keel__group *g;
    KEEL_PASS(find_group(a, group, values, &g));
    keel_status status;
    keel__arrays temporary = {.stream = a->arrays.stream};
    keel__tile_values_args args;
    int64_t size = batch_size(g);
    KEEL_TRY(KEEL__NEW(&temporary, args.values, size * row_bytes(g) / (int64_t)sizeof *values));
    for (args.first = 0; args.first < g->blocks; args.first += size) {
        args.count = keel__min(size, g->blocks - args.first);
        KEEL_TRY(run_over_slots(temporary.stream, &keel__tile_fetch, g, args));
        KEEL_TRY(keel_download(temporary.stream, (char *)values + args.first * row_bytes(g),
                               args.values, args.count * row_bytes(g)));
    }
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_sparse_scale_columns(keel_sparse *a, const keel_vector *scale)
{
    KEEL__NOT_NULL(a);
    keel_stream *stream = a->arrays.stream;
    KEEL_PASS(keel__vector_check(scale, "scale", a->cols, stream));
    a->revision++;
    if (a->scalar) return keel__crs_scale_columns(a, scale->data);
    for (const keel__group *g = a->groups; g < a->groups + a->group_count; g++)
        KEEL_PASS(run_over_slots(stream, &keel__tile_scale, g,
                                 (keel__tile_values_args){.values = scale->data}));
    return KEEL_OK;
}
