/* What every source file needs: argument checks and overflow-checked sizes. */
#ifndef KEEL_CORE_COMMON_H
#define KEEL_CORE_COMMON_H

#include "core/integers.h"

#include <inttypes.h>
#include <keel/status.h>
#include <pthread.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

/* Returns KEEL_ERR_ARG, with the message, unless the condition holds. */
#define KEEL__REQUIRE(condition, ...)                                                              \
    do {                                                                                           \
        if (!(condition)) return KEEL_FAIL(KEEL_ERR_ARG, __VA_ARGS__);                             \
    } while (0)

#define KEEL__NOT_NULL(pointer) KEEL__REQUIRE(pointer, "%s: %s is NULL", __func__, #pointer)

/* The first line of a function that makes a handle. */
#define KEEL__CLEAR_OUT(out)                                                                       \
    do {                                                                                           \
        KEEL__NOT_NULL(out);                                                                       \
        *(out) = NULL;                                                                             \
    } while (0)

/* Points `pointer` at `count` zeroed elements on the host, and gives a status. */
#define KEEL__HOST_NEW(pointer, count)                                                             \
    (((pointer) = calloc((size_t)keel__max(count, 1), sizeof *(pointer)))                          \
         ? KEEL_OK                                                                                 \
         : keel__out_of_host_memory(__func__))

#define KEEL__LENGTH(array) ((int)(sizeof(array) / sizeof(typeof(*(array)))))

static inline keel_status keel__out_of_host_memory(const char *function)
{
    return KEEL_FAIL(KEEL_ERR_MEMORY, "%s: out of host memory", function);
}

/* Sets the thread's message aside across failures that keel may recover from. */
typedef struct keel__kept_error {
    char text[8192]; /* fixed in size, so that running out of memory can be reported */
} keel__kept_error;

void keel__error_keep(keel__kept_error *kept);
void keel__error_restore(const keel__kept_error *kept);

/* bytes = count * size, unless that is negative or overflows. */
keel_status keel__bytes(int64_t count, size_t size, int64_t *bytes);

/* The place of a name among `names`, which end with NULL, in any letter case. */
keel_status keel__find_name(const char *name, const char *const *names, const char *what,
                            int *number);

/* The thread takes no signals: those belong to the application's. */
bool keel__thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

/* Whether the text is a name that may be put into a kernel's source. */
static inline bool keel__is_identifier(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    return length > 0 && length < 256 && !text[length] && !(text[0] >= '0' && text[0] <= '9');
}

#endif
