#include "commands.h"
#include "status_line.h"

#include <inttypes.h>
#include <langinfo.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel inspect A.mtx [--json]\n"
    "\n"
    "Describes a Matrix Market file, after expanding its symmetry and summing its duplicates: the\n"
    "size, the sum and the norm, the dense blocks that keel finds in it, and where the entries\n"
    "lie. The file may be plain, gzip or bzip2; - is standard input.\n";

enum { PICTURE_COLS = 72, PICTURE_ROWS = 30, SIZES_SHOWN = 6 };

typedef struct picture {
    int rows, cols;
    int64_t entries[PICTURE_ROWS][PICTURE_COLS];
} picture;

typedef struct tally {
    int64_t size, blocks;
} tally;

/* Blocks of each size, the most frequent first. */
typedef struct block_sizes {
    tally *of;
    int count;
} block_sizes;

typedef struct findings {
    int64_t rows, cols, entries;
    double sum, norm;
    block_sizes heights, widths;
    picture picture;
} findings;

/* A character is twice as high as wide. No axis gets too thin to show a pattern. */
static void plot(const keel_triplets *t, picture *p)
{
    double rows = (double)t->rows, cols = (double)t->cols,
           scale = fmin(1, fmin(PICTURE_ROWS / rows, PICTURE_COLS / 2.0 / cols));
    p->rows = (int)fmin(rows, fmax(4, round(rows * scale)));
    p->cols = (int)fmin(cols, fmax(16, round(2 * cols * scale)));
    for (int64_t k = 0; k < t->count; k++)
        p->entries[t->row[k] * (int64_t)p->rows / t->rows]
                  [t->col[k] * (int64_t)p->cols / t->cols]++;
}

static bool terminal_has_shades(void)
{
    locale_t users = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
    bool utf8 = users && strcmp(nl_langinfo_l(CODESET, users), "UTF-8") == 0;
    if (users) freelocale(users);
    return utf8;
}

static void print_edge(int width)
{
    for (int j = -1; j <= width; j++) putchar(j < 0 || j == width ? '+' : '-');
    putchar('\n');
}

static void print_picture(const picture *p)
{
    static const char *const shades[2][5] = {{" ", ".", ":", "*", "#"}, {" ", "░", "▒", "▓", "█"}};
    const char *const *shade = shades[terminal_has_shades()];
    int64_t most = 1;
    int repeat = p->cols <= PICTURE_COLS / 2 && p->cols < 2 * p->rows ? 2 : 1;
    for (int i = 0; i < p->rows; i++)
        for (int j = 0; j < p->cols; j++)
            if (p->entries[i][j] > most) most = p->entries[i][j];
    print_edge(repeat * p->cols);
    for (int i = 0; i < p->rows; i++) {
        putchar('|');
        for (int j = 0; j < repeat * p->cols; j++)
            fputs(shade[(4 * p->entries[i][j / repeat] + most - 1) / most], stdout);
        puts("|");
    }
    print_edge(repeat * p->cols);
}

static int by_value(const void *a, const void *b)
{
    return (*(const int32_t *)a > *(const int32_t *)b) -
           (*(const int32_t *)a < *(const int32_t *)b);
}

/* Leaves out the empty rows, or columns, where they are nearly all: they would cost memory. */
static keel_status squeeze(int32_t *index, int64_t count, int64_t *size)
{
    if (*size <= 4 * count + 1000000) return KEEL_OK;
    int32_t *used;
    KEEL_PASS(NEW_ARRAY(used, count));
    for (int64_t k = 0; k < count; k++) used[k] = index[k];
    qsort(used, (size_t)count, sizeof *used, by_value);
    *size = 0;
    for (int64_t k = 0; k < count; k++)
        if (k == 0 || used[k] != used[*size - 1]) used[(*size)++] = used[k];
    for (int64_t k = 0; k < count; k++)
        index[k] =
            (int32_t)((int32_t *)bsearch(&index[k], used, (size_t)*size, sizeof *used, by_value) -
                      used);
    free(used);
    return KEEL_OK;
}

static int by_frequency(const void *a, const void *b)
{
    const tally *x = a, *y = b;
    return x->blocks != y->blocks ? (x->blocks < y->blocks ? 1 : -1) : x->size < y->size ? -1 : 1;
}

static keel_status count_sizes(const keel_sparse *a, int64_t count,
                               keel_status (*get)(const keel_sparse *, keel_block *),
                               block_sizes *sizes)
{
    keel_status status;
    keel_block *blocks = NULL;
    int32_t largest = 0;
    KEEL_TRY(NEW_ARRAY(blocks, count));
    KEEL_TRY(get(a, blocks));
    for (int64_t b = 0; b < count; b++)
        if (blocks[b].size > largest) largest = blocks[b].size;
    KEEL_TRY(NEW_ARRAY(sizes->of, largest));
    for (int64_t b = 0; b < count; b++) sizes->of[blocks[b].size - 1].blocks++;
    for (int32_t i = 0; i < largest; i++)
        if (sizes->of[i].blocks > 0)
            sizes->of[sizes->count++] = (tally){i + 1, sizes->of[i].blocks};
    qsort(sizes->of, (size_t)sizes->count, sizeof *sizes->of, by_frequency);
done:
    free(blocks);
    return status;
}

/* Carries what each addition loses, since the entries of many matrices nearly cancel. */
static double sum_of(const double *values, int64_t count)
{
    double sum = 0, lost = 0;
    for (int64_t k = 0; k < count; k++) {
        double next = sum + values[k], added = next - sum;
        lost += (sum - (next - added)) + (values[k] - added);
        sum = next;
    }
    return isfinite(sum) ? sum + lost : sum;
}

static keel_status examine(keel_triplets *t, findings *f)
{
    keel_status status;
    keel_stream *cpu;
    keel_sparse *a = NULL;
    keel_vector *values = NULL;
    f->rows = t->rows, f->cols = t->cols;
    plot(t, &f->picture);
    KEEL_TRY(squeeze(t->row, t->count, &t->rows));
    KEEL_TRY(squeeze(t->col, t->count, &t->cols));
    KEEL_TRY(keel_stream_default(KEEL_CPU, &cpu));
    KEEL_TRY(keel_sparse_from_triplets(cpu, t, NULL, &a));
    const keel_sparse_info info = keel_sparse_get_info(a);
    f->entries = info.entries;
    KEEL_TRY(count_sizes(a, info.row_blocks, keel_sparse_get_row_blocks, &f->heights));
    KEEL_TRY(count_sizes(a, info.col_blocks, keel_sparse_get_col_blocks, &f->widths));
    if (info.entries < t->count) KEEL_TRY(keel_sparse_get_values(a, KEEL_F64, t->value));
    f->sum = sum_of(t->value, t->count);
    KEEL_TRY(keel_vector_wrap(cpu, KEEL_F64, t->count, t->value, &values));
    KEEL_TRY(keel_vector_norm(values, &f->norm));
done:
    keel_vector_destroy(values);
    keel_sparse_destroy(a);
    return status;
}

static void json_sizes(const char *key, const block_sizes *sizes)
{
    json_open(key, '[');
    for (const tally *t = sizes->of; t < sizes->of + sizes->count; t++) {
        json_open(NULL, '{');
        json_integer("size", t->size);
        json_integer("count", t->blocks);
        json_close('}');
    }
    json_close(']');
}

static void print_json(const findings *f, double read_seconds)
{
    json_open(NULL, '{');
    json_integer("rows", f->rows);
    json_integer("cols", f->cols);
    json_integer("entries", f->entries);
    json_real("sum", f->sum);
    json_real("frobenius_norm", f->norm);
    json_sizes("row_blocks", &f->heights);
    json_sizes("col_blocks", &f->widths);
    json_real("read_seconds", read_seconds);
    json_close('}');
}

static void print_sizes(const char *name, const block_sizes *sizes)
{
    printf("%-15s %s", name, sizes->count ? "" : "none");
    for (int i = 0; i < sizes->count && i < SIZES_SHOWN; i++)
        printf("%s%" PRId64 " of size %" PRId64, i ? ", " : "", sizes->of[i].blocks,
               sizes->of[i].size);
    if (sizes->count > SIZES_SHOWN) printf(", and %d other sizes", sizes->count - SIZES_SHOWN);
    putchar('\n');
}

static void print_text(const findings *f)
{
    printf("size            %" PRId64 " by %" PRId64 "\nentries         %" PRId64
           "\nsum             %.15g\nFrobenius norm  %.15g\n",
           f->rows, f->cols, f->entries, f->sum, f->norm);
    print_sizes("row blocks", &f->heights);
    print_sizes("column blocks", &f->widths);
    if (f->rows > 0 && f->cols > 0) print_picture(&f->picture);
}

keel_status command_inspect(int argc, char **argv)
{
    bool json = false;
    const option options[] = {{"json", .flag = &json}};
    const char *path =
        *parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 1, 1});
    keel_status status;
    keel_triplets t;
    findings f = {};
    double started = keel_clock();
    KEEL_TRY(read_matrix(path, &t));
    double read_seconds = keel_clock() - started;
    KEEL_TRY(examine(&t, &f));
    status_line_clear();
    if (json)
        print_json(&f, read_seconds);
    else
        print_text(&f);
done:
    free(f.heights.of);
    free(f.widths.of);
    keel_triplets_release(&t);
    return status;
}
