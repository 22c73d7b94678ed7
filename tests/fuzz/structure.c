/* Draws a structure that is valid or nearly so. What keel accepts must multiply as it says. */
#include "fuzz.h"

enum { MOST = 24, MOST_CELLS = 96, MOST_SIZE = 4096 };

typedef struct bytes {
    const uint8_t *at, *end;
} bytes;

static int next(bytes *b)
{
    return b->at < b->end ? *b->at++ : 0;
}

/* Nearly always the right number. */
static int64_t perhaps_spoiled(bytes *b, int64_t right)
{
    const int64_t wrong[] = {-1,        right + 1,        right - 1,        0,
                             50000,     INT32_MAX,        INT32_MIN,        INT64_MAX,
                             INT64_MIN, INT64_C(1) << 59, INT64_C(1) << 32, right + 7};
    int k = 255 - next(b);
    return k < (int)(sizeof wrong / sizeof *wrong) ? wrong[k] : right;
}

static void draw_axis(bytes *b, int64_t count, keel_block *blocks)
{
    for (int64_t i = 0, end = 0; i < count; end += blocks[i++].size)
        blocks[i] = (keel_block){(int32_t)perhaps_spoiled(b, next(b) % 12),
                                 (int32_t)perhaps_spoiled(b, end)};
}

static void check_product(keel_stream *cpu, const keel_structure *s, keel_structure_info info)
{
    static double values[MOST_SIZE], x[MOST_SIZE], got[MOST_SIZE], expected[MOST_SIZE];
    bool taken[MOST_SIZE] = {};
    for (int i = 0; i < MOST_SIZE; i++) values[i] = i % 17, x[i] = i % 5, expected[i] = 0;
    for (int64_t i = 0, position = 0; i < s->row_blocks; i++) {
        for (int32_t c = s->first_cell[i]; c < s->first_cell[i + 1]; c++) {
            keel_block row = s->rows[i], col = s->cols[s->cell_block[c]];
            if (s->cell_position) position = s->cell_position[c];
            for (int k = 0; k < row.size * col.size; k++, position++) {
                HOLDS(position >= 0 && position < info.value_count && !taken[position]);
                taken[position] = true;
                expected[row.position + k / col.size] +=
                    values[position] * x[col.position + k % col.size];
            }
        }
    }
    keel_sparse *a;
    HOLDS(keel_sparse_from_structure(cpu, s, NULL, &a) == KEEL_OK);
    HOLDS(keel_sparse_set_values(a, KEEL_F64, values) == KEEL_OK);
    HOLDS(keel_sparse_multiply_view(
              a, KEEL_PLAIN, keel_column_major(NULL, KEEL_F64, x, info.cols, 1, info.cols),
              keel_column_major(NULL, KEEL_F64, got, info.rows, 1, info.rows)) == KEEL_OK);
    for (int64_t i = 0; i < info.rows; i++) HOLDS(got[i] == expected[i]);
    keel_sparse_destroy(a);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bytes b = {data, data + size};
    keel_block rows[MOST], cols[MOST];
    int32_t first_cell[MOST + 1] = {}, cell_block[MOST_CELLS];
    int64_t position[MOST_CELLS], end = 0;
    keel_structure s = {0, 0, 0, rows, cols, first_cell, cell_block};
    s.row_blocks = next(&b) % MOST, s.col_blocks = next(&b) % MOST;
    draw_axis(&b, s.row_blocks, rows);
    draw_axis(&b, s.col_blocks, cols);
    for (int64_t i = 0; i < s.row_blocks; i++) {
        for (int k = next(&b) % 20; k > 0 && s.col_blocks > 0 && s.cells < MOST_CELLS; k--) {
            int64_t block = next(&b) % s.col_blocks;
            cell_block[s.cells] = (int32_t)perhaps_spoiled(&b, block);
            position[s.cells++] = perhaps_spoiled(&b, end);
            end += (int64_t)(rows[i].size % (1 << 24)) * (cols[block].size % (1 << 24));
        }
        first_cell[i + 1] = (int32_t)perhaps_spoiled(&b, s.cells);
    }
    if (next(&b) % 2) s.cell_position = position;
    s.value_count = perhaps_spoiled(&b, end + next(&b));
    s.e_blocks = perhaps_spoiled(&b, next(&b) % (s.col_blocks + 1));

    keel_stream *cpu;
    keel_structure_info info;
    HOLDS(keel_stream_default(KEEL_CPU, &cpu) == KEEL_OK);
    keel_status status = keel_structure_inspect(cpu, &s, &info);
    HOLDS(status == KEEL_OK || status == KEEL_ERR_ARG);
    if (status == KEEL_OK && info.rows <= MOST_SIZE && info.cols <= MOST_SIZE &&
        info.value_count <= MOST_SIZE)
        check_product(cpu, &s, info);
    return 0;
}
