/* How much memory the host has for this process. Past a container's limit the process is killed,
 * and no allocation fails first. */
#include "cpu/cpu.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number after `key` at the start of a line, or `otherwise`. */
static int64_t number_in(const char *path, const char *key, int64_t otherwise)
{
    FILE *file = fopen(path, "re");
    char line[256], *end;
    while (file && fgets(line, sizeof line, file)) {
        if (strncmp(line, key, strlen(key)) != 0) continue;
        int64_t number = strtoll(line + strlen(key), &end, 10);
        if (end > line + strlen(key)) otherwise = number;
        break;
    }
    if (file) fclose(file);
    return otherwise;
}

static int64_t installed;

static void measure_once(void)
{
    installed = keel__min(
        (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE),
        keel__min(number_in("/sys/fs/cgroup/memory.max", "", INT64_MAX),
                  number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", INT64_MAX)));
    struct rlimit addresses;
    if (getrlimit(RLIMIT_AS, &addresses) == 0 && addresses.rlim_cur < (rlim_t)installed)
        installed = (int64_t)addresses.rlim_cur;
}

int64_t keel__host_bytes(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, measure_once);
    return installed;
}

/* Cached files count as free. */
int64_t keel__host_free_bytes(void)
{
    int64_t all = keel__host_bytes(), own = 1024 * number_in("/proc/self/status", "VmRSS:", 0);
    return keel__min(keel__max(all - own, 0),
                     1024 * number_in("/proc/meminfo", "MemAvailable:", all / 1024));
}
