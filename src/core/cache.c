#include "core/cache.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <keel/kernel.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

/* A file is this header, the key, then the value. */
typedef struct header {
    uint64_t key_size, value_size, value_checksum;
} header;

static const char prefix[] = "keel-kernel-";
enum { NAME_SIZE = 96, DEFAULT_LIMIT_MIB = 256 };

static uint64_t checksum(keel__blob blob)
{
    return crc32_z(0, (const Bytef *)blob.data, blob.size);
}

static void name_for(keel__blob key, char name[NAME_SIZE])
{
    snprintf(name, NAME_SIZE, "%s%08" PRIx64 "-%zx", prefix, checksum(key), key.size);
}

static bool folder_path(char path[PATH_MAX])
{
    static const struct {
        const char *variable, *below;
    } places[] = {{"KEEL_CACHE_DIR", ""}, {"XDG_CACHE_HOME", "/keel"}, {"HOME", "/.cache/keel"}};
    for (int i = 0; i < KEEL__LENGTH(places); i++) {
        const char *base = secure_getenv(places[i].variable);
        if (base && base[0])
            return snprintf(path, PATH_MAX, "%s%s", base, places[i].below) < PATH_MAX;
    }
    return false;
}

/* Code from the cache gets run, so nobody else may be able to write it. */
static bool is_private(int descriptor, struct stat *status)
{
    return fstat(descriptor, status) == 0 && status->st_uid == geteuid() &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* A descriptor, or -1. */
static int open_folder(bool create)
{
    char path[PATH_MAX];
    if (!folder_path(path)) return -1;
    for (char *end = path; create && *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        mkdir(path, 0700);
        *end = kept;
    }
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0 || is_private(folder, &status)) return folder;
    close(folder);
    return -1;
}

static bool read_entry(int file, keel__blob key, keel__blob *value)
{
    struct stat status;
    header head;
    if (!is_private(file, &status) || read(file, &head, sizeof head) != sizeof head) return false;
    uint64_t rest = (uint64_t)status.st_size - sizeof head;
    if (head.key_size != key.size || rest <= key.size || head.value_size != rest - key.size)
        return false;

    char *content = malloc(rest);
    if (!content) return false;
    if (read(file, content, rest) != (ssize_t)rest || memcmp(content, key.data, key.size) != 0 ||
        checksum((keel__blob){content + key.size, head.value_size}) != head.value_checksum) {
        free(content);
        return false;
    }
    *value = (keel__blob){memmove(content, content + key.size, head.value_size), head.value_size};
    futimens(file, NULL); /* eviction goes by last use */
    return true;
}

bool keel__cache_load(keel__blob key, keel__blob *value)
{
    int folder = open_folder(false);
    if (folder < 0) return false;
    char name[NAME_SIZE];
    name_for(key, name);
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file < 0) return false;
    bool found = read_entry(file, key, value);
    close(file);
    return found;
}

typedef struct entry {
    char name[NAME_SIZE];
    int64_t bytes;
    double used;
} entry;

static int is_entry(const struct dirent *file)
{
    return strncmp(file->d_name, prefix, strlen(prefix)) == 0 && strlen(file->d_name) < NAME_SIZE;
}

static int newest_first(const void *a, const void *b)
{
    double first = ((const entry *)a)->used, second = ((const entry *)b)->used;
    return (first < second) - (first > second);
}

/* Deletes the least recently used entries beyond `limit` bytes. Other files are left alone.
 * Counts what remains into `left`. */
static void trim(int folder, int64_t limit, keel_cache_info *left)
{
    struct dirent **files;
    int found = scandirat(folder, ".", &files, is_entry, NULL), count = 0;
    if (found < 0) return;
    entry *entries = calloc((size_t)found + 1, sizeof *entries);
    for (int i = 0; i < found; i++) {
        struct stat status;
        if (entries && fstatat(folder, files[i]->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0) {
            memcpy(entries[count].name, files[i]->d_name, strlen(files[i]->d_name) + 1);
            entries[count].bytes = status.st_size;
            entries[count++].used =
                (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
        }
        free(files[i]);
    }
    free(files);
    if (!entries) return;

    qsort(entries, (size_t)count, sizeof *entries, newest_first);
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        total += entries[i].bytes;
        if (total > limit && (unlinkat(folder, entries[i].name, 0) == 0 || errno == ENOENT))
            continue;
        left->entries++;
        left->bytes += entries[i].bytes;
    }
    free(entries);
}

static int64_t limit_bytes(void)
{
    const char *text = getenv("KEEL_CACHE_MIB");
    char *end = NULL;
    long long mib = text ? strtoll(text, &end, 10) : -1;
    bool valid = mib >= 0 && mib <= INT32_MAX && end != text && !*end;
    return (valid ? mib : DEFAULT_LIMIT_MIB) << 20;
}

static bool write_all(int file, const void *data, size_t size)
{
    return write(file, data, size) == (ssize_t)size;
}

void keel__cache_store(keel__blob key, keel__blob value)
{
    static atomic_uint serial;
    int folder = open_folder(true);
    if (folder < 0) return;
    char name[NAME_SIZE], temporary[2 * NAME_SIZE];
    name_for(key, name);
    snprintf(temporary, sizeof temporary, "%s.%d.%u", name, (int)getpid(), serial++);

    int file = openat(folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file >= 0) {
        header head = {key.size, value.size, checksum(value)};
        bool whole = write_all(file, &head, sizeof head) && write_all(file, key.data, key.size) &&
                     write_all(file, value.data, value.size);
        if (close(file) != 0 || !whole || renameat(folder, temporary, folder, name) != 0)
            unlinkat(folder, temporary, 0);
    }
    trim(folder, limit_bytes(), &(keel_cache_info){});
    close(folder);
}

keel_status keel_cache_get_info(keel_cache_info *out)
{
    static_assert(sizeof out->path >= PATH_MAX, "room for any path");
    KEEL__NOT_NULL(out);
    *out = (keel_cache_info){.limit_bytes = limit_bytes()};
    if (!folder_path(out->path)) out->path[0] = '\0';
    int folder = open_folder(true);
    if (folder < 0) return KEEL_OK;
    out->usable = faccessat(folder, ".", W_OK, AT_EACCESS) == 0;
    trim(folder, INT64_MAX, out);
    close(folder);
    return KEEL_OK;
}

keel_status keel_cache_clear(void)
{
    keel_cache_info left = {};
    int folder = open_folder(false);
    if (folder < 0) return KEEL_OK;
    trim(folder, -1, &left);
    close(folder);
    if (left.entries == 0) return KEEL_OK;
    return KEEL_FAIL(KEEL_ERR_IO, "%" PRId64 " entries of the kernel cache could not be deleted",
                     left.entries);
}
