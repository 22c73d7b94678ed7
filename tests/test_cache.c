#include "check.h"
#include "core/cache.h"

#include <glob.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *fresh_cache(void)
{
    const char *path = text_of("%s/made/on demand", temporary_folder());
    set_variable("KEEL_CACHE_DIR", path);
    return path;
}

/* Entry n has the key n, and a value of `size` bytes n. */
static void store(char n, size_t size)
{
    char *value = malloc(size);
    keel__cache_store((keel__blob){&n, 1}, (keel__blob){memset(value, n, size), size});
    free(value);
}

/* 1 for a hit, 0 for a miss, -1 for a wrong value. */
static int load(char n, size_t size)
{
    keel__blob value;
    if (!keel__cache_load((keel__blob){&n, 1}, &value)) return 0;
    bool right = value.size == size && value.data[0] == n &&
                 memcmp(value.data, value.data + 1, size - 1) == 0;
    free(value.data);
    return right ? 1 : -1;
}

static const char *only_file(const char *folder)
{
    glob_t found;
    CHECK(glob(text_of("%s/*", folder), 0, NULL, &found) == 0 && found.gl_pathc == 1);
    const char *path = text_of("%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

TEST(cache_misses_on_any_cut_or_changed_byte)
{
    const char *folder = fresh_cache();
    store(1, 40);
    const char *path = only_file(folder);
    struct stat status;
    CHECK(stat(path, &status) == 0);
    for (long at = 0; at < status.st_size; at++) {
        CHECK(load(1, 40) == 1 && truncate(path, at) == 0 && load(1, 40) == 0);
        store(1, 40);
        FILE *file = fopen(path, "r+");
        CHECK(file && fseek(file, at, SEEK_SET) == 0 && fputc(0x7e, file) == 0x7e &&
              fclose(file) == 0);
        CHECK(load(1, 40) != -1);
        store(1, 40);
    }
}

TEST(cache_is_private_and_distrusts_what_others_can_write)
{
    const char *folder = fresh_cache();
    struct stat status;
    keel_cache_info info;
    store(1, 40);
    CHECK(stat(folder, &status) == 0 && (status.st_mode & 0777) == 0700);
    CHECK(stat(only_file(folder), &status) == 0 && (status.st_mode & 0777) == 0600);
    CHECK(chmod(only_file(folder), 0666) == 0 && load(1, 40) == 0);
    store(1, 40);
    CHECK(load(1, 40) == 1 && chmod(folder, 0777) == 0 && load(1, 40) == 0);
    CHECK(keel_cache_get_info(&info) == KEEL_OK && !info.usable);
}

TEST(cache_does_without_a_home)
{
    static const char *const homes[] = {NULL, "/proc/nowhere", "/dev/null"};
    keel_cache_info info;
    set_variable("KEEL_CACHE_DIR", NULL);
    set_variable("XDG_CACHE_HOME", NULL);
    for (int i = 0; i < LENGTH(homes); i++) {
        set_variable("HOME", homes[i]);
        store(1, 40);
        CHECK(load(1, 40) == 0 && keel_cache_get_info(&info) == KEEL_OK && !info.usable &&
              keel_cache_clear() == KEEL_OK);
    }
}

TEST(cache_stays_within_its_limit_and_clears_only_its_own)
{
    const char *folder = fresh_cache();
    keel_cache_info info;
    set_variable("KEEL_CACHE_MIB", "1");
    for (char n = 1; n < 8; n++) {
        store(n, 300000);
        usleep(12000); /* file times are coarse */
        CHECK(load(1, 300000) == 1);
    }
    OK(keel_cache_get_info(&info));
    CHECK(info.entries == 3 && info.bytes <= info.limit_bytes && load(7, 300000) == 1 &&
          load(2, 300000) == 0);
    FILE *other = fopen(text_of("%s/notes", folder), "w");
    CHECK(other && fclose(other) == 0);
    OK(keel_cache_clear());
    CHECK(strstr(only_file(folder), "notes"));
}

static void *contend(void *wrong)
{
    for (int i = 0; i < 150; i++) {
        store((char)(1 + i % 3), 20000);
        if (load((char)(1 + i % 2), 20000) < 0) *(bool *)wrong = true;
        if (i % 50 == 0) keel_cache_clear();
    }
    return NULL;
}

TEST(cache_is_safe_under_threads_and_processes)
{
    fresh_cache();
    bool wrong[2] = {false};
    pthread_t thread;
    int status;
    pid_t child = fork();
    if (child == 0) {
        contend(wrong);
        _exit(wrong[0]);
    }
    CHECK(pthread_create(&thread, NULL, contend, &wrong[1]) == 0);
    contend(wrong);
    CHECK(pthread_join(thread, NULL) == 0 && waitpid(child, &status, 0) == child);
    store(1, 20000);
    CHECK(status == 0 && !wrong[0] && !wrong[1] && load(1, 20000) == 1);
}
