/* The Matrix Market exchange format. */
#include "core/common.h"

#include <keel/io.h>
#include <strings.h>

enum { COORDINATE, ARRAY };
enum { REAL, DOUBLE, INTEGER, UNSIGNED, PATTERN, COMPLEX };
enum { GENERAL, SYMMETRIC, SKEW, HERMITIAN };

typedef struct mtx {
    keel_reader *reader;
    int format, field, symmetry;
    int64_t stored, capacity;
    int triangle; /* of a symmetric file's entries: 1 lower, -1 upper, 0 not yet known */
    keel_triplets *out;
} mtx;

static keel_status more_on_line(const mtx *m, const char *what)
{
    int next;
    KEEL_PASS(keel_reader_peek(m->reader, false, &next));
    return next == '\n' ? keel_reader_fail(m->reader, "the line ends without %s", what) : KEEL_OK;
}

static keel_status end_of_line(const mtx *m)
{
    int next;
    const char *word;
    KEEL_PASS(keel_reader_peek(m->reader, false, &next));
    if (next == '\n' || next == -1) return KEEL_OK;
    KEEL_PASS(keel_reader_word(m->reader, "the end of the line", &word));
    return keel_reader_fail(m->reader, "expected the end of the line, but found \"%.60s\"", word);
}

static keel_status skip_comments(const mtx *m, int *next)
{
    for (;;) {
        KEEL_PASS(keel_reader_peek(m->reader, true, next));
        if (*next != '%') return KEEL_OK;
        KEEL_PASS(keel_reader_skip_line(m->reader));
    }
}

/* `choices` ends with NULL. */
static keel_status keyword(const mtx *m, const char *what, const char *const *choices, int *chosen)
{
    const char *word;
    KEEL_PASS(more_on_line(m, what));
    KEEL_PASS(keel_reader_word(m->reader, what, &word));
    for (*chosen = 0; choices[*chosen]; ++*chosen)
        if (strcasecmp(word, choices[*chosen]) == 0) return KEEL_OK;
    return keel_reader_fail(m->reader, "expected %s, but found \"%.60s\"", what, word);
}
#define KEYWORD(m, what, chosen, ...)                                                              \
    keyword(m, what, (const char *const[]){__VA_ARGS__, NULL}, chosen)

static keel_status read_banner(mtx *m)
{
    int ignored;
    KEEL_PASS(keel_reader_peek(m->reader, true, &ignored));
    KEEL_PASS(KEYWORD(m, "the banner %%MatrixMarket", &ignored, "%%MatrixMarket"));
    KEEL_PASS(KEYWORD(m, "the word matrix", &ignored, "matrix"));
    KEEL_PASS(KEYWORD(m, "coordinate or array", &m->format, "coordinate", "array"));
    KEEL_PASS(KEYWORD(m, "real, integer or pattern", &m->field, "real", "double", "integer",
                      "unsigned-integer", "pattern", "complex"));
    KEEL_PASS(KEYWORD(m, "general, symmetric or skew-symmetric", &m->symmetry, "general",
                      "symmetric", "skew-symmetric", "hermitian"));
    if (m->field == COMPLEX || m->symmetry == HERMITIAN)
        return keel_reader_fail(m->reader, "complex and hermitian matrices are not supported");
    if (m->field == PATTERN && m->format == ARRAY)
        return keel_reader_fail(m->reader, "a pattern cannot be in array form");
    return end_of_line(m);
}

static keel_status later_integer(const mtx *m, const char *what, int64_t least, int64_t most,
                                 int64_t *value)
{
    KEEL_PASS(more_on_line(m, what));
    return keel_reader_integer(m->reader, what, least, most, value);
}

static keel_status read_sizes(mtx *m)
{
    keel_triplets *t = m->out;
    int next;
    KEEL_PASS(skip_comments(m, &next));
    KEEL_PASS(keel_reader_integer(m->reader, "the number of rows", 0, INT32_MAX, &t->rows));
    KEEL_PASS(later_integer(m, "the number of columns", 0, INT32_MAX, &t->cols));
    if (m->symmetry != GENERAL && t->rows != t->cols)
        return keel_reader_fail(m->reader,
                                "a symmetric matrix must be square, not %" PRId64 " by %" PRId64,
                                t->rows, t->cols);
    if (m->format == COORDINATE)
        KEEL_PASS(later_integer(m, "the number of entries", 0, INT32_MAX, &m->stored));
    else if (m->symmetry == GENERAL)
        m->stored = t->rows * t->cols;
    else
        m->stored = t->rows * (t->rows + (m->symmetry == SKEW ? -1 : 1)) / 2;
    return end_of_line(m);
}

static bool resize(void *pointer, int64_t count, size_t size)
{
    void *old, *grown;
    memcpy(&old, pointer, sizeof old);
    grown = realloc(old, (size_t)count * size);
    if (grown) memcpy(pointer, &grown, sizeof grown);
    return grown;
}

/* The arrays grow with what the file holds, not with what its header promises. */
static keel_status append(mtx *m, int64_t row, int64_t col, double value)
{
    keel_triplets *t = m->out;
    if (t->count == m->capacity) {
        if (t->count == INT32_MAX) return keel_reader_fail(m->reader, "more than 2^31 - 1 entries");
        m->capacity = keel__min(2 * m->capacity + 4096, INT32_MAX);
        if (!resize(&t->row, m->capacity, sizeof *t->row) ||
            !resize(&t->col, m->capacity, sizeof *t->col) ||
            !resize(&t->value, m->capacity, sizeof *t->value))
            return keel__out_of_host_memory("keel_mtx_read");
    }
    t->row[t->count] = (int32_t)row;
    t->col[t->count] = (int32_t)col;
    t->value[t->count++] = value;
    return KEEL_OK;
}

static keel_status add_entry(mtx *m, int64_t row, int64_t col, double value)
{
    KEEL_PASS(append(m, row, col, value));
    if (m->symmetry == SKEW && row == col && value != 0)
        return keel_reader_fail(m->reader,
                                "a skew-symmetric matrix has only zeros on its diagonal");
    if (m->symmetry == GENERAL || row == col) return KEEL_OK;
    int triangle = row > col ? 1 : -1;
    if (m->triangle == -triangle)
        return keel_reader_fail(m->reader,
                                "a symmetric file stores one triangle, but this has entries "
                                "in both; if it is the whole matrix, call it general");
    m->triangle = triangle;
    return append(m, col, row, m->symmetry == SKEW ? -value : value);
}

static keel_status read_entry(mtx *m, int64_t *row, int64_t *col)
{
    double value = 1;
    if (m->format == COORDINATE) {
        KEEL_PASS(keel_reader_integer(m->reader, "the row", 1, m->out->rows, row));
        KEEL_PASS(later_integer(m, "the column", 1, m->out->cols, col));
        if (m->field != PATTERN) KEEL_PASS(more_on_line(m, "the value"));
    } else if (++*row > m->out->rows) {
        ++*col;
        *row = m->symmetry == GENERAL ? 1 : *col + (m->symmetry == SKEW);
    }
    if (m->field != PATTERN) KEEL_PASS(keel_reader_real(m->reader, "the value", &value));
    if ((m->field == INTEGER || m->field == UNSIGNED) && value != floor(value))
        return keel_reader_fail(m->reader, "the value is %g, but the banner says integer", value);
    KEEL_PASS(end_of_line(m));
    return add_entry(m, *row - 1, *col - 1, value);
}

static keel_status read_entries(mtx *m)
{
    int next;
    int64_t row = m->symmetry == SKEW, col = 1; /* in an array, the place before the first */
    for (int64_t k = 0; k < m->stored; k++) {
        KEEL_PASS(skip_comments(m, &next));
        if (next == -1)
            return keel_reader_fail(m->reader,
                                    "the file is cut off after %" PRId64 " of %" PRId64 " entries",
                                    k, m->stored);
        KEEL_PASS(read_entry(m, &row, &col));
    }
    KEEL_PASS(skip_comments(m, &next));
    if (next != -1)
        return keel_reader_fail(
            m->reader, "there are more entries than the %" PRId64 " in the header", m->stored);
    if (m->format == ARRAY && m->symmetry == SKEW)
        for (int64_t i = 0; i < m->out->rows; i++) KEEL_PASS(append(m, i, i, 0));
    return KEEL_OK;
}

keel_status keel_mtx_read(const char *path, keel_triplets *out)
{
    KEEL__NOT_NULL(out);
    *out = (keel_triplets){0};
    keel_status status;
    mtx m = {.out = out};
    KEEL_TRY(keel_reader_open(path, &m.reader));
    KEEL_TRY(read_banner(&m));
    KEEL_TRY(read_sizes(&m));
    KEEL_TRY(read_entries(&m));
done:
    keel_reader_close(m.reader);
    if (status != KEEL_OK) keel_triplets_release(out);
    return status;
}

void keel_triplets_release(keel_triplets *triplets)
{
    if (!triplets) return;
    free(triplets->row);
    free(triplets->col);
    free(triplets->value);
    *triplets = (keel_triplets){0};
}

keel_status keel_mtx_write_array(const char *path, int64_t rows, int64_t cols, const double *values)
{
    KEEL__REQUIRE(rows >= 0 && rows <= INT32_MAX && cols >= 0 && cols <= INT32_MAX,
                  "cannot write an array of %" PRId64 " by %" PRId64, rows, cols);
    KEEL__REQUIRE(values || rows * cols == 0, "the values to write are NULL");
    keel_status status;
    keel_writer *writer = NULL;
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(keel_writer_print(
        writer, "%%%%MatrixMarket matrix array real general\n%" PRId64 " %" PRId64 "\n", rows,
        cols));
    for (int64_t k = 0; k < rows * cols; k++) {
        if (!isfinite(values[k]))
            KEEL_TRY(KEEL_FAIL(KEEL_ERR_NUMERIC, "%s: value %" PRId64 " is not finite", path, k));
        KEEL_TRY(keel_writer_print(writer, "%.17g\n", values[k]));
    }
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}
