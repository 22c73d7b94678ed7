/* The input takes the place of an entry's file. */
#include "core/cache.h"

#include "fuzz.h"

#include <fcntl.h>
#include <glob.h>
#include <zlib.h>

static char key[] = "key", folder[] = "/tmp/keel-fuzz-XXXXXX";
static int entry = -1;

static void remove_folder(void)
{
    keel_cache_clear();
    rmdir(folder);
}

static void open_entry(void)
{
    char pattern[64];
    glob_t found;
    HOLDS(mkdtemp(folder) && setenv("KEEL_CACHE_DIR", folder, 1) == 0 &&
          atexit(remove_folder) == 0);
    keel__cache_store((keel__blob){key, 3}, (keel__blob){key, 3});
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    HOLDS(glob(pattern, 0, NULL, &found) == 0);
    entry = open(found.gl_pathv[0], O_WRONLY);
    globfree(&found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { HEADER = 24, VALUE = HEADER + 3 };
    keel__blob value;
    uint64_t checksum;
    if (entry < 0) open_entry();
    HOLDS(pwrite(entry, data, size, 0) == (ssize_t)size && ftruncate(entry, (off_t)size) == 0);
    if (!keel__cache_load((keel__blob){key, 3}, &value)) return 0;
    memcpy(&checksum, data + HEADER - sizeof checksum, sizeof checksum);
    HOLDS(size == VALUE + value.size && same_bytes(data + HEADER, key, 3) &&
          same_bytes(data + VALUE, value.data, (int64_t)value.size) &&
          crc32_z(0, data + VALUE, value.size) == checksum);
    free(value.data);
    return 0;
}
