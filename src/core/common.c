#include "core/common.h"

#include <signal.h>
#include <stdio.h>
#include <strings.h>

keel_status keel__bytes(int64_t count, size_t size, int64_t *bytes)
{
    KEEL__REQUIRE(count >= 0 && !ckd_mul(bytes, count, size),
                  "%" PRId64 " elements of %zu bytes is not a possible size", count, size);
    return KEEL_OK;
}

keel_status keel__find_name(const char *name, const char *const *names, const char *what,
                            int *number)
{
    KEEL__REQUIRE(name, "the name of the %s is NULL", what);
    char all[128] = "";
    for (*number = 0; names[*number]; ++*number) {
        if (strcasecmp(name, names[*number]) == 0) return KEEL_OK;
        const char *joint = *number == 0 ? "" : names[*number + 1] ? ", " : " or ";
        snprintf(all + strlen(all), sizeof all - strlen(all), "%s%s", joint, names[*number]);
    }
    return KEEL_FAIL(KEEL_ERR_ARG, "\"%s\" is not a %s: write %s", name, what, all);
}

bool keel__thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}
