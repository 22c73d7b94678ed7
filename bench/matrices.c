#include "matrices.h"

#include "random.h"
#include "scene.h"

#include <stdlib.h>

double *random_array(int64_t count, double low, double high, uint64_t seed)
{
    double *values = host_array(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = (float)random_between(&seed, low, high);
    return values;
}

static int64_t times(int64_t count, double scale)
{
    return llround((double)count * scale);
}

static void reserve(block_matrix *m, int64_t row_blocks, int64_t col_blocks, int64_t cells)
{
    m->s.rows = host_array(row_blocks, sizeof *m->s.rows);
    m->s.cols = host_array(col_blocks, sizeof *m->s.cols);
    m->s.first_cell = host_array(row_blocks + 1, sizeof *m->s.first_cell);
    m->s.cell_block = host_array(cells, sizeof *m->s.cell_block);
}

static void add_columns(block_matrix *m, int64_t count, int width)
{
    for (int64_t i = 0; i < count; i++, m->cols += width)
        ((keel_block *)m->s.cols)[m->s.col_blocks++] = (keel_block){width, (int32_t)m->cols};
}

static void add_row(block_matrix *m, int height)
{
    ((keel_block *)m->s.rows)[m->s.row_blocks++] = (keel_block){height, (int32_t)m->rows};
    ((int32_t *)m->s.first_cell)[m->s.row_blocks] = (int32_t)m->s.cells;
    m->rows += height;
}

/* To the last row block, by rising block. */
static void add_cell(block_matrix *m, int64_t block)
{
    ((int32_t *)m->s.cell_block)[m->s.cells++] = (int32_t)block;
    ((int32_t *)m->s.first_cell)[m->s.row_blocks]++;
    m->entries += (int64_t)m->s.rows[m->s.row_blocks - 1].size * m->s.cols[block].size;
}

/* One from each of `count` stretches of the blocks from `first` on. */
static void add_random_cells(block_matrix *m, int64_t count, int64_t first, int64_t blocks,
                             uint64_t *random)
{
    for (int64_t k = 0; k < count; k++)
        add_cell(m, first + k * (blocks / count) + random_below(random, blocks / count));
}

static void add_points(block_matrix *m, int64_t count)
{
    add_columns(m, count, 3);
    m->s.e_blocks = count;
    m->e_cols = m->cols;
}

enum { ONE_MODEL, SHARED_INTRINSICS, TWO_MODELS, IN_SEQUENCE };

/* Cameras, points, and one of those. Tracks have a mean of 5 and a Pareto tail. */
static keel_status draw_bundle(const int64_t *size, double scale, block_matrix *m)
{
    scene s = {};
    scene_recipe recipe = {size[0], times(size[1], scale), size[0] < 100 ? 4.1 : 5, 1};
    if (size[2] == IN_SEQUENCE) recipe.layout = SEQUENCE;
    keel_status status = scene_generate(&recipe, &s);
    reserve(m, s.observation_count, s.point_count + s.camera_count + 1, 3 * s.observation_count);
    add_points(m, s.point_count);
    for (int64_t c = 0; c < s.camera_count; c++)
        add_columns(m, 1, size[2] == SHARED_INTRINSICS || (size[2] == TWO_MODELS && c % 2) ? 6 : 9);
    add_columns(m, size[2] == SHARED_INTRINSICS, 4);
    for (int64_t i = 0; i < s.observation_count; i++) {
        add_row(m, 2);
        add_cell(m, s.point_of[i]);
        add_cell(m, s.point_count + s.camera_of[i]);
        if (size[2] == SHARED_INTRINSICS) add_cell(m, m->s.col_blocks - 1);
    }
    scene_release(&s);
    return status;
}

static int64_t pareto(uint64_t *random, double least, double shape, int64_t most)
{
    return (int64_t)fmin(least * pow(random_between(random, 0, 1), -1 / shape), (double)most);
}

/* Cameras and observations. A third of those belong to tracks of over 32. */
static keel_status draw_long_tracks(const int64_t *size, double scale, block_matrix *m)
{
    uint64_t random = 2, again = random, choice = 3;
    int64_t points = 0, observations = 0;
    for (; observations < times(size[1], scale); points++)
        observations += pareto(&random, 2, 1.3, size[0]);
    reserve(m, observations, points + size[0], 2 * observations);
    add_points(m, points);
    add_columns(m, size[0], 9);
    for (int64_t p = 0; p < points; p++)
        for (int64_t k = 0, track = pareto(&again, 2, 1.3, size[0]); k < track; k++) {
            add_row(m, 2);
            add_cell(m, p);
            add_random_cells(m, 1, points + k * (size[0] / track), size[0] / track, &choice);
        }
    return KEEL_OK;
}

/* Each pose is tied to the next, to one nearby, and to one anywhere. */
static keel_status draw_pose_graph(const int64_t *size, double scale, block_matrix *m)
{
    const int64_t poses = times(size[0], scale), reach[] = {1, 50, poses - 1};
    uint64_t random = 4;
    reserve(m, 3 * poses, poses, 6 * poses);
    add_columns(m, poses, 6);
    for (int64_t i = 0; i < 3 * poses; i++) {
        int64_t pose = i / 3, other = (pose + 1 + random_below(&random, reach[i % 3])) % poses;
        add_row(m, 6);
        add_cell(m, pose < other ? pose : other);
        add_cell(m, pose < other ? other : pose);
    }
    return KEEL_OK;
}

/* Nodes along a cube's edge, unknowns at each, and in how many directions a neighbour may differ.
 */
static keel_status draw_grid(const int64_t *size, double scale, block_matrix *m)
{
    int64_t n = times(size[0], cbrt(scale)), nodes = n * n * n;
    reserve(m, nodes, nodes, (size[2] == 1 ? 7 : 27) * nodes);
    add_columns(m, nodes, (int)size[1]);
    for (int64_t i = 0; i < nodes; i++) {
        add_row(m, (int)size[1]);
        for (int k = 0; k < 27; k++) {
            int64_t z = i / n / n + k / 9 - 1, y = i / n % n + k / 3 % 3 - 1, x = i % n + k % 3 - 1;
            if (x >= 0 && x < n && y >= 0 && y < n && z >= 0 && z < n &&
                (k / 9 != 1) + (k / 3 % 3 != 1) + (k % 3 != 1) <= size[2])
                add_cell(m, (z * n + y) * n + x);
        }
    }
    return KEEL_OK;
}

/* Row blocks and column blocks. Heights are 1 to 5, widths 1 to 15, and there are 1 to 9 cells. */
static keel_status draw_mixed(const int64_t *size, double scale, block_matrix *m)
{
    const int64_t rows = times(size[0], scale), cols = times(size[1], scale);
    uint64_t random = 5;
    reserve(m, rows, cols, 9 * rows);
    for (int64_t j = 0; j < cols; j++) add_columns(m, 1, 1 + (int)random_below(&random, 15));
    for (int64_t i = 0; i < rows; i++) {
        add_row(m, 1 + (int)random_below(&random, 5));
        add_random_cells(m, 1 + random_below(&random, 9), 0, cols, &random);
    }
    return KEEL_OK;
}

/* Rows, columns and the least row length. Lengths have a Pareto tail, and one column is full. */
static keel_status draw_power_law(const int64_t *size, double scale, block_matrix *m)
{
    const int64_t rows = times(size[0], scale), cols = times(size[1], scale);
    uint64_t random = 6, again = random, choice = 7;
    int64_t cells = 0;
    for (int64_t i = 0; i < rows; i++) cells += 1 + pareto(&random, (double)size[2], 1.5, cols - 1);
    reserve(m, rows, cols, cells);
    add_columns(m, cols, 1);
    for (int64_t i = 0; i < rows; i++) {
        add_row(m, 1);
        add_cell(m, 0);
        add_random_cells(m, pareto(&again, (double)size[2], 1.5, cols - 1), 1, cols - 1, &choice);
    }
    return KEEL_OK;
}

static const matrix_case cases[] = {
    {"bundle, 49 cameras", 64000, draw_bundle, {49, 7776}, FOR_CGNR | FOR_UPKEEP},
    {"bundle, 16 cameras", 2000000, draw_bundle, {16, 300000}},
    {"bundle, 356 cameras",
     2500000,
     draw_bundle,
     {356, 250000},
     FOR_CGNR | FOR_UPKEEP | FOR_EXACT_SUMS},
    {"bundle, 1778 cameras", 10000000, draw_bundle, {1778, 1000000}},
    {"bundle, 13682 cameras", 5000000, draw_bundle, {13682, 500000}},
    {"short sequence", 2500000, draw_bundle, {300, 250000, IN_SEQUENCE}},
    {"long sequence", 5000000, draw_bundle, {3000, 500000, IN_SEQUENCE}},
    {"long tracks", 2500000, draw_long_tracks, {1000, 1250000}},
    {"shared intrinsics", 3700000, draw_bundle, {356, 250000, SHARED_INTRINSICS}},
    {"two camera models", 2500000, draw_bundle, {356, 250000, TWO_MODELS}},
    {"pose graph", 1200000, draw_pose_graph, {200000}, FOR_CGNR},
    {"small elasticity", 40000, draw_grid, {12, 3, 3}},
    {"elasticity", 3200000, draw_grid, {50, 3, 3}, FOR_CGNR | FOR_UPKEEP | FOR_EXACT_SUMS},
    {"small mixed sizes", 15000, draw_mixed, {3000, 300}},
    {"mixed sizes", 1500000, draw_mixed, {300000, 30000}},
    {"small 7-point", 55000, draw_grid, {20, 1, 1}, FOR_CG | FOR_UPKEEP},
    {"medium 7-point", 860000, draw_grid, {50, 1, 1}, FOR_CG},
    {"7-point", 23000000, draw_grid, {150, 1, 1}, FOR_CG},
    {"27-point", 19000000, draw_grid, {90, 1, 3}},
    {"power law", 12000000, draw_power_law, {1000000, 500000, 4}, FOR_UPKEEP},
};

static void release_matrix(const block_matrix *m)
{
    const void *arrays[] = {m->s.rows,       m->s.cols, m->s.first_cell,
                            m->s.cell_block, m->values, m->d};
    for (int i = 0; i < LENGTH(arrays); i++) free((void *)arrays[i]);
}

keel_status for_each_matrix(const bench *b, int uses,
                            keel_status (*work)(const bench *b, const matrix_case *c, factors *f))
{
    keel_status status = KEEL_OK;
    for (const matrix_case *c = cases; c < cases + LENGTH(cases) && status == KEEL_OK; c++) {
        if ((uses && !(uses & c->uses)) || times(c->cells, b->scale) > b->largest ||
            !matches(b->only_cases, c->label))
            continue;
        block_matrix m = {};
        factors host = {&m};
        status = c->draw(c->size, b->scale, &m);
        m.values = random_array(m.entries, -1, 1, 1);
        m.d = random_array(m.cols, 0.1, 1, 2);
        if (status == KEEL_OK) status = work(b, c, &host);
        release_factors(&host);
        release_matrix(&m);
    }
    return status;
}
