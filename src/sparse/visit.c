/* Moves values between the caller's layout and the storage. */
#include "sparse/storage.h"

#include "dense/vector.h"

void keel__storage_release(keel__storage *stored)
{
    for (int i = 0; i < KEEL__LENGTH(stored->streamed); i++)
        keel_streamed_destroy(stored->streamed[i]);
    keel__arrays_release(&stored->arrays);
    keel__arrays_release(&stored->index);
    free(stored->groups);
    *stored = (keel__storage){};
}

keel_status keel__storage_visit(const keel__storage *stored, keel_stream *stream, keel__visit visit)
{
    keel__job job = {stream};
    visit.by_rows = stored->by_rows;
    memcpy(visit.side, stored->side, sizeof visit.side);
    for (int g = 0; g < stored->group_count; g++) {
        const keel__group *group = &stored->groups[g];
        KEEL_PASS(KEEL__RUN(&job, tile_visit, &group->shape, group->tiles.count * KEEL__TILE,
                            &(keel__tile_visit_args){group->tiles, visit}));
        visit.strips_before += group->tiles.count * KEEL__TILE * keel__total_width(&group->shape);
    }
    for (int in_pieces = 0; in_pieces < 2; in_pieces++) {
        keel__band_visit_args args = {stored->bands, in_pieces, visit};
        KEEL_PASS(
            keel__bands_run(&job, &stored->bands, in_pieces,
                            (keel__launch){&keel__band_visit, &stored->band_shape, .args = &args}));
    }
    return KEEL_OK;
}

static keel__reals band_values(const keel__storage *stored)
{
    return (keel__reals){stored->bands.values, stored->f32};
}

keel_status keel__storage_write(const keel__storage *stored, keel__reals values)
{
    keel_stream *stream = stored->arrays.stream;
    if (keel__is_straight(stored))
        return keel__convert(&(keel__job){stream}, stored->bands.entries,
                             keel__reals_from(values, stored->first_value), band_values(stored));
    return keel__storage_visit(stored, stream,
                               (keel__visit){KEEL__WRITE, values, 0, stored->end_value});
}

keel_status keel__storage_read(const keel__storage *stored, keel__reals values)
{
    keel_stream *stream = stored->arrays.stream;
    if (keel__is_straight(stored))
        return keel__convert(&(keel__job){stream}, stored->bands.entries, band_values(stored),
                             keel__reals_from(values, stored->first_value));
    return keel__storage_visit(stored, stream,
                               (keel__visit){KEEL__READ, values, 0, stored->end_value});
}

/* Each batch's kernel looks at every cell, so there are few batches. */
static int64_t batch_size(const keel__storage *stored)
{
    int64_t count = stored->end_value - stored->first_value;
    return keel__max(1, keel__min(count, keel__max(1 << 19, count / 64)));
}

static bool on_host(const keel__storage *stored)
{
    return stored->arrays.stream->queue.device == KEEL_CPU;
}

static bool is_one_copy(const keel__storage *stored, bool f32)
{
    return keel__is_straight(stored) && f32 == stored->f32;
}

keel_status keel__storage_expect_uploads(keel__storage *stored, bool f32)
{
    if (stored->streamed[f32] || on_host(stored) || is_one_copy(stored, f32)) return KEEL_OK;
    return keel_streamed_create(stored->arrays.stream, keel__real_size(f32), 2 * batch_size(stored),
                                &stored->streamed[f32]);
}

typedef struct arrival {
    const keel__storage *stored;
    bool f32;
} arrival;

static keel_status take_batch(void *context, void *batch, int64_t count, int64_t offset,
                              keel_stream *stream)
{
    const arrival *a = context;
    int64_t first = a->stored->first_value + offset;
    if (keel__is_straight(a->stored))
        return keel__convert(&(keel__job){stream}, count, (keel__reals){batch, a->f32},
                             keel__reals_from(band_values(a->stored), offset));
    return keel__storage_visit(a->stored, stream,
                               (keel__visit){KEEL__WRITE, {batch, a->f32}, first, first + count});
}

keel_status keel__storage_upload(keel__storage *stored, keel__reals values)
{
    keel_stream *stream = stored->arrays.stream;
    int64_t count = stored->end_value - stored->first_value;
    const void *first = keel__reals_from(values, stored->first_value).at;
    KEEL_PASS(keel__not_capturing(stream, "an upload"));
    if (is_one_copy(stored, values.f32))
        return keel_upload(stream, stored->bands.values, first,
                           count * keel__real_size(values.f32));
    if (on_host(stored)) return keel__storage_write(stored, values);
    KEEL_PASS(keel__storage_expect_uploads(stored, values.f32));
    return keel_streamed_send(stored->streamed[values.f32], first, count, take_batch,
                              &(arrival){stored, values.f32});
}

keel_status keel__storage_download(const keel__storage *stored, keel__reals values, bool has_gaps)
{
    keel_status status;
    keel_stream *stream = stored->arrays.stream;
    keel__arrays temporary = {stream};
    KEEL_PASS(keel__not_capturing(stream, "a download"));
    if (is_one_copy(stored, values.f32))
        return keel_download(stream, keel__reals_from(values, stored->first_value).at,
                             stored->bands.values,
                             stored->bands.entries * keel__real_size(values.f32));
    if (on_host(stored)) return keel__storage_read(stored, values);
    keel__visit batch = {KEEL__READ, .end = stored->first_value};
    KEEL_TRY(
        keel__new_reals(&temporary, batch_size(stored), values.f32, KEEL__UNSET, &batch.array));
    while ((batch.first = batch.end) < stored->end_value) {
        batch.end = keel__min(batch.first + batch_size(stored), stored->end_value);
        void *host = keel__reals_from(values, batch.first).at;
        int64_t bytes = (batch.end - batch.first) * keel__real_size(values.f32);
        if (has_gaps) KEEL_TRY(keel_upload(stream, batch.array.at, host, bytes));
        KEEL_TRY(keel__storage_visit(stored, stream, batch));
        KEEL_TRY(keel_download(stream, host, batch.array.at, bytes));
    }
done:
    keel__arrays_release(&temporary);
    return status;
}
