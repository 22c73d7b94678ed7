/* Plans a matrix from any structure: row blocks of a few common shapes go in tiles, whose kernels
 * are compiled for them, and all the others in bands. */
#include "sparse/matrix.h"

enum {
    SAMPLES = 1024,
    FEWEST_MEMBERS = 256,   /* of a group, to repay compiling for it */
    MOST_SLOT_VALUES = 100, /* that a GPU thread can hold */
};

/* False if the row block suits no tile. */
static bool shape_of(const keel_structure *given, int64_t i, keel__shape *shape)
{
    int32_t first = given->first_cell[i];
    *shape = (keel__shape){given->rows[i].size, given->first_cell[i + 1] - first, .e_cell = -1};
    if (shape->height < 1 || shape->height > KEEL__MAX_HEIGHT || shape->cells < 1 ||
        shape->cells > KEEL__MAX_CELLS)
        return false;
    for (int k = 0; k < shape->cells; k++) {
        shape->width[k] = given->cols[given->cell_block[first + k]].size;
        if (shape->width[k] < 1 || shape->width[k] > KEEL__MAX_WIDTH) return false;
        if (given->cell_block[first + k] < given->e_blocks) shape->e_cell = k;
    }
    return keel__slot_values(shape) <= MOST_SLOT_VALUES;
}

static int by_bytes(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(keel__shape));
}

/* The shapes that over an eighth of a sample of the row blocks have. Steps of the golden ratio
 * spread the sample evenly, and resonate with no period. */
static keel_status find_common_shapes(const keel_structure *given, keel__classify_args *common)
{
    keel__shape *sample = NULL;
    int count = 0;
    if (given->row_blocks < FEWEST_MEMBERS) return KEEL_OK;
    KEEL_PASS(KEEL__HOST_NEW(sample, SAMPLES));
    for (uint64_t k = 0; k < SAMPLES; k++)
        count += shape_of(
            given, (int64_t)((uint32_t)(k * 0x9e3779b9u) * (uint64_t)given->row_blocks >> 32),
            &sample[count]);
    qsort(sample, (size_t)count, sizeof *sample, by_bytes);
    for (int first = 0, end = 0; first < count && common->shape_count < KEEL__MAX_GROUPS;
         first = end) {
        while (end < count && by_bytes(&sample[first], &sample[end]) == 0) end++;
        if (end - first > SAMPLES / 8 &&
            (end - first) * given->row_blocks / SAMPLES >= FEWEST_MEMBERS)
            common->shapes[common->shape_count++] = sample[first];
    }
    free(sample);
    return KEEL_OK;
}

static keel_status gather_group(keel__arrays *temporary, const keel__classify_args *classes, int g,
                                keel__members *m)
{
    keel__list list;
    KEEL_PASS(keel__select(temporary, classes->s.row_blocks, classes->group, g, true, &list));
    *m = (keel__members){list.count, classes->shapes[g], .row_block = list.at};
    for (int k = 0; k < m->shape.cells; k++) KEEL_PASS(KEEL__NEW(temporary, m->block[k], m->count));
    return KEEL__RUN(&(keel__job){temporary->stream}, gather_members, &keel__no_shape, m->count,
                     &(keel__members_args){*m, classes->s});
}

static keel_status plan(keel_sparse *a, keel__arrays *temporary, const keel_structure *given,
                        bool by_rows)
{
    keel__storage *stored = &a->stored;
    keel__classify_args classes = {.s.by_rows = by_rows};
    const keel__structure *s = &classes.s;
    keel_structure_info info;
    KEEL_PASS(keel__structure_take(&stored->index, temporary, given, &classes.s, &info));
    a->info = (keel_sparse_info){info.rows,      info.cols,         info.entries,
                                 s->row_blocks,  .cells = s->cells, .value_count = info.value_count,
                                 a->info.storage};
    memcpy(stored->side, s->side, sizeof stored->side);
    stored->by_rows = by_rows;

    bool scalar = info.entries == s->cells && given->e_blocks == 0;
    if (!scalar) KEEL_PASS(find_common_shapes(given, &classes));
    KEEL_PASS(KEEL__HOST_NEW(stored->groups, classes.shape_count));
    stored->group_count = classes.shape_count;
    if (stored->group_count > 0) {
        KEEL_PASS(KEEL__NEW(temporary, classes.group, s->row_blocks));
        KEEL_PASS(KEEL__RUN(&(keel__job){temporary->stream}, classify_rows, &keel__no_shape,
                            s->row_blocks, &classes));
    }
    keel__members members[KEEL__MAX_GROUPS];
    int64_t in_tiles = 0;
    for (int g = 0; g < stored->group_count; in_tiles += members[g++].count) {
        KEEL_PASS(gather_group(temporary, &classes, g, &members[g]));
        stored->groups[g].shape = members[g].shape;
        stored->groups[g].shape.f32 = stored->f32;
    }

    uint32_t *users;
    KEEL_PASS(KEEL__NEW_FILLED(temporary, users, given->e_blocks, 0));
    if (in_tiles < s->row_blocks)
        KEEL_PASS(keel__bands_plan(stored, s, 0, classes.group, users, INT64_MAX));
    KEEL_PASS(keel__tiles_plan(stored, members, s, users));
    if (stored->group_count > 0) {
        stored->first_value = 0;
        stored->end_value = s->value_count;
    }
    return keel__tiles_clear(stored);
}

keel_status keel__sparse_plan(keel_sparse *a, const keel_structure *given, bool by_rows)
{
    keel__arrays temporary = {a->arrays.stream};
    keel_status status = plan(a, &temporary, given, by_rows);
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_sparse_from_structure(keel_stream *stream, const keel_structure *structure,
                                       const keel_sparse_options *options, keel_sparse **out)
{
    KEEL__CLEAR_OUT(out);
    keel_sparse *a;
    KEEL_PASS(keel__sparse_create(stream, options, &a));
    return keel__sparse_conclude(keel__sparse_plan(a, structure, false), a, out);
}
