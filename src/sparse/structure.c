/* Checks a keel_structure. Kernels find the first fault, and the host puts it into words. */
#include "sparse/structure.h"

static_assert(sizeof(keel_block) == sizeof(keel__row_block), "row blocks are uploaded as they are");

static constexpr int64_t MOST_VALUES = INT64_C(1) << 59;

keel_status keel__count_check(int64_t count, const char *what)
{
    KEEL__REQUIRE(count >= 0 && count <= INT32_MAX, "there are %" PRId64 " %s, not 0 to 2^31 - 1",
                  count, what);
    return KEEL_OK;
}

static keel_status check_block(const keel_block *blocks, int64_t i, const char *axis)
{
    int64_t expected = i > 0 ? (int64_t)blocks[i - 1].position + blocks[i - 1].size : 0;
    KEEL__REQUIRE(blocks[i].size >= 0, "%s block %" PRId64 " has size %d", axis, i, blocks[i].size);
    KEEL__REQUIRE(blocks[i].position == expected,
                  "%s block %" PRId64 " is at %d, but those before it end at %" PRId64, axis, i,
                  blocks[i].position, expected);
    KEEL__REQUIRE(expected + blocks[i].size <= INT32_MAX, "%s block %" PRId64 " ends past 2^31 - 1",
                  axis, i);
    return KEEL_OK;
}

/* Goes by runs of one width, of which only the ends need the whole check. */
static keel_status measure_side(const keel_block *cols, int64_t first, int64_t end,
                                keel__side *side)
{
    for (int64_t b = first; b < end; first = b) {
        KEEL_PASS(check_block(cols, first, "column"));
        int64_t width = cols[b].size, next = cols[b].position;
        for (; b < end && cols[b].size == width && cols[b].position == next; b++) next += width;
        KEEL_PASS(check_block(cols, b - 1, "column"));
        keel__side_add(side, b - first, (int)width);
    }
    return KEEL_OK;
}

static keel_status check_outline(const keel_structure *given)
{
    KEEL_PASS(keel__count_check(given->row_blocks, "row blocks"));
    KEEL_PASS(keel__count_check(given->col_blocks, "column blocks"));
    KEEL_PASS(keel__count_check(given->cells, "cells"));
    KEEL__REQUIRE(((given->rows && given->first_cell) || given->row_blocks == 0) &&
                      (given->cols || given->col_blocks == 0) &&
                      (given->cell_block || given->cells == 0),
                  "an array of the structure is NULL");
    KEEL__REQUIRE(given->e_blocks >= 0 && given->e_blocks <= given->col_blocks,
                  "e_blocks is %" PRId64 ", but there are %" PRId64 " column blocks",
                  given->e_blocks, given->col_blocks);
    KEEL__REQUIRE(given->value_count >= 0 && given->value_count <= MOST_VALUES,
                  "value_count is %" PRId64 ", not 0 to 2^59", given->value_count);
    int32_t first = given->row_blocks ? given->first_cell[0] : 0,
            end = given->row_blocks ? given->first_cell[given->row_blocks] : 0;
    KEEL__REQUIRE(first == 0 && end == given->cells,
                  "first_cell runs from %d to %d, not from 0 to the %" PRId64 " cells", first, end,
                  given->cells);
    return KEEL_OK;
}

typedef struct checker {
    keel__job job;
    keel__arrays *arrays;
    const keel_structure *given;
    keel__structure_args args;
    keel__structure_findings found;
} checker;

/* Refuses the cell, if there is one, with `fault` as the end of the sentence. */
static keel_status refuse_cell(const checker *c, uint32_t cell, const char *fault)
{
    if (cell == KEEL__NONE) return KEEL_OK;
    const keel_structure *given = c->given;
    int64_t row = keel__range_of(keel__narrow(given->first_cell), given->row_blocks, cell);
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "cell %" PRId64 " of row block %" PRId64 ", in column block %d, %s",
                     (int64_t)cell - given->first_cell[row], row, given->cell_block[cell], fault);
}

/* Runs a check, and refuses the structure for any fault found so far. */
static keel_status check(checker *c, const keel__kernel *kernel, int64_t count)
{
    KEEL_PASS(keel__run(
        &c->job, (keel__launch){kernel, &keel__no_shape, .range.count = count, .args = &c->args}));
    KEEL_PASS(KEEL__FETCH(c->job.stream, c->found, c->args.found));
    uint32_t row = c->found.bad_row;
    if (row != KEEL__NONE) {
        KEEL_PASS(check_block(c->given->rows, row, "row"));
        return KEEL_FAIL(KEEL_ERR_ARG, "row block %u has the cells from %d up to %d", row,
                         c->given->first_cell[row], c->given->first_cell[row + 1]);
    }
    KEEL_PASS(refuse_cell(c, c->found.bad_block, "lies outside the column blocks"));
    KEEL_PASS(refuse_cell(c, c->found.bad_position, "has values below 0 or past value_count"));
    KEEL_PASS(refuse_cell(c, c->found.repeated_block, "repeats the block of another cell there"));
    KEEL_PASS(refuse_cell(c, c->found.second_in_e, "is its second in E; only one may be"));
    return refuse_cell(c, c->found.overlapping, "has values that overlap another cell's");
}

static keel_status upload(checker *c)
{
    const keel_structure *given = c->given;
    keel__structure *s = &c->args.s;
    KEEL_PASS(KEEL__NEW_FILLED(c->arrays, c->args.found, 1, 0xff));
    KEEL_PASS(KEEL__NEW_FROM(c->arrays, s->rows, s->row_blocks, given->rows));
    KEEL_PASS(KEEL__NEW_FROM(c->arrays, s->first_cell, s->row_blocks + 1,
                             s->row_blocks ? given->first_cell : &(int32_t){}));
    KEEL_PASS(KEEL__NEW_FROM(c->arrays, s->block, s->cells, given->cell_block));
    KEEL_PASS(KEEL__NEW_FROM(c->arrays, s->position, s->cells, given->cell_position));
    KEEL_PASS(KEEL__NEW(c->arrays, s->row_of, s->cells));
    KEEL_PASS(KEEL__NEW(c->arrays, s->e_cell, s->row_blocks));
    KEEL_PASS(KEEL__NEW_FILLED(c->arrays, s->strip, s->cells + 1, 0));
    return KEEL__NEW(c->arrays, s->entry, s->row_blocks + 1);
}

/* What neighbouring cells cannot show. */
static keel_status check_by_sorting(checker *c)
{
    const keel__structure *s = &c->args.s;
    bool may_repeat = c->found.long_and_unsorted != KEEL__NONE,
         may_overlap = c->found.not_rising != KEEL__NONE && c->found.not_sequential != KEEL__NONE &&
                       !s->by_rows;
    if (!may_repeat && !may_overlap) return KEEL_OK;
    int32_t *order;
    KEEL_PASS(KEEL__NEW(c->arrays, order, s->cells));
    c->args.order = order;
    if (may_repeat) {
        KEEL_PASS(keel__sort(&c->job, s->cells, s->block, c->given->col_blocks, NULL, order));
        KEEL_PASS(check(c, &keel__check_sorted_blocks, s->cells));
    }
    if (!may_overlap) return KEEL_OK;
    int64_t high = s->value_count >> KEEL__LOW_KEY_BITS;
    KEEL_PASS(KEEL__NEW(c->arrays, c->args.low, s->cells));
    KEEL_PASS(KEEL__NEW(c->arrays, c->args.high, s->cells));
    KEEL_PASS(KEEL__RUN(&c->job, position_keys, &keel__no_shape, s->cells, &c->args));
    KEEL_PASS(keel__sort(&c->job, s->cells, c->args.low,
                         high ? 1 << KEEL__LOW_KEY_BITS : s->value_count + 1, NULL, order));
    if (high) KEEL_PASS(keel__sort(&c->job, s->cells, c->args.high, high + 1, order, order));
    return check(c, &keel__check_sorted_positions, s->cells);
}

static keel_status examine(keel__arrays *kept, keel__arrays *temporary, const keel_structure *given,
                           keel__structure *out, keel_structure_info *info)
{
    KEEL__REQUIRE(given, "the structure is NULL");
    KEEL_PASS(check_outline(given));
    checker c = {{kept->stream},
                 temporary,
                 given,
                 {{given->row_blocks, given->cells, given->value_count, .by_rows = out->by_rows},
                  .positions_given = given->cell_position != NULL}};
    keel__structure *s = &c.args.s;
    KEEL_PASS(measure_side(given->cols, 0, given->e_blocks, &s->side[KEEL__E]));
    KEEL_PASS(measure_side(given->cols, given->e_blocks, given->col_blocks, &s->side[KEEL__F]));
    if (given->col_blocks > 0) {
        KEEL_PASS(keel__side_index(kept, &s->side[KEEL__E], given->cols));
        KEEL_PASS(keel__side_index(kept, &s->side[KEEL__F], given->cols + given->e_blocks));
    }

    int64_t entries;
    KEEL_PASS(upload(&c));
    KEEL_PASS(check(&c, &keel__check_rows, s->row_blocks));
    KEEL_PASS(check(&c, &keel__check_cells, s->cells));
    KEEL_PASS(keel__scan(&c.job, s->cells + 1, (keel__offsets){s->strip, true}));
    KEEL_PASS(KEEL__RUN(&c.job, count_entries, &keel__no_shape, s->row_blocks, &c.args));
    KEEL_PASS(keel__scan_total(&c.job, s->row_blocks, (keel__offsets){s->entry, true}, &entries));
    KEEL_PASS(check(&c, &keel__check_neighbours, s->cells));
    KEEL_PASS(check_by_sorting(&c));
    KEEL__REQUIRE(entries <= MOST_VALUES, "there are %" PRId64 " entries, over the limit of 2^59",
                  entries);
    if (!given->cell_position) s->value_count = entries;

    const keel_block *last = s->row_blocks ? &given->rows[s->row_blocks - 1] : &(keel_block){};
    bool sequential = c.found.not_sequential == KEEL__NONE;
    *info = (keel_structure_info){last->position + last->size,
                                  s->side[KEEL__E].columns + s->side[KEEL__F].columns,
                                  entries,
                                  s->value_count,
                                  sequential,
                                  sequential && c.found.not_crs == KEEL__NONE};
    *out = *s;
    return KEEL_OK;
}

keel_status keel__structure_take(keel__arrays *kept, keel__arrays *temporary,
                                 const keel_structure *given, keel__structure *s,
                                 keel_structure_info *info)
{
    KEEL_PASS(examine(kept, temporary, given, s, info));
    KEEL_PASS(keel__side_index_columns(kept, &s->side[KEEL__E]));
    return keel__side_index_columns(kept, &s->side[KEEL__F]);
}

keel_status keel_structure_inspect(keel_stream *stream, const keel_structure *structure,
                                   keel_structure_info *out)
{
    KEEL__NOT_NULL(stream);
    keel__arrays arrays = {stream};
    keel_status status = examine(&arrays, &arrays, structure, &(keel__structure){},
                                 out ? out : &(keel_structure_info){});
    keel__arrays_release(&arrays);
    return status;
}
