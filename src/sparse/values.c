/* Setting, reading and scaling a matrix's values. */
#include "sparse/matrix.h"

keel_status keel_sparse_values_changed(keel_sparse *a)
{
    KEEL__NOT_NULL(a);
    uint64_t capture;
    KEEL_PASS(keel__capture_id(a->arrays.stream, &capture));
    a->written_in_graph |= capture != 0;
    a->revision++;
    return keel__transpose_refresh(a);
}

static keel_status check_values(const keel_sparse *a, keel_precision precision, const void *values,
                                keel__reals *out)
{
    KEEL__REQUIRE(a, "the matrix is NULL");
    KEEL__REQUIRE(values || a->info.entries == 0, "the values are NULL");
    *out = (keel__reals){(void *)values, precision == KEEL_F32};
    return keel__precision_check(precision);
}

/* For entries that were given out of order: moves values between the caller's, which are on the
 * host or on the device, and the storage. */
static keel_status merge(const keel_sparse *a, keel__action action, keel__reals values,
                         bool on_host)
{
    keel_status status;
    keel__job job = {a->arrays.stream};
    keel__arrays temporary = {job.stream};
    keel__merge_args args = {a->merging, .given = values};
    int64_t bytes = a->merging.given * keel__real_size(values.f32);
    KEEL_TRY(keel__new_reals(&temporary, a->merging.stored, false, KEEL__UNSET, &args.stored));
    if (on_host)
        KEEL_TRY(
            keel__new_reals(&temporary, a->merging.given, values.f32, KEEL__UNSET, &args.given));
    if (action == KEEL__WRITE) {
        if (on_host) KEEL_TRY(keel_upload(job.stream, args.given.at, values.at, bytes));
        KEEL_TRY(KEEL__RUN(&job, merge_values, &keel__no_shape, a->merging.stored, &args));
        KEEL_TRY(keel__storage_write(&a->stored, args.stored));
    } else {
        KEEL_TRY(keel__storage_read(&a->stored, args.stored));
        KEEL_TRY(KEEL__RUN(&job, unmerge_values, &keel__no_shape, a->merging.stored, &args));
        if (on_host) KEEL_TRY(keel_download(job.stream, values.at, args.given.at, bytes));
    }
done:
    keel__arrays_release(&temporary);
    return status;
}

static keel_status set(keel_sparse *a, keel_precision precision, const void *values, bool on_host)
{
    keel__reals given;
    KEEL_PASS(check_values(a, precision, values, &given));
    if (a->info.entries == 0) return KEEL_OK;
    a->revision++; /* also if it fails half way */
    KEEL_PASS(a->merging.order ? merge(a, KEEL__WRITE, given, on_host)
              : on_host        ? keel__storage_upload(&a->stored, given)
                               : keel__storage_write(&a->stored, given));
    return keel_sparse_values_changed(a);
}

static keel_status get(const keel_sparse *a, keel_precision precision, void *values, bool on_host)
{
    keel__reals wanted;
    KEEL_PASS(check_values(a, precision, values, &wanted));
    if (a->info.entries == 0) return KEEL_OK;
    if (a->merging.order) return merge(a, KEEL__READ, wanted, on_host);
    return on_host
               ? keel__storage_download(&a->stored, wanted, a->info.value_count > a->info.entries)
               : keel__storage_read(&a->stored, wanted);
}

keel_status keel_sparse_set_values(keel_sparse *a, keel_precision precision, const void *values)
{
    return set(a, precision, values, true);
}

keel_status keel_sparse_set_values_from_device(keel_sparse *a, keel_precision precision,
                                               const void *values)
{
    return set(a, precision, values, false);
}

keel_status keel_sparse_get_values(keel_sparse *a, keel_precision precision, void *values)
{
    return get(a, precision, values, true);
}

keel_status keel_sparse_get_values_to_device(keel_sparse *a, keel_precision precision, void *values)
{
    return get(a, precision, values, false);
}

keel_status keel_sparse_set_crs_values(keel_sparse *a, const keel_crs *crs)
{
    KEEL__NOT_NULL(a);
    KEEL__NOT_NULL(crs);
    KEEL__REQUIRE(a->from_entries, "the matrix was not made from CRS or triplets");
    KEEL__REQUIRE(crs->rows == a->info.rows && crs->cols == a->info.cols &&
                      crs->entries == a->info.value_count,
                  "the new values are %" PRId64 " by %" PRId64 " with %" PRId64
                  " entries, but the matrix is %" PRId64 " by %" PRId64 " with %" PRId64,
                  crs->rows, crs->cols, crs->entries, a->info.rows, a->info.cols,
                  a->info.value_count);
    return set(a, crs->precision, crs->values, !crs->on_device);
}

keel_status keel_sparse_open_rows(keel_sparse *a, keel_rows *rows)
{
    KEEL__NOT_NULL(a);
    KEEL__NOT_NULL(rows);
    if (!a->row_starts) {
        uintptr_t *starts;
        KEEL_PASS(keel__not_capturing(a->arrays.stream, __func__));
        KEEL_PASS(KEEL__NEW_FILLED(&a->arrays, starts, a->info.rows, 0));
        KEEL_PASS(keel__storage_visit(&a->stored, a->arrays.stream,
                                      (keel__visit){KEEL__LOCATE, .indices = {starts, true}}));
        a->row_starts = starts;
    }
    *rows = (keel_rows){a->row_starts, a->stored.f32};
    return KEEL_OK;
}

keel_status keel_sparse_scale_columns(keel_sparse *a, const keel_vector *scale)
{
    KEEL__NOT_NULL(a);
    KEEL_PASS(keel__vector_check(scale, "scale", a->info.cols, a->arrays.stream));
    KEEL_PASS(
        keel__storage_visit(&a->stored, a->arrays.stream, (keel__visit){KEEL__SCALE, scale->data}));
    return keel_sparse_values_changed(a);
}
