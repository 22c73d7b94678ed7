/* The Matrix Market exchange format. */
#include "cpu/cpu.h"
#include "io/number.h"

#include <keel/mtx.h>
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

/* `choices` ends with NULL. */
static keel_status keyword(const mtx *m, const char *what, const char *const *choices, int *chosen)
{
    const char *word;
    KEEL_PASS(keel_reader_within_line(m->reader, what));
    KEEL_PASS(keel_reader_word(m->reader, what, &word));
    for (*chosen = 0; choices[*chosen]; ++*chosen)
        if (strcasecmp_l(word, choices[*chosen], keel__c_locale()) == 0) return KEEL_OK;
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
    return keel_reader_end_line(m->reader);
}

static keel_status later_count(const mtx *m, const char *what, int64_t *value)
{
    KEEL_PASS(keel_reader_within_line(m->reader, what));
    return keel_reader_integer(m->reader, what, 0, INT32_MAX, value);
}

static int numbers_in_entry(const mtx *m)
{
    return m->format == ARRAY ? 1 : m->field == PATTERN ? 2 : 3;
}

static keel_status read_sizes(mtx *m)
{
    keel_triplets *t = m->out;
    int next;
    KEEL_PASS(keel_reader_skip_comments(m->reader, '%', &next));
    KEEL_PASS(later_count(m, "the number of rows", &t->rows));
    KEEL_PASS(later_count(m, "the number of columns", &t->cols));
    if (m->symmetry != GENERAL && t->rows != t->cols)
        return keel_reader_fail(m->reader,
                                "a symmetric matrix must be square, not %" PRId64 " by %" PRId64,
                                t->rows, t->cols);
    if (m->format == COORDINATE)
        KEEL_PASS(later_count(m, "the number of entries", &m->stored));
    else if (m->symmetry == GENERAL)
        m->stored = t->rows * t->cols;
    else
        m->stored = t->rows * (t->rows + (m->symmetry == SKEW ? -1 : 1)) / 2;
    KEEL_PASS(keel_reader_end_line(m->reader));
    if (m->format == ARRAY && t->rows * t->cols > INT32_MAX)
        return keel_reader_fail(m->reader,
                                "an array of %" PRId64 " by %" PRId64 " has over 2^31 - 1 entries",
                                t->rows, t->cols);
    return keel_reader_expect(m->reader, (double)m->stored * numbers_in_entry(m),
                              (double)m->stored * (m->symmetry == GENERAL ? 16 : 32));
}

static bool resize(void *pointer, int64_t count, size_t size)
{
    void *old, *grown;
    memcpy(&old, pointer, sizeof old);
    grown = realloc(old, (size_t)keel__max(count, 1) * size);
    if (!grown) return false;
    memcpy(pointer, &grown, sizeof grown);
    keel__prefer_huge_pages(grown, (size_t)count * size);
    return true;
}

static keel_status reserve(mtx *m, int64_t capacity)
{
    keel_triplets *t = m->out;
    if (capacity > INT32_MAX)
        return keel_reader_fail(m->reader, "with both triangles there are over 2^31 - 1 entries");
    m->capacity = capacity;
    return resize(&t->row, capacity, sizeof *t->row) && resize(&t->col, capacity, sizeof *t->col) &&
                   resize(&t->value, capacity, sizeof *t->value)
               ? KEEL_OK
               : keel__out_of_host_memory("keel_mtx_read");
}

static keel_status check_entry(const void *context, const keel_reader *reader, const double *entry)
{
    const mtx *m = context;
    double value = m->field == PATTERN ? 1 : entry[numbers_in_entry(m) - 1];
    if ((m->field == INTEGER || m->field == UNSIGNED) && value != floor(value))
        return keel_reader_fail(reader, "the value is %.17g, but the banner says integer", value);
    if (m->format == ARRAY) return KEEL_OK;
    if (m->symmetry == SKEW && entry[0] == entry[1] && value != 0)
        return keel_reader_fail(reader, "a skew-symmetric matrix has only zeros on its diagonal");
    if (m->triangle * (entry[0] - entry[1]) < 0)
        return keel_reader_fail(reader,
                                "a symmetric file stores one triangle, but this has entries "
                                "in both; if it is the whole matrix, call it general");
    return KEEL_OK;
}

static keel_table table_of(const keel_triplets *t, int64_t first, int format)
{
    if (first == t->count) return (keel_table){"entries", 0, 1, {{"the value"}}};
    const keel_field value = {"the value", t->value + first};
    if (format == ARRAY) return (keel_table){"entries", t->count, 1, {value}, true};
    return (keel_table){"entries",
                        t->count,
                        3,
                        {{"the row", NULL, t->row + first, 1, t->rows},
                         {"the column", NULL, t->col + first, 1, t->cols},
                         value},
                        true};
}

/* The arrays grow with what the file holds, not with what its header promises. */
static keel_status read_entries(mtx *m)
{
    keel_triplets *t = m->out;
    t->count = m->stored;
    for (int64_t done = 0, count; done < m->stored; done += count) {
        if (done == m->capacity) KEEL_PASS(reserve(m, keel__min(8 * done + 65536, m->stored)));
        bool seeks_triangle = m->format == COORDINATE && m->symmetry != GENERAL && !m->triangle;
        keel_table table = table_of(t, done, m->format);
        table.width = numbers_in_entry(m);
        table.check = m->symmetry != GENERAL || m->field >= INTEGER ? check_entry : NULL;
        table.context = m;
        count = seeks_triangle ? 1 : m->capacity - done;
        KEEL_PASS(keel_reader_rows(m->reader, &table, done, count));
        if (seeks_triangle)
            m->triangle = (t->row[done] > t->col[done]) - (t->row[done] < t->col[done]);
    }
    int next;
    KEEL_PASS(keel_reader_skip_comments(m->reader, '%', &next));
    if (next == -1) return KEEL_OK;
    return keel_reader_fail(m->reader, "there are more entries than the %" PRId64 " in the header",
                            m->stored);
}

/* An array goes by columns, and holds the lower triangle alone if it has a symmetry. */
static void place_array(const mtx *m)
{
    keel_triplets *t = m->out;
    for (int64_t col = 0, k = 0; k < t->count; col++)
        for (int64_t row = m->symmetry == GENERAL ? 0 : col + (m->symmetry == SKEW); row < t->rows;
             row++, k++)
            t->row[k] = (int32_t)row, t->col[k] = (int32_t)col;
}

static void append(keel_triplets *t, int32_t row, int32_t col, double value)
{
    t->row[t->count] = row;
    t->col[t->count] = col;
    t->value[t->count++] = value;
}

static keel_status mirror(mtx *m)
{
    keel_triplets *t = m->out;
    int64_t zeros = m->format == ARRAY && m->symmetry == SKEW ? t->rows : 0, all = t->count + zeros;
    for (int64_t k = 0; k < m->stored; k++) all += t->row[k] != t->col[k];
    KEEL_PASS(reserve(m, all));
    for (int64_t k = 0; k < m->stored; k++)
        if (t->row[k] != t->col[k])
            append(t, t->col[k], t->row[k], m->symmetry == SKEW ? -t->value[k] : t->value[k]);
    for (int32_t i = 0; i < zeros; i++) append(t, i, i, 0);
    return KEEL_OK;
}

keel_status keel_mtx_read(const char *path, const keel_read_options *options, keel_triplets *out)
{
    KEEL__NOT_NULL(out);
    *out = (keel_triplets){};
    keel_status status;
    mtx m = {.out = out};
    KEEL_TRY(keel_reader_open(path, options, &m.reader));
    KEEL_TRY(read_banner(&m));
    KEEL_TRY(read_sizes(&m));
    KEEL_TRY(read_entries(&m));
    for (int64_t k = 0; m.field == PATTERN && k < out->count; k++) out->value[k] = 1;
    if (m.format == ARRAY) place_array(&m);
    if (m.symmetry != GENERAL) KEEL_TRY(mirror(&m));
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
    *triplets = (keel_triplets){};
}

static keel_status write_file(const char *path, keel_triplets t, int format)
{
    KEEL__REQUIRE(t.rows >= 0 && t.rows <= INT32_MAX && t.cols >= 0 && t.cols <= INT32_MAX,
                  "cannot write a matrix of %" PRId64 " by %" PRId64, t.rows, t.cols);
    if (format == ARRAY) t.count = t.rows * t.cols;
    KEEL__REQUIRE(t.count == 0 || (t.value && (format == ARRAY || (t.row && t.col))),
                  "an array of the entries to write is NULL");
    keel_status status;
    keel_writer *writer = NULL;
    keel_table table = table_of(&t, 0, format);
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(keel_writer_print(writer,
                               "%%%%MatrixMarket matrix %s real general\n%" PRId64 " %" PRId64,
                               format == ARRAY ? "array" : "coordinate", t.rows, t.cols));
    if (format == COORDINATE) KEEL_TRY(keel_writer_print(writer, " %" PRId64, t.count));
    KEEL_TRY(keel_writer_print(writer, "\n"));
    KEEL_TRY(keel_writer_rows(writer, &table, t.count));
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}

keel_status keel_mtx_write(const char *path, const keel_triplets *triplets)
{
    KEEL__NOT_NULL(triplets);
    return write_file(path, *triplets, COORDINATE);
}

keel_status keel_mtx_write_array(const char *path, int64_t rows, int64_t cols, const double *values)
{
    return write_file(path, (keel_triplets){rows, cols, .value = (double *)values}, ARRAY);
}
