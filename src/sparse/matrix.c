/* A sparse matrix's life, and what it tells about itself. */
#include "sparse/matrix.h"

keel_status keel__sparse_create(keel_stream *stream, const keel_sparse_options *options,
                                keel_sparse **out)
{
    KEEL__REQUIRE(stream, "the stream is NULL");
    keel_sparse_options o = options ? *options : (keel_sparse_options){};
    KEEL_PASS(keel__precision_check(o.storage));
    KEEL_PASS(KEEL__HOST_NEW(*out, 1));
    **out = (keel_sparse){{stream},
                          {.storage = o.storage},
                          o.deterministic,
                          .stored = keel__storage_on(stream, o.storage)};
    return KEEL_OK;
}

keel_status keel__sparse_complete(keel_sparse *a)
{
    const keel__side *e = &a->stored.side[KEEL__E], *f = &a->stored.side[KEEL__F];
    a->info.col_blocks = e->blocks + f->blocks;
    a->info.e_blocks = e->blocks;
    a->info.e_cols = e->columns;
    for (int side = 0; side < KEEL__SIDES; side++)
        KEEL_PASS(keel__sums_create(&a->arrays, a, side, false, &a->sums[side]));
    return KEEL_OK;
}

keel_status keel__sparse_conclude(keel_status status, keel_sparse *a, keel_sparse **out)
{
    if (status == KEEL_OK) status = keel__sparse_complete(a);
    if (status == KEEL_OK)
        *out = a;
    else
        keel_sparse_destroy(a);
    return status;
}

void keel_sparse_destroy(keel_sparse *a)
{
    if (!a) return;
    keel__storage_release(&a->transpose);
    keel__storage_release(&a->stored);
    keel__arrays_release(&a->arrays);
    free(a->found_rows);
    free(a);
}

keel_sparse_info keel_sparse_get_info(const keel_sparse *a)
{
    return a->info;
}

int64_t keel_sparse_rows(const keel_sparse *a)
{
    return a->info.rows;
}

int64_t keel_sparse_cols(const keel_sparse *a)
{
    return a->info.cols;
}

keel_status keel_sparse_get_col_blocks(const keel_sparse *a, keel_block *blocks)
{
    KEEL__NOT_NULL(a);
    KEEL__REQUIRE(blocks || a->info.col_blocks == 0, "the place for the blocks is NULL");
    keel_status status = KEEL_OK;
    int32_t *start = NULL, position = 0;
    KEEL_PASS(KEEL__HOST_NEW(start, a->info.col_blocks + 1));
    for (const keel__side *side = a->stored.side; side < a->stored.side + KEEL__SIDES; side++) {
        if (side->start)
            KEEL_TRY(keel_download(a->arrays.stream, start, side->start,
                                   (side->blocks + 1) * (int64_t)sizeof *start));
        for (int64_t b = 0; b < side->blocks; b++, position += blocks++->size)
            *blocks = (keel_block){side->start ? start[b + 1] - start[b] : side->width, position};
    }
done:
    free(start);
    return status;
}

keel_status keel_sparse_get_row_blocks(const keel_sparse *a, keel_block *blocks)
{
    KEEL__NOT_NULL(a);
    KEEL__REQUIRE(a->from_entries, "the matrix was not made from CRS or triplets");
    KEEL__REQUIRE(blocks || a->info.row_blocks == 0, "the place for the blocks is NULL");
    for (int32_t b = 0; b < a->info.row_blocks; b++)
        blocks[b] = a->found_rows ? a->found_rows[b] : (keel_block){1, b};
    return KEEL_OK;
}
