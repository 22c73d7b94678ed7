#include "check.h"
#include "io/number.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

TEST(numbers_parse_exactly_as_strtod_does)
{
    uint64_t random = 1;
    for (int i = 0; i < 200000; i++) {
        char text[400];
        double value = random_normal(&random, 1) * pow(10, random_between(&random, -30, 30)), got;
        snprintf(text, sizeof text, i % 2 ? "%.*e" : "%.*f", (int)random_below(&random, 22), value);
        CHECK(keel__parse_real(text, &got) && got == strtod(text, NULL));
    }
    double value;
    CHECK(keel__parse_real((char[]){"+1.5D+03"}, &value) && value == 1500);
    CHECK(keel__parse_real((char[]){".5d-300"}, &value) && value == 0.5e-300);
    static char wrong[][8] = {"",    "-",    ".",   "1e",    "1e+", "nan",
                              "inf", "0x10", "1,5", "1.2.3", "--1"};
    for (int i = 0; i < LENGTH(wrong); i++) CHECK(!keel__parse_real(wrong[i], &value));
}

TEST(written_arrays_read_back_bit_for_bit)
{
    const double values[] = {0.1, -1.0 / 3, 4.9e-324, 1.7976931348623157e308, 0, 123456789.125};
    const char *path = text_of("%s/x.mtx", temporary_folder());
    keel_triplets t;
    OK(keel_mtx_write_array(path, 3, 2, values));
    OK(keel_mtx_read(path, &t));
    bool same = t.rows == 3 && t.cols == 2 && t.count == 6;
    for (int k = 0; same && k < 6; k++) same = t.value[k] == values[t.col[k] * 3 + t.row[k]];
    keel_triplets_release(&t);
    CHECK(same);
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
