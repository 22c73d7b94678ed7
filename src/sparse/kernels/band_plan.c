#include "sparse/kernels/band_plan.h"

#include "sparse/kernels/band_items.h"

/* The cells of a row block that are not left out. */
typedef struct kept_cells {
    int64_t first, count, width;
    int64_t skipped, skipped_width; /* an E cell among them, or past their end */
} kept_cells;

KEEL_INLINE kept_cells kept_of(const keel__band_plan_args *a, int64_t row)
{
    const keel__structure *s = &a->s;
    int64_t first = s->first_cell[row], end = s->first_cell[row + 1], e = s->e_cell[row];
    bool has_e = e != KEEL__NONE;
    if (a->left_out & 1 << KEEL__F) {
        first = has_e ? e : first;
        end = first + has_e;
    }
    kept_cells kept = {first, end - first, s->strip[end] - s->strip[first], end, 0};
    if (has_e && a->left_out & 1 << KEEL__E) {
        kept.skipped = e;
        kept.skipped_width = s->strip[e + 1] - s->strip[e];
        kept.count--;
        kept.width -= kept.skipped_width;
    }
    return kept;
}

KEEL_INLINE keel__offsets wide(int64_t *at)
{
    keel__offsets offsets = {at, true};
    return offsets;
}

KEEL_INLINE void bands_size(const keel__band_plan_args *a, const keel__shape *shape, int64_t row,
                            keel__part *part)
{
    a->band[row] = a->cell[row] = a->strip[row] = a->value[row] = 0;
    if (a->group && a->group[row] >= 0) return;
    kept_cells kept = kept_of(a, row);
    int64_t height = a->s.rows[row].size, bands = keel__divide_up(height, KEEL__MAX_HEIGHT);
    a->band[row] = bands;
    a->cell[row] = bands * kept.count;
    a->strip[row] = bands * kept.width;
    a->value[row] = height * kept.width;
    keel__atomic_max(&a->survey->height, (uint64_t)keel__min(height, KEEL__MAX_HEIGHT));
}
KEEL__KERNEL(bands_size, KEEL__LIGHT)

/* A cell of the structure, within one band. */
typedef struct band_cell {
    int64_t cell, height, width, band_width;
    int64_t strip, value, source;
} band_cell;

KEEL_INLINE band_cell band_cell_at(const keel__band_plan_args *a, int64_t i, keel__part *part)
{
    const keel__structure *s = &a->s;
    int64_t row = keel__next_range_of(wide(a->cell), s->row_blocks, i, part);
    kept_cells kept = kept_of(a, row);
    int64_t band = (i - a->cell[row]) / kept.count,
            cell = kept.first + (i - a->cell[row]) % kept.count;
    bool after_e = cell >= kept.skipped;
    cell += after_e;
    int64_t above = band * KEEL__MAX_HEIGHT, width = s->strip[cell + 1] - s->strip[cell],
            offset = s->strip[cell] - s->strip[kept.first] - after_e * kept.skipped_width;
    band_cell c = {cell,
                   keel__min(KEEL__MAX_HEIGHT, s->rows[row].size - above),
                   width,
                   kept.width,
                   a->strip[row] + band * kept.width + offset,
                   a->value[row] + above * kept.width + offset,
                   s->position[cell] + above * (s->by_rows ? kept.width : width)};
    return c;
}

KEEL_INLINE void bands_survey(const keel__band_plan_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    band_cell c = band_cell_at(a, i, part);
    if (c.width == 0) return;
    keel__atomic_or(&a->bands.cell_starts[c.strip >> 5], 1u << (c.strip & 31));
    if (a->users && keel__cell_in_e(&a->s, c.cell))
        keel__atomic_or(&a->users[a->s.block[c.cell]], 2);

    keel__band_survey *survey = a->survey;
    int64_t pitch = a->s.by_rows ? c.band_width : c.width;
    uint64_t shift = (uint64_t)(c.source - c.value + ((int64_t)1 << 62));
    keel__atomic_max(&survey->width, (uint64_t)c.width);
    keel__atomic_max(&survey->least_shift, ~shift);
    keel__atomic_max(&survey->most_shift, shift);
    keel__atomic_max(&survey->interleaved, c.height > 1 && pitch != c.band_width);
    /* Rounded outwards, so that rising sources do not all raise them. */
    keel__atomic_max(&survey->least_source, ~(uint64_t)c.source | 0xffff);
    keel__atomic_max(&survey->source_end,
                     (uint64_t)(c.source + (c.height - 1) * pitch + c.width) | 0xffff);
}
KEEL__KERNEL(bands_survey, KEEL__MEDIUM)

KEEL_INLINE void bands_count_cells(const keel__band_plan_args *a, const keel__shape *shape,
                                   int64_t word, keel__part *part)
{
    a->bands.cells_before[word] = keel__count_bits(a->bands.cell_starts[word]);
}
KEEL__KERNEL(bands_count_cells, KEEL__LIGHT)

KEEL_INLINE void bands_place_cells(const keel__band_plan_args *a, const keel__shape *shape,
                                   int64_t i, keel__part *part)
{
    band_cell c = band_cell_at(a, i, part);
    if (c.width == 0) return;
    int64_t column = keel__block_of_cell(&a->s, c.cell).start,
            at =
                keel__cell_in_words(a->bands.cell_starts + (c.strip >> 5),
                                    a->bands.cells_before + (c.strip >> 5), (uint32_t)c.strip & 31);
    if (!a->left_out && !keel__cell_in_e(&a->s, c.cell)) column += a->s.side[KEEL__E].columns;
    a->bands.column[at] = (uint32_t)(a->scalar ? column : column - c.strip);
    if (a->bands.source.at) keel__set_offset(a->bands.source, at, c.source);
}
KEEL__KERNEL(bands_place_cells, KEEL__MEDIUM)

KEEL_INLINE void bands_place(const keel__band_plan_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    const keel__bands *bands = &a->bands;
    if (i == bands->count) {
        keel__set_offset(bands->strip, i, bands->strips);
        return;
    }
    int64_t row = keel__next_range_of(wide(a->band), a->s.row_blocks, i, part);
    int64_t width = kept_of(a, row).width, above = (i - a->band[row]) * KEEL__MAX_HEIGHT;
    keel__set_offset(bands->strip, i, a->strip[row] + (i - a->band[row]) * width);
    if (a->scalar) return;
    keel__set_offset(bands->value, i, a->value[row] + above * width);
    bands->row[i] = (int32_t)(a->s.rows[row].position + above);
    bands->height[i] = (unsigned char)keel__min(KEEL__MAX_HEIGHT, a->s.rows[row].size - above);
}
KEEL__KERNEL(bands_place, KEEL__MEDIUM)

KEEL_INLINE int64_t width_of(const keel__bands *bands, int64_t i)
{
    return keel__offset(bands->strip, i + 1) - keel__offset(bands->strip, i);
}

KEEL_INLINE void pieces_count(const keel__pieces_args *a, const keel__shape *shape, int64_t i,
                              keel__part *part)
{
    int64_t width = width_of(&a->bands, i);
    a->first_piece[i] = width > a->bands.longest ? keel__divide_up(width, KEEL__PIECE_STRIPS) : 0;
}
KEEL__KERNEL(pieces_count, KEEL__LIGHT)

KEEL_INLINE void pieces_list(const keel__pieces_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    int64_t band = keel__next_range_of(wide(a->first_piece), a->bands.count, i, part);
    keel__piece piece = {(int32_t)band, (int32_t)(i - a->first_piece[band])};
    a->bands.pieces[i] = piece;
}
KEEL__KERNEL(pieces_list, KEEL__MEDIUM)

KEEL_INLINE void row_offsets(const keel__row_offsets_args *a, const keel__shape *shape, int64_t i,
                             keel__part *part)
{
    const keel__bands *bands = &a->bands;
    bool scalar = !bands->row;
    int64_t row = scalar ? i : bands->row[i], width = width_of(bands, i),
            first = keel__offset(scalar ? bands->strip : bands->value, i);
    for (int r = 1; r <= (scalar ? 1 : bands->height[i]); r++)
        keel__set_offset(a->offsets, row + r, first + r * width);
}
KEEL__KERNEL(row_offsets, KEEL__LIGHT)
