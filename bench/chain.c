/* Each product as a chain of CSR products, with 32-bit indices and stored transposes. */
#include "matrices.h"

#include <keel/device/triangle.h>
#include <stdlib.h>

/* A transpose follows its matrix. */
enum { A, AT, E, ET, F, FT, INVERSE_GRAM, F_DAMPING };

static csr new_csr(int64_t rows, int64_t cols, int64_t room)
{
    return (csr){rows,
                 cols,
                 0,
                 host_array(rows + 2, sizeof(int32_t)),
                 host_array(room, sizeof(int32_t)),
                 host_array(room, sizeof(double))};
}

/* Every row must get one, or have its end set by the caller. */
static void append(csr *a, int64_t row, int64_t col, double value)
{
    a->col[a->entries] = (int32_t)col;
    a->value[a->entries++] = value;
    a->start[row + 1] = (int32_t)a->entries;
}

static csr columns_of(const block_matrix *m, int64_t first, int64_t end)
{
    const keel_structure *s = &m->s;
    csr a = new_csr(m->rows, end - first, m->entries);
    const double *cell = m->values;
    for (int64_t i = 0; i < s->row_blocks; i++) {
        const double *first_cell = cell;
        for (int64_t r = 0, row = s->rows[i].position; r < s->rows[i].size; r++, row++) {
            cell = first_cell;
            for (int64_t k = s->first_cell[i]; k < s->first_cell[i + 1]; k++) {
                keel_block col = s->cols[s->cell_block[k]];
                for (int c = 0; col.position >= first && col.position < end && c < col.size; c++)
                    append(&a, row, col.position - first + c, cell[r * col.size + c]);
                cell += (int64_t)s->rows[i].size * col.size;
            }
            a.start[row + 1] = (int32_t)a.entries;
        }
    }
    return a;
}

static csr transposed(const csr *a)
{
    csr t = new_csr(a->cols, a->rows, a->entries);
    t.entries = a->entries;
    for (int64_t k = 0; k < a->entries; k++) t.start[a->col[k] + 2]++;
    for (int64_t j = 0; j < t.rows; j++) t.start[j + 2] += t.start[j + 1];
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
            int32_t to = t.start[a->col[k] + 1]++;
            t.col[to] = i;
            t.value[to] = a->value[k];
        }
    return t;
}

/* (E^T E + De^2)^-1, for an E of one width. */
static csr inverse_gram(const block_matrix *m, const csr *e)
{
    int n = m->s.cols[0].size;
    int64_t size = keel_triangle_size(n);
    double *gram = host_array(m->s.e_blocks * size, sizeof *gram);
    for (int64_t k = 0; k < e->entries; k += n)
        for (int p = 0; p < n; p++)
            for (int q = 0; q <= p; q++)
                gram[e->col[k] / n * size + keel_triangle_size(p) + q] +=
                    e->value[k + p] * e->value[k + q];
    csr a = new_csr(m->e_cols, m->e_cols, m->e_cols * n);
    for (int64_t first = 0; first < m->e_cols; first += n) {
        double *block = gram + first / n * size;
        for (int p = 0; p < n; p++) block[keel_triangle_size(p) + p] += pow(m->d[first + p], 2);
        keel_triangle_invert_factor(block, n);
        for (int p = 0; p < n; p++) {
            double unit[KEEL_MAX_WIDTH] = {};
            unit[p] = 1;
            keel_triangle_solve(block, n, unit);
            for (int q = 0; q < n; q++) append(&a, first + p, first + q, unit[q]);
        }
    }
    free(gram);
    return a;
}

static csr f_damping(const block_matrix *m)
{
    int64_t n = m->cols - m->e_cols;
    csr a = new_csr(n, n, n);
    for (int64_t i = 0; i < n; i++) append(&a, i, i, pow(m->d[m->e_cols + i], 2));
    return a;
}

static const csr *factor(factors *f, int which)
{
    const block_matrix *m = f->m;
    csr *a = &f->made[which];
    if (a->start) return a;
    switch (which) {
    case A: *a = columns_of(m, 0, m->cols); break;
    case E: *a = columns_of(m, 0, m->e_cols); break;
    case F: *a = columns_of(m, m->e_cols, m->cols); break;
    case INVERSE_GRAM: *a = inverse_gram(m, factor(f, E)); break;
    case F_DAMPING: *a = f_damping(m); break;
    default: *a = transposed(factor(f, which - 1));
    }
    return a;
}

chain chain_for(factors *f, product op)
{
    enum { X, Y, OVER_ROWS, U, V };
    if (op <= ATY) return (chain){1, {{factor(f, op == AX ? A : AT), 1, X, 0, Y}}};
    if (op == ATAX)
        return (chain){2,
                       {{factor(f, A), 1, X, 0, OVER_ROWS}, {factor(f, AT), 1, OVER_ROWS, 0, Y}}};
    return (chain){6,
                   {{factor(f, F), 1, X, 0, OVER_ROWS},
                    {factor(f, ET), 1, OVER_ROWS, 0, U},
                    {factor(f, INVERSE_GRAM), 1, U, 0, V},
                    {factor(f, E), -1, V, 1, OVER_ROWS},
                    {factor(f, FT), 1, OVER_ROWS, 0, Y},
                    {factor(f, F_DAMPING), 1, X, 1, Y}}};
}

void release_factors(factors *f)
{
    for (csr *a = f->made; a < f->made + CHAIN_FACTORS; a++) {
        free(a->start);
        free(a->col);
        free(a->value);
    }
}
