/* Lays row blocks out in bands (see kernels/bands.h), on the matrix's own device. */
#include "sparse/kernels/band_plan.h"
#include "sparse/storage.h"

static keel__offsets wide(int64_t *at)
{
    return (keel__offsets){at, true};
}

keel_status keel__bands_run(const keel__job *job, const keel__bands *bands, bool in_pieces,
                            keel__launch launch)
{
    enum { ENTRIES_FOR_A_THREAD = 16384 };
    int warp = job->stream->backend->launches->largest_team;
    keel__shape shape = *launch.shape;
    launch.shape = &shape;
    if (in_pieces) {
        shape.width[1] = __builtin_ctz((unsigned)warp);
        launch.range.count = bands->piece_count * warp;
        launch.grain = ENTRIES_FOR_A_THREAD / KEEL__PIECE_STRIPS;
    } else if (bands->count > 0) {
        launch.range.count = keel__divide_up(bands->count << shape.width[1], warp) * warp;
        launch.grain = 1 + ENTRIES_FOR_A_THREAD / (1 + bands->entries / bands->count);
    }
    return keel__run(job, launch);
}

/* Makes room for the values, chooses the team, and cuts the bands that are too long for it. */
static keel_status finish(keel__storage *stored)
{
    keel_status status;
    keel__job job = {stored->arrays.stream};
    keel__arrays temporary = {job.stream};
    keel__bands *bands = &stored->bands;
    keel__reals values;
    KEEL_PASS(keel__new_reals(&stored->arrays, bands->entries, stored->f32, 0, &values));
    bands->values = values.at;

    int warp = job.stream->backend->launches->largest_team;
    int *team_bits = &stored->band_shape.width[1];
    const int64_t strips_each = 8;
    while (1 << *team_bits < warp && (strips_each * bands->count << *team_bits) < bands->strips)
        ++*team_bits;
    bands->longest = (2 * KEEL__PIECE_STRIPS << *team_bits) / warp;

    keel__pieces_args args = {*bands};
    KEEL_TRY(KEEL__NEW(&temporary, args.first_piece, bands->count + 1));
    KEEL_TRY(KEEL__RUN(&job, pieces_count, &keel__no_shape, bands->count, &args));
    KEEL_TRY(keel__scan_total(&job, bands->count, wide(args.first_piece), &bands->piece_count));
    KEEL_TRY(KEEL__NEW(&stored->index, bands->pieces, bands->piece_count));
    KEEL_TRY(KEEL__NEW(&stored->index, bands->piece_sums, bands->piece_count * KEEL__MAX_HEIGHT));
    args.bands = *bands;
    KEEL_TRY(KEEL__RUN(&job, pieces_list, &keel__no_shape, bands->piece_count, &args));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel__bands_adopt_crs(keel__storage *stored, int64_t rows, int64_t entries,
                                  int32_t *start, int32_t *columns)
{
    stored->band_shape = (keel__shape){1, .width = {1}, .e_cell = -1, .f32 = stored->f32};
    stored->bands = (keel__bands){rows, entries, entries, .strip = keel__narrow(start),
                                  .column = (uint32_t *)columns};
    stored->end_value = entries;
    return finish(stored);
}

/* Counts what each row block brings. */
static keel_status size(keel__arrays *temporary, keel__band_plan_args *args, int64_t *cells)
{
    keel__job job = {temporary->stream};
    int64_t row_blocks = args->s.row_blocks;
    int64_t **counts[] = {&args->band, &args->cell, &args->strip, &args->value};
    int64_t *totals[] = {&args->bands.count, cells, &args->bands.strips, &args->bands.entries};
    KEEL_PASS(KEEL__NEW_FILLED(temporary, args->survey, 1, 0));
    for (int i = 0; i < KEEL__LENGTH(counts); i++)
        KEEL_PASS(KEEL__NEW(temporary, *counts[i], row_blocks + 1));
    KEEL_PASS(KEEL__RUN(&job, bands_size, &keel__no_shape, row_blocks, args));
    for (int i = 0; i < KEEL__LENGTH(counts); i++)
        KEEL_PASS(keel__scan_total(&job, row_blocks, wide(*counts[i]), totals[i]));
    return keel__count_check(*cells, "cells, counting one for every 8 rows of a tall one");
}

/* Notes where the values come from, and whether cells need to say so one by one. */
static keel_status find_sources(keel__storage *stored, keel__band_plan_args *args, int64_t cells,
                                const keel__band_survey *survey)
{
    keel__bands *bands = &args->bands;
    if (bands->entries == 0) return KEEL_OK;
    if (survey->interleaved || ~survey->least_shift != survey->most_shift) {
        stored->first_value = (int64_t)~survey->least_source;
        stored->end_value = keel__min((int64_t)survey->source_end, args->s.value_count);
        return keel__new_offsets(&stored->index, cells, args->s.value_count, &bands->source);
    }
    stored->first_value = bands->first_value = (int64_t)survey->most_shift - (INT64_C(1) << 62);
    stored->end_value = bands->first_value + bands->entries;
    return KEEL_OK;
}

static keel_status place(keel__storage *stored, keel__arrays *temporary, keel__band_plan_args *args,
                         int64_t cells)
{
    keel__job job = {temporary->stream};
    keel__bands *bands = &args->bands;
    keel__band_survey survey;
    int64_t words = keel__divide_up(bands->strips, 32);
    KEEL_PASS(KEEL__NEW_FILLED(&stored->index, bands->cell_starts, words, 0));
    KEEL_PASS(KEEL__NEW(&stored->index, bands->cells_before, words));
    KEEL_PASS(KEEL__RUN(&job, bands_survey, &keel__no_shape, cells, args));
    KEEL_PASS(KEEL__RUN(&job, bands_count_cells, &keel__no_shape, words, args));
    KEEL_PASS(keel__scan(&job, words, keel__narrow(bands->cells_before)));
    KEEL_PASS(KEEL__FETCH(job.stream, survey, args->survey));
    KEEL_PASS(find_sources(stored, args, cells, &survey));

    args->scalar = stored->group_count == 0 && survey.height <= 1 && survey.width <= 1;
    stored->band_shape =
        (keel__shape){(int)survey.height, .width = {args->scalar},
                      .e_cell = args->s.side[KEEL__E].blocks > 0 ? 0 : -1, .f32 = stored->f32};
    KEEL_PASS(KEEL__NEW(&stored->index, bands->column, cells));
    KEEL_PASS(keel__new_offsets(&stored->index, bands->count + 1, bands->entries, &bands->strip));
    if (!args->scalar) {
        KEEL_PASS(keel__new_offsets(&stored->index, bands->count, bands->entries, &bands->value));
        KEEL_PASS(KEEL__NEW(&stored->index, bands->row, bands->count));
        KEEL_PASS(KEEL__NEW(&stored->index, bands->height, bands->count));
    }
    KEEL_PASS(KEEL__RUN(&job, bands_place_cells, &keel__no_shape, cells, args));
    return KEEL__RUN(&job, bands_place, &keel__no_shape, bands->count + 1, args);
}

keel_status keel__bands_plan(keel__storage *stored, const keel__structure *s, int left_out,
                             const int32_t *group, uint32_t *users, int64_t most_entries)
{
    keel_status status;
    keel__arrays temporary = {stored->arrays.stream};
    keel__band_plan_args args = {*s, left_out, group, users};
    int64_t cells;
    KEEL_TRY(size(&temporary, &args, &cells));
    if (args.bands.entries > most_entries)
        KEEL_TRY(
            KEEL_FAIL(KEEL_ERR_ARG, "%" PRId64 " entries need 64-bit indices", args.bands.entries));
    KEEL_TRY(place(stored, &temporary, &args, cells));
    stored->bands = args.bands;
    stored->splits_e = args.bands.entries > 0 && s->side[KEEL__E].blocks > 0;
    KEEL_TRY(finish(stored));
done:
    keel__arrays_release(&temporary);
    return status;
}
