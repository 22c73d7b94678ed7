#include "reference.h"

dense dense_zeros(int64_t rows, int64_t cols)
{
    return (dense){rows, cols, zeroed(rows * cols, sizeof(double))};
}

dense dense_transpose(dense a)
{
    dense t = dense_zeros(a.cols, a.rows);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.cols; j++) t.at[j * a.rows + i] = a.at[i * a.cols + j];
    return t;
}

dense dense_product(dense a, dense b)
{
    dense c = dense_zeros(a.rows, b.cols);
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t k = 0; k < a.cols; k++) {
            double factor = a.at[i * a.cols + k];
            for (int64_t j = 0; factor != 0 && j < b.cols; j++)
                c.at[i * c.cols + j] += factor * b.at[k * b.cols + j];
        }
    return c;
}

double *dense_multiply(dense a, const double *x)
{
    return dense_product(a, (dense){a.cols, 1, (double *)x}).at;
}

void dense_eliminate(dense a, int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = k + 1; i < a.rows; i++) {
            double factor = a.at[i * a.cols + k] / a.at[k * a.cols + k];
            for (int64_t j = k; factor != 0 && j < a.cols; j++)
                a.at[i * a.cols + j] -= factor * a.at[k * a.cols + j];
        }
}

double *dense_solve(dense a, const double *b)
{
    int64_t n = a.rows;
    dense both = dense_zeros(n, n + 1);
    for (int64_t i = 0; i < n; i++) {
        memcpy(both.at + i * (n + 1), a.at + i * n, (size_t)n * sizeof *a.at);
        both.at[i * (n + 1) + n] = b[i];
    }
    dense_eliminate(both, n);
    double *x = zeroed(n, sizeof *x);
    for (int64_t i = n - 1; i >= 0; i--) {
        const double *row = both.at + i * (n + 1);
        double rest = row[n];
        for (int64_t j = i + 1; j < n; j++) rest -= row[j] * x[j];
        x[i] = rest / row[i];
    }
    return x;
}

void release_sparse(void *a)
{
    keel_sparse_destroy(a);
}

keel_sparse *sparse_of(keel_stream *stream, dense a)
{
    int64_t size = a.rows * a.cols;
    keel_triplets t = {a.rows,
                       a.cols,
                       0,
                       zeroed(size, sizeof *t.row),
                       zeroed(size, sizeof *t.col),
                       zeroed(size, sizeof *t.value)};
    for (int64_t k = 0; k < size; k++) {
        if (a.at[k] == 0) continue;
        t.row[t.count] = (int32_t)(k / a.cols);
        t.col[t.count] = (int32_t)(k % a.cols);
        t.value[t.count++] = a.at[k];
    }
    keel_sparse *sparse;
    OK(keel_sparse_from_triplets(stream, &t, &sparse));
    defer(release_sparse, sparse);
    return sparse;
}

/* Each new shape costs a GPU a compilation, so these few stand for the kinds there are. */
static const block_matrix shapes[SHAPE_CASES] = {
    /* bundle adjustment, in both precisions */
    {{{0, 9}, {0, 3, true}}, {{0, 2, 2, {0, 1}}}, {2, 1}},
    {{{0, 9}, {0, 3, true}}, {{0, 2, 2, {0, 1}}}, {2, 1, .storage = KEEL_F32}},
    /* two F cells; E blocks that two groups use; rows without E */
    {{{0, 3, true}, {0, 6}, {0, 4}},
     {{0, 2, 3, {0, 1, 2}}, {0, 1, 1, {0}}, {0, 1, 1, {2}}},
     {3, 3}},
    /* a graph, with no E */
    {{{0, 3}}, {{0, 3, 2, {0, 0}}}, {1, 1}},
    /* no F */
    {{{0, 3, true}}, {{0, 1, 1, {0}}}, {1, 1}},
    /* two eliminated sets around a wide F */
    {{{0, 1, true}, {0, 16}, {0, 3, true}}, {{0, 1, 2, {1, 0}}, {0, 1, 1, {2}}}, {3, 2}},
};

static void random_shapes(block_matrix *m, uint64_t *random)
{
    m->blocks =
        (keel_blocks){MAX_SETS, MAX_GROUPS, .storage = (keel_precision)random_below(random, 2)};
    for (int s = 0; s < MAX_SETS; s++)
        m->sets[s] = (keel_column_set){0, 1 + (int)random_below(random, KEEL_MAX_WIDTH), s % 2};
    for (keel_row_group *g = m->groups; g < m->groups + MAX_GROUPS; g++) {
        g->height = 1 + (int)random_below(random, KEEL_MAX_HEIGHT);
        g->cells = 1 + (int)random_below(random, KEEL_MAX_CELLS);
        int64_t e_cell = random_below(random, g->cells + 1);
        for (int k = 0; k < g->cells; k++)
            g->set[k] = 2 * (int)random_below(random, 2) + (k == e_cell);
    }
}

static int rising(const void *a, const void *b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static void random_structure(const block_matrix *m, keel_row_group *g, uint64_t *random)
{
    g->blocks = random_below(random, 10) == 0 ? random_below(random, 2)
                                              : random_below(random, 1500 / g->height);
    for (int k = 0; k < g->cells; k++) {
        const keel_column_set *set = &m->sets[g->set[k]];
        int32_t *block = zeroed(g->blocks, sizeof *block);
        for (int64_t i = 0; i < g->blocks; i++) {
            block[i] = (int32_t)(pow(random_between(random, 0, 0.999), 4) * (double)set->blocks);
            for (int other = 0; other < k; other++) {
                if (g->set[other] != g->set[k] || g->block[other][i] != block[i]) continue;
                block[i] = (int32_t)random_below(random, set->blocks);
                other = -1;
            }
        }
        if (set->eliminate && random_below(random, 2))
            qsort(block, (size_t)g->blocks, sizeof *block, rising);
        g->block[k] = block;
    }
}

static void set_values(block_matrix *m, int group, int64_t row, const int64_t *column,
                       uint64_t *random)
{
    const keel_row_group *g = &m->groups[group];
    double *values = random_values(random, g->blocks * g->height * g->cells * KEEL_MAX_WIDTH);
    const double *next = values;
    for (int64_t i = 0; i < g->blocks; i++, row += g->height)
        for (int k = 0; k < g->cells; k++) {
            int64_t width = m->sets[g->set[k]].width,
                    first = column[g->set[k]] + g->block[k][i] * width;
            for (int64_t j = 0; j < g->height * width; j++, next++)
                m->reference.at[(row + j / width) * m->reference.cols + first + j % width] =
                    m->blocks.storage == KEEL_F32 ? (float)*next : *next;
        }
    OK(keel_sparse_set_group(m->a, group, values));
}

block_matrix *random_block_matrix(keel_stream *stream, int shape_case, uint64_t *random)
{
    block_matrix *m = zeroed(1, sizeof *m);
    if (shape_case < SHAPE_CASES)
        *m = shapes[shape_case];
    else
        random_shapes(m, random);
    m->blocks.sets = m->sets;
    m->blocks.groups = m->groups;

    int64_t column[MAX_SETS + 1] = {0}, row[MAX_GROUPS + 1] = {0};
    for (int s = 0; s < m->blocks.set_count; s++) {
        int64_t most_columns = m->sets[s].eliminate && shape_case < SHAPE_CASES ? 1200 : 120;
        m->sets[s].blocks = KEEL_MAX_CELLS + random_below(random, most_columns / m->sets[s].width);
        column[s + 1] = column[s] + m->sets[s].blocks * m->sets[s].width;
    }
    for (int g = 0; g < m->blocks.group_count; g++) {
        random_structure(m, &m->groups[g], random);
        row[g + 1] = row[g] + m->groups[g].blocks * m->groups[g].height;
    }
    m->reference = dense_zeros(row[m->blocks.group_count], column[m->blocks.set_count]);
    OK(keel_sparse_from_blocks(stream, &m->blocks, &m->a));
    defer(release_sparse, m->a);
    for (int g = 0; g < m->blocks.group_count; g++) set_values(m, g, row[g], column, random);
    return m;
}
