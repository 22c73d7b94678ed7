#include "check.h"
#include "io/number.h"

#include <dirent.h>
#include <float.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool parses(const char *text, double *value)
{
    char padded[512] = "";
    snprintf(padded, sizeof padded - KEEL__READ_PAST, "%s", text);
    return keel__parse_real(padded, value) == padded + strlen(text);
}

TEST(numbers_parse_exactly_as_strtod_does)
{
    uint64_t random = 1;
    OK(keel__numbers_prepare());
    for (int i = 0; i < 400000; i++) {
        char text[400];
        double range = i % 4 < 2 ? 30 : 325, got,
               value = random_normal(&random, 1) * pow(10, random_between(&random, -range, 30));
        /* Half way between two doubles is where rounding twice goes wrong. */
        long double shown = i % 3 ? value : ((long double)value + nextafter(value, 0)) / 2;
        snprintf(text, sizeof text, i % 2 ? "%.*Le" : "%.*Lf", (int)random_below(&random, 25),
                 shown);
        CHECK(parses(text, &got) && got == strtod(text, NULL));
    }
    static const struct {
        const char *text;
        double value;
    } spelled[] = {{"+1.5D+03", 1500},
                   {".5d-300", 0.5e-300},
                   {"0.25-100", 0.25e-100},
                   {"9007199254740993", 0x1p53},
                   {"9007199254740993.00000000001", 0x1p53 + 2},
                   {"1.7976931348623158e308", 1.7976931348623157e308},
                   {"1.7976931348623159e308", INFINITY},
                   {"2.4703282292062328e-324", 4.9e-324},
                   {"1e-99999999999999999999", 0},
                   {"0e999999", 0}};
    double value;
    for (int i = 0; i < LENGTH(spelled); i++)
        CHECK(parses(spelled[i].text, &value) && value == spelled[i].value);
    CHECK(parses("-0", &value) && signbit(value));
    static const char *const wrong[] = {"",     "-",   ".",     "1e",  "1e+",   "nan",  "inf",
                                        "0x10", "1,5", "1.2.3", "--1", "1-100", "1.5-2"};
    for (int i = 0; i < LENGTH(wrong); i++) CHECK(!parses(wrong[i], &value));
}

static const char *printed(double value, char text[KEEL__NUMBER_BYTES])
{
    *keel__print_real(text, value) = '\0';
    return text;
}

TEST(printed_numbers_read_back_by_strtod)
{
    uint64_t random = 2;
    char text[KEEL__NUMBER_BYTES], expected[32];
    OK(keel__numbers_prepare());
    for (int i = 0; i < 400000; i++) {
        double value =
            ldexp(random_between(&random, -2, 2), (int)random_below(&random, 2098) - 1075);
        if (i % 2) value = random_normal(&random, 1) * pow(10, i % 29 - 8);
        double back = strtod(printed(value, text), NULL);
        CHECK(back == value && !signbit(back) == !signbit(value));
    }
    for (int k = -323; k <= 308; k++) {
        double power = strtod(text_of("1e%d", k), NULL),
               edges[] = {nextafter(power, 0), power, nextafter(power, INFINITY), ldexp(1, 3 * k)};
        for (int i = 0; i < LENGTH(edges); i++)
            CHECK(strtod(printed(edges[i], text), NULL) == edges[i]);
    }
    for (int64_t number = 1; llabs(number) < INT64_MAX / 8; number = number * -7 + number % 3) {
        *keel__print_integer(text, number) = '\0';
        snprintf(expected, sizeof expected, "%" PRId64, number);
        CHECK(strcmp(text, expected) == 0);
    }
    static const char *const typed[] = {"0",       "-0",     "0.1",  "-332.65",
                                        "0.00025", "2.5e-5", "1200", "1e22"};
    for (int i = 0; LDBL_MANT_DIG >= 64 && i < LENGTH(typed); i++)
        CHECK(strcmp(printed(strtod(typed[i], NULL), text), typed[i]) == 0);
}

TEST(written_arrays_read_back_bit_for_bit)
{
    const double values[] = {0.1, -1.0 / 3, 4.9e-324, 1.7976931348623157e308, 0, 123456789.125};
    const char *path = text_of("%s/x.mtx", temporary_folder());
    keel_triplets t;
    OK(keel_mtx_write_array(path, 3, 2, values));
    OK(keel_mtx_read(path, NULL, &t));
    bool same = t.rows == 3 && t.cols == 2 && t.count == 6;
    for (int k = 0; same && k < 6; k++) same = t.value[k] == values[t.col[k] * 3 + t.row[k]];
    keel_triplets_release(&t);
    CHECK(same);
}

static void release_triplets(void *triplets)
{
    keel_triplets_release(triplets);
}

static bool cancel_half_way(void *context, int64_t done, int64_t size)
{
    ++*(int *)context;
    return done < size / 2;
}

TEST(triplets_of_many_blocks_read_back_bit_for_bit)
{
    enum { COUNT = 300000 };
    uint64_t random = 2;
    keel_triplets t = {
        1000000, 70, COUNT, zeroed(COUNT, 4), zeroed(COUNT, 4), random_values(&random, COUNT)};
    for (int k = 0; k < COUNT; k++) {
        t.row[k] = (int32_t)random_below(&random, t.rows);
        t.col[k] = (int32_t)random_below(&random, t.cols);
    }
    for (int packed = 0; packed < 2; packed++) {
        const char *path = text_of("%s/a.mtx%s", temporary_folder(), packed ? ".gz" : "");
        keel_triplets *got = zeroed(1, sizeof *got);
        int calls = 0;
        OK(keel_mtx_write(path, &t));
        REFUSED(KEEL_ERR_CANCELLED, "cancelled",
                keel_mtx_read(path, &(keel_read_options){cancel_half_way, &calls}, got));
        CHECK(calls >= 2 && got->count == 0 && !got->value);
        defer(release_triplets, got);
        OK(keel_mtx_read(path, NULL, got));
        CHECK(got->rows == t.rows && got->cols == t.cols && got->count == COUNT);
        for (int k = 0; k < COUNT; k++)
            CHECK(got->row[k] == t.row[k] && got->col[k] == t.col[k] &&
                  got->value[k] == t.value[k]);
    }
    t.col[7] = 70;
    REFUSED(KEEL_ERR_ARG, "the column is out of range in number 7",
            keel_mtx_write(text_of("%s/bad.mtx", temporary_folder()), &t));
}

static int files_in(const char *path)
{
    int count = -2;
    DIR *folder = opendir(path);
    CHECK(folder);
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

TEST(a_failed_write_keeps_the_old_file_and_a_good_one_its_link_and_mode)
{
    const char *folder = temporary_folder(), *path = text_of("%s/x.mtx", folder),
               *link = text_of("%s/link", folder);
    struct stat before, after;
    OK(keel_mtx_write_array(path, 1, 1, (double[]){1}));
    CHECK(chmod(path, 0600) == 0 && stat(path, &before) == 0 && symlink(path, link) == 0);

    REFUSED(KEEL_ERR_NUMERIC, "not finite", keel_mtx_write_array(link, 2, 1, (double[]){2, NAN}));
    CHECK(stat(path, &after) == 0 && after.st_size == before.st_size && files_in(folder) == 2);

    OK(keel_mtx_write_array(link, 2, 1, (double[]){2, 3}));
    CHECK(stat(path, &after) == 0 && after.st_size > before.st_size &&
          after.st_mode == before.st_mode);
    CHECK(lstat(link, &after) == 0 && S_ISLNK(after.st_mode) && files_in(folder) == 2);
}

static void restore_locale(void *)
{
    setlocale(LC_ALL, "C");
}

/* Turkish has a decimal comma, and an i whose capital is not I. */
TEST(files_are_the_same_under_any_locale)
{
    const char *folder = temporary_folder(), *path = text_of("%s/x.mtx", folder);
    pid_t child;
    char *arguments[] = {
        "localedef", "-i", "tr_TR", "-f", "UTF-8", (char *)text_of("%s/tr", folder), NULL};
    if (posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0)
        waitpid(child, NULL, 0);
    set_variable("LOCPATH", folder);
    if (!setlocale(LC_ALL, "tr")) SKIP("localedef could not make a Turkish locale");
    defer(restore_locale, NULL);
    CHECK(strcmp(text_of("%.1f", 0.5), "0,5") == 0);

    keel_writer *writer;
    keel_triplets *t = zeroed(1, sizeof *t);
    OK(keel_writer_open(path, &writer));
    OK(keel_writer_print(writer, "%%%%MATRIXMARKET MATRIX ARRAY REAL GENERAL\n2 1\n%.30f\n", 0.1));
    OK(keel_writer_rows(writer, &(keel_table){"values", 1, 1, {{"x", (double[]){2.5}}}}, 1));
    OK(keel_writer_commit(writer));
    keel_writer_close(writer);
    defer(release_triplets, t);
    OK(keel_mtx_read(path, NULL, t));
    CHECK(t->value[0] == 0.1 && t->value[1] == 2.5);
}
