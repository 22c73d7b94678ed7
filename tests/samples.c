#include "samples.h"

enum { MAX_SETS = 4, MAX_GROUPS = 9, MAX_BLOCKS = 6000, MAX_CELLS = 30000 };

typedef struct builder {
    uint64_t *random;
    keel_structure s;
    keel_block *rows, *cols;
    int32_t *first_cell, *cell_block;
} builder;

static int between(builder *b, int64_t low, int64_t high)
{
    return (int)(low + random_below(b->random, high - low + 1));
}

/* Low numbers come far more often. */
static int32_t skewed(builder *b, int64_t limit)
{
    return (int32_t)(pow(random_between(b->random, 0, 0.999), 4) * (double)limit);
}

static void add_block(keel_block *blocks, int64_t *count, int size)
{
    CHECK(*count < MAX_BLOCKS);
    blocks[*count] =
        (keel_block){size, *count ? blocks[*count - 1].position + blocks[*count - 1].size : 0};
    ++*count;
}

static void add_columns(builder *b, int count, int narrowest, int widest)
{
    for (int i = 0; i < count; i++)
        add_block(b->cols, &b->s.col_blocks, between(b, narrowest, widest));
}

static void add_row(builder *b, int height)
{
    add_block(b->rows, &b->s.row_blocks, height);
    b->first_cell[b->s.row_blocks] = (int32_t)b->s.cells;
}

/* To the last row block, unless it may not have that cell. */
static bool add_cell(builder *b, int64_t block)
{
    for (int64_t k = b->first_cell[b->s.row_blocks - 1]; k < b->s.cells; k++)
        if (b->cell_block[k] == block ||
            (b->cell_block[k] < b->s.e_blocks && block < b->s.e_blocks))
            return false;
    CHECK(b->s.cells < MAX_CELLS);
    b->cell_block[b->s.cells++] = (int32_t)block;
    b->first_cell[b->s.row_blocks]++;
    return true;
}

static void add_ragged_rows(builder *b, int count, int lowest, int tallest, int most_cells)
{
    for (int i = 0; i < count; i++) {
        add_row(b, i == 0 ? tallest : between(b, lowest, tallest));
        for (int k = between(b, 0, most_cells); k > 0 && b->s.col_blocks > 0; k--)
            add_cell(b, random_below(b->random, b->s.col_blocks));
    }
}

/* Points of width 3, and cameras of widths 6 and 4 in turn. */
static void add_common_shapes(builder *b)
{
    int points = between(b, 100, 200);
    add_columns(b, points, 3, 3);
    b->s.e_blocks = points;
    for (int i = 0; i < 20; i++) add_columns(b, 1, i % 2 ? 4 : 6, i % 2 ? 4 : 6);
    for (int i = 0; i < 900; i++) {
        if (i % 100 == 99) add_ragged_rows(b, 1, 1, 3, 6);
        add_row(b, 2);
        int32_t point = skewed(b, points / 2) * 2 + i % 2;
        add_cell(b, point - (i % 2 && point % 10 == 1));
        add_cell(b, points + 2 * between(b, 0, 9) + i % 2);
    }
}

static void add_scalars(builder *b)
{
    add_columns(b, between(b, 1100, 1500), 1, 1);
    for (int i = 0; i < 1100; i++) {
        add_ragged_rows(b, 1, 1, 1, 6);
        add_cell(b, 5);
    }
    add_row(b, 1);
    for (int64_t j = 0; j < b->s.col_blocks; j++) add_cell(b, j);
}

static void draw_structure(builder *b, sample_kind kind)
{
    if (kind == COMMON_SHAPES) add_common_shapes(b);
    if (kind == SCALAR) add_scalars(b);
    if (kind == RAGGED) {
        add_columns(b, between(b, 1, 80), 0, 7);
        int64_t choices[] = {0, b->s.col_blocks, b->s.col_blocks / 3, b->s.col_blocks / 2};
        b->s.e_blocks = choices[between(b, 0, 3)];
        add_ragged_rows(b, between(b, 1, 200), 0, 5, 12);
    }
    if (kind == LARGE_CELLS) {
        add_columns(b, 3, 17, 60);
        b->s.e_blocks = between(b, 0, 3);
        add_columns(b, 4, 1, 700);
        add_columns(b, 1, 1030, 1100);
        add_ragged_rows(b, 8, 1, 27, 9);
    }
    if (kind == DEGENERATE) {
        add_columns(b, between(b, 0, 2), 0, 1);
        b->s.e_blocks = between(b, 0, b->s.col_blocks);
        add_ragged_rows(b, between(b, 0, 2), 0, 1, 1);
    }
}

typedef struct uniform {
    int set_count, group_count;
    keel_column_set sets[MAX_SETS];
    keel_row_group groups[MAX_GROUPS];
} uniform;

/* Each new shape costs a GPU a compilation, so these few stand for the kinds there are. */
static const uniform shapes[] = {
    [GROUPS_BUNDLE] = {2, 1, {{0, 3, true}, {0, 9}}, {{0, 2, 2, {1, 0}}}},
    [GROUPS_SHARED_E] = {3,
                         2,
                         {{0, 3, true}, {0, 6}, {0, 4}},
                         {{0, 2, 3, {0, 1, 2}}, {0, 1, 1, {0}}}},
    [GROUPS_GRAPH] = {1, 1, {{0, 3}}, {{0, 3, 2, {0, 0}}}},
    [GROUPS_ONLY_E] = {1, 1, {{0, 3, true}}, {{0, 1, 1, {0}}}},
    [GROUPS_TWO_E_SETS] = {3,
                           2,
                           {{0, 1, true}, {0, 3, true}, {0, 16}},
                           {{0, 1, 2, {2, 0}}, {0, 1, 1, {1}}}},
};

static uniform random_shapes(builder *b, int group_count)
{
    uniform u = {MAX_SETS, group_count};
    for (int s = 0; s < MAX_SETS; s++)
        u.sets[s] = (keel_column_set){0, between(b, 1, KEEL_MAX_WIDTH), s < 2};
    for (int i = 0; i < group_count; i++) {
        keel_row_group *g = &u.groups[i];
        g->height = i == 0 ? KEEL_MAX_HEIGHT : between(b, 1, KEEL_MAX_HEIGHT);
        g->cells = between(b, 1, KEEL_MAX_CELLS);
        int e_cell = between(b, 0, g->cells);
        for (int k = 0; k < g->cells; k++) g->set[k] = between(b, 0, 1) + 2 * (k != e_cell);
    }
    return u;
}

static void draw_groups(builder *b, uniform *u, bool many_in_e)
{
    int64_t first_block[MAX_SETS];
    for (int s = 0; s < u->set_count; s++) {
        keel_column_set *set = &u->sets[s];
        first_block[s] = b->s.col_blocks;
        set->blocks =
            KEEL_MAX_CELLS + between(b, 0, (set->eliminate && many_in_e ? 600 : 120) / set->width);
        add_columns(b, (int)set->blocks, set->width, set->width);
        if (set->eliminate) b->s.e_blocks = b->s.col_blocks;
    }
    for (keel_row_group *g = u->groups; g < u->groups + u->group_count; g++) {
        g->blocks = between(b, 0, between(b, 0, 9) ? 2000 / g->height / u->group_count : 1);
        bool sorted = between(b, 0, 1);
        int32_t *block[KEEL_MAX_CELLS];
        for (int k = 0; k < KEEL_MAX_CELLS; k++)
            g->block[k] = block[k] = zeroed(g->blocks, sizeof(int32_t));
        for (int64_t i = 0; i < g->blocks; i++) {
            add_row(b, g->height);
            for (int k = 0; k < g->cells; k++) {
                const keel_column_set *set = &u->sets[g->set[k]];
                do
                    block[k][i] =
                        sorted && set->eliminate
                            ? (int32_t)(pow((double)i / (double)g->blocks, 4) * (double)set->blocks)
                            : skewed(b, set->blocks);
                while (!add_cell(b, first_block[g->set[k]] + block[k][i]));
            }
        }
    }
}

typedef enum layout { IMPLIED, SEQUENTIAL, PARTITIONED, SHUFFLED } layout;

static void lay_out(builder *b, layout way)
{
    keel_structure *s = &b->s;
    int64_t *position = zeroed(s->cells, sizeof *position), *size = zeroed(s->cells, sizeof *size),
            *order = zeroed(s->cells, sizeof *order);
    for (int64_t i = 0; i < s->row_blocks; i++)
        for (int64_t k = s->first_cell[i]; k < s->first_cell[i + 1]; k++)
            size[k] = (int64_t)s->rows[i].size * s->cols[s->cell_block[k]].size;
    for (int64_t k = 0; k < s->cells; k++) {
        int64_t other = way == SHUFFLED ? random_below(b->random, k + 1) : k;
        order[k] = order[other];
        order[other] = k;
    }
    for (int in_f = 0; in_f < 2; in_f++)
        for (const int64_t *k = order; k < order + s->cells; k++) {
            if ((way == PARTITIONED && s->cell_block[*k] >= s->e_blocks) != in_f) continue;
            position[*k] = s->value_count + (way == SHUFFLED ? between(b, 0, 2) : 0);
            s->value_count = position[*k] + size[*k];
        }
    s->cell_position = position;
}

static int64_t extent(const keel_block *blocks, int64_t count)
{
    return count ? blocks[count - 1].position + blocks[count - 1].size : 0;
}

dense dense_of(const keel_structure *s, const double *values)
{
    dense a = dense_zeros(extent(s->rows, s->row_blocks), extent(s->cols, s->col_blocks));
    for (int64_t i = 0; i < s->row_blocks; i++)
        for (int64_t k = s->first_cell[i]; k < s->first_cell[i + 1]; k++) {
            keel_block row = s->rows[i], col = s->cols[s->cell_block[k]];
            for (int64_t j = 0; j < (int64_t)row.size * col.size; j++)
                a.at[(row.position + j / col.size) * a.cols + col.position + j % col.size] =
                    values[s->cell_position[k] + j];
        }
    return a;
}

static double *draw_values(const keel_structure *s, uint64_t *random)
{
    double *values = repeated(NAN, s->value_count);
    for (int64_t i = 0; i < s->row_blocks; i++)
        for (int64_t k = s->first_cell[i]; k < s->first_cell[i + 1]; k++)
            for (int64_t j = 0; j < (int64_t)s->rows[i].size * s->cols[s->cell_block[k]].size; j++)
                values[s->cell_position[k] + j] = (float)random_between(random, -1, 1);
    return values;
}

sample *draw_sample(keel_stream *stream, sample_kind kind, const keel_sparse_options *options,
                    uint64_t *random)
{
    builder b = {random,
                 {},
                 zeroed(MAX_BLOCKS, sizeof *b.rows),
                 zeroed(MAX_BLOCKS, sizeof *b.cols),
                 zeroed(MAX_BLOCKS + 1, sizeof *b.first_cell),
                 zeroed(MAX_CELLS, sizeof *b.cell_block)};
    b.s = (keel_structure){.rows = b.rows, b.cols, b.first_cell, b.cell_block};
    bool in_groups = kind <= GROUPS_MANY || kind == GROUPS_ANY_SHAPE;
    uniform u;
    if (in_groups) {
        u = kind < GROUPS_MANY ? shapes[kind]
                               : random_shapes(&b, kind == GROUPS_MANY ? MAX_GROUPS : 3);
        draw_groups(&b, &u, kind < GROUPS_MANY);
    }
    draw_structure(&b, kind);
    layout way = in_groups ? IMPLIED : (layout)between(&b, IMPLIED, SHUFFLED);
    lay_out(&b, way);

    sample *m = zeroed(1, sizeof *m);
    *m = (sample){b.s, draw_values(&b.s, random), .e_cols = extent(b.cols, b.s.e_blocks)};
    m->reference = dense_of(&b.s, m->values);
    if (!stream) return m;
    if (way == IMPLIED) b.s.cell_position = NULL;
    OK(in_groups ? keel_sparse_from_blocks(
                       stream, &(keel_blocks){u.set_count, u.group_count, u.sets, u.groups},
                       options, &m->a)
                 : keel_sparse_from_structure(stream, &b.s, options, &m->a));
    defer(release_sparse, m->a);
    CHECK(keel_sparse_get_info(m->a).value_count == b.s.value_count);
    OK(keel_sparse_set_values(m->a, KEEL_F64, m->values));
    return m;
}

dense part_of(const sample *m, keel_part part)
{
    int64_t first = part == KEEL_PART_F ? m->e_cols : 0;
    return dense_columns(m->reference, first,
                         part == KEEL_PART_E ? m->e_cols : m->reference.cols - first);
}

void check_products(keel_stream *stream, keel_sparse *a, keel_part part, dense reference,
                    keel_precision precision, uint64_t *random)
{
    double tolerance = precision == KEEL_F32 ? 2e-7 : 1e-13;
    for (keel_transpose op = KEEL_PLAIN; op <= KEEL_TRANSPOSED; op++) {
        dense d = op == KEEL_PLAIN ? reference : dense_transpose(reference);
        double *x = random_floats(random, d.cols + 1), *expected = dense_multiply(d, x + 1);
        /* x starts at the second number of its buffer. */
        char *buffer = keel_vector_data(vector_in(stream, precision, d.cols + 1, x));
        keel_vector *x_vector = vector_at(stream, precision, d.cols,
                                          buffer + (precision == KEEL_F32 ? 4 : 8)),
                    *y = vector_in(stream, precision, d.rows, repeated(NAN, d.rows));
        OK(keel_sparse_multiply_part(a, part, op, 1, x_vector, 0, y));
        CLOSE(values_of(y), expected, d.rows, tolerance);

        OK(keel_sparse_multiply_part(a, part, op, -3, x_vector, 0.5, y));
        for (int64_t i = 0; i < d.rows; i++) expected[i] *= -2.5;
        CLOSE(values_of(y), expected, d.rows, tolerance);
    }
}

static void release_schur(void *s)
{
    keel_schur_destroy(s);
}

keel_schur *schur_of(keel_sparse *a)
{
    keel_schur *s;
    OK(keel_schur_create(a, &s));
    defer(release_schur, s);
    return s;
}
