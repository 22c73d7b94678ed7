/* OpenBLAS reserves 128 MiB of addresses for each thread as it loads, and retries for ever if
 * `ulimit -v` refuses them. So under such a cap a program starts again, with threads that fit. */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BYTES_FOR_A_THREAD = 512 << 20 };

#define SETTING "OMP_NUM_THREADS="

static bool is_setting(const char *variable)
{
    return strncmp(variable, SETTING, strlen(SETTING)) == 0;
}

/* It runs before any library's constructor, where getenv() and setenv() do not work yet. */
static void fit_threads_to_cap(int, char **argv, char **environment)
{
    struct rlimit cap;
    cpu_set_t cores;
    if (getrlimit(RLIMIT_AS, &cap) != 0 || cap.rlim_cur == RLIM_INFINITY) return;
    long most = cap.rlim_cur < BYTES_FOR_A_THREAD ? 1 : (long)(cap.rlim_cur / BYTES_FOR_A_THREAD),
         threads =
             sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
    int count = 0;
    for (; environment[count]; count++) {
        long asked = is_setting(environment[count])
                         ? strtol(environment[count] + strlen(SETTING), NULL, 10)
                         : 0;
        if (asked > 0) threads = asked;
    }
    if (threads <= most) return;

    char setting[64], **changed = calloc((size_t)count + 2, sizeof *changed), **next = changed;
    if (!changed) return;
    snprintf(setting, sizeof setting, SETTING "%ld", most);
    *next++ = setting;
    for (int i = 0; i < count; i++)
        if (!is_setting(environment[i])) *next++ = environment[i];
    execve((const char *)getauxval(AT_EXECFN), argv, changed);
    free(changed);
}

[[gnu::used, gnu::section(".preinit_array")]] static void (*const before_libraries)(
    int, char **, char **) = fit_threads_to_cap;
