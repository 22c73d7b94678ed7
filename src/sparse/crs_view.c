/* A CRS view is a storage in bands, whose values are in CRS order, with the indices written out. */
#include "dense/vector.h"
#include "sparse/kernels/band_plan.h"
#include "sparse/storage.h"

#include <keel/crs_view.h>

struct keel_crs_view {
    keel__storage stored;
    keel_crs crs;
};

static keel_status write_indices(keel_crs_view *view)
{
    keel__storage *stored = &view->stored;
    keel__job job = {stored->arrays.stream};
    keel_crs *crs = &view->crs;
    int64_t most = crs->index_type == KEEL_INT64 ? INT64_MAX : 0;
    keel__offsets offsets, columns;
    KEEL_PASS(keel__new_offsets(&stored->arrays, crs->rows + 1, most, &offsets));
    KEEL_PASS(keel__new_offsets(&stored->arrays, crs->entries, most, &columns));
    crs->offsets = offsets.at;
    crs->columns = columns.at;
    KEEL_PASS(keel_fill(job.stream, offsets.at, 0, offsets.wide ? 8 : 4));
    KEEL_PASS(KEEL__RUN(&job, row_offsets, &keel__no_shape, stored->bands.count,
                        &(keel__row_offsets_args){stored->bands, offsets}));
    return keel__storage_visit(stored, job.stream,
                               (keel__visit){KEEL__COLUMNS, .indices = columns});
}

static keel_status build(keel_crs_view *view, keel__arrays *temporary,
                         const keel_structure *structure, int left_out)
{
    keel__storage *stored = &view->stored;
    keel__structure s = {};
    keel_structure_info info;
    KEEL_PASS(keel__structure_take(&stored->index, temporary, structure, &s, &info));
    for (int side = 0; side < KEEL__SIDES; side++)
        if (!(left_out >> side & 1)) stored->side[side] = s.side[side];
    KEEL_PASS(keel__bands_plan(stored, &s, left_out, NULL, NULL,
                               view->crs.index_type == KEEL_INT32 ? INT32_MAX : INT64_MAX));
    view->crs.rows = info.rows;
    view->crs.cols = stored->side[KEEL__E].columns + stored->side[KEEL__F].columns;
    view->crs.entries = stored->bands.entries;
    view->crs.values = stored->bands.values;
    KEEL_PASS(write_indices(view));
    if (keel__is_straight(stored)) keel__arrays_release(&stored->index);
    return keel__storage_expect_uploads(stored, stored->f32);
}

keel_status keel_crs_view_create(keel_stream *stream, const keel_structure *structure,
                                 const keel_crs_view_options *options, keel_crs_view **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    keel_crs_view_options o = options ? *options : (keel_crs_view_options){};
    int left_out;
    KEEL_PASS(keel__left_out_of(o.part, &left_out));
    KEEL_PASS(keel__precision_check(o.precision));
    KEEL__REQUIRE((unsigned)o.index_type <= KEEL_INT64, "%d is not an index type",
                  (int)o.index_type);

    keel_crs_view *view = NULL;
    keel__arrays temporary = {stream};
    KEEL_PASS(KEEL__HOST_NEW(view, 1));
    *view = (keel_crs_view){keel__storage_on(stream, o.precision),
                            {.index_type = o.index_type, o.precision}};
    keel_status status = build(view, &temporary, structure, left_out);
    keel__arrays_release(&temporary);
    if (status == KEEL_OK)
        *out = view;
    else
        keel_crs_view_destroy(view);
    return status;
}

void keel_crs_view_destroy(keel_crs_view *view)
{
    if (!view) return;
    keel__storage_release(&view->stored);
    free(view);
}

keel_crs keel_crs_view_arrays(const keel_crs_view *view)
{
    keel_crs arrays = view->crs;
    arrays.on_device = true;
    return arrays;
}

bool keel_crs_view_is_straight(const keel_crs_view *view)
{
    return keel__is_straight(&view->stored);
}

static keel_status set(keel_crs_view *view, const void *values, bool on_host)
{
    KEEL__REQUIRE(view, "the view is NULL");
    if (view->crs.entries == 0) return KEEL_OK;
    KEEL__REQUIRE(values, "the values are NULL");
    keel__reals given = {(void *)values, view->stored.f32};
    return on_host ? keel__storage_upload(&view->stored, given)
                   : keel__storage_write(&view->stored, given);
}

keel_status keel_crs_view_set_values(keel_crs_view *view, const void *values)
{
    return set(view, values, true);
}

keel_status keel_crs_view_set_values_from_device(keel_crs_view *view, const void *values)
{
    return set(view, values, false);
}
