/* Moves views between memories, orientations and precisions. */
#include "dense/view.h"

/* For views of one orientation and precision. */
static keel_status transfer(keel_view from, keel_view to)
{
    int64_t size = keel__real_size(from.precision == KEEL_F32);
    keel_rectangle shape = {keel__stored_rows(from) * size, keel__stored_cols(from),
                            to.stride * size, from.stride * size};
    if (!from.stream) return keel_upload_2d(to.stream, to.data, from.data, shape);
    return (to.stream ? keel_copy_2d : keel_download_2d)(from.stream, to.data, from.data, shape);
}

/* The device turns and converts the host's view, a slice at a time. */
static keel_status transfer_converting(keel_view from, keel_view to)
{
    enum { SLICE = 1 << 23 }; /* elements */
    bool upload = !from.stream;
    if ((upload ? from : to).transposed)
        from = keel_view_transpose(from), to = keel_view_transpose(to);
    keel_view host = upload ? from : to, slice = host;
    slice.rows = keel__min(host.rows, SLICE);
    slice.cols = keel__min(host.cols, SLICE / slice.rows);

    keel_status status;
    keel__arrays temporary = {upload ? to.stream : from.stream};
    KEEL_TRY(keel__new_view(&temporary, slice, &slice));
    for (int64_t j = 0; j < host.cols; j += slice.cols)
        for (int64_t i = 0; i < host.rows; i += slice.rows) {
            int64_t rows = keel__min(slice.rows, host.rows - i),
                    cols = keel__min(slice.cols, host.cols - j);
            keel_view source = keel_view_block(from, i, j, rows, cols),
                      target = keel_view_block(to, i, j, rows, cols),
                      between = keel_view_block(slice, 0, 0, rows, cols);
            if (upload) KEEL_TRY(transfer(source, between));
            KEEL_TRY(keel__map_view(
                (keel__mapping){1, upload ? between : source, 0, upload ? target : between}));
            if (!upload) KEEL_TRY(transfer(between, target));
        }
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_view_copy(keel_view from, keel_view to)
{
    KEEL_PASS(keel__view_check(&from, "the source"));
    KEEL_PASS(keel__view_check(&to, "the target"));
    KEEL__REQUIRE(from.rows == to.rows && from.cols == to.cols,
                  "the shapes do not match: the source is " KEEL__SHAPE_FORMAT
                  " and the target " KEEL__SHAPE_FORMAT,
                  from.rows, from.cols, to.rows, to.cols);
    KEEL__REQUIRE(!from.stream || !to.stream || from.stream == to.stream,
                  "the source and the target are on different streams");
    KEEL__REQUIRE(!keel__views_overlap(from, to), "the source overlaps the target");
    if (keel__is_empty(to)) return KEEL_OK;
    if (!from.stream && !to.stream)
        KEEL_PASS(keel__operands_check((keel_view *[]){&from, &to}, "AB"));
    bool alike = from.transposed == to.transposed && from.precision == to.precision;
    if (!from.stream || !to.stream)
        return alike ? transfer(from, to) : transfer_converting(from, to);
    /* A copy engine is slow at short lines. */
    return alike && keel__stored_rows(from) >= 256
               ? transfer(from, to)
               : keel__map_view((keel__mapping){1, from, 0, to});
}
