/* Errors are values: a status, and a message kept for each thread. */
#ifndef KEEL_STATUS_H
#define KEEL_STATUS_H

#include <keel/device/base.h>

#define KEEL_API __attribute__((visibility("default")))
#define KEEL_PRINTF(format_index) __attribute__((format(printf, format_index, format_index + 1)))

#ifdef __cplusplus
#define KEEL_BEGIN_DECLS extern "C" {
#define KEEL_END_DECLS }
#else
#define KEEL_BEGIN_DECLS
#define KEEL_END_DECLS
#endif

KEEL_BEGIN_DECLS

typedef enum keel_status {
    KEEL_OK = 0,
    KEEL_ERR_ARG,         /**< an argument is wrong, or past a stated limit */
    KEEL_ERR_MEMORY,      /**< host or device memory ran out */
    KEEL_ERR_UNAVAILABLE, /**< the device, or a library that it needs, is not there */
    KEEL_ERR_BACKEND,     /**< the driver or a vendor's library failed */
    KEEL_ERR_COMPILE,     /**< a kernel did not compile; the message holds the compiler's log */
    KEEL_ERR_IO,          /**< a file could not be read or written */
    KEEL_ERR_FORMAT,      /**< a file's content is wrong */
    KEEL_ERR_NUMERIC,     /**< a value is not finite, or a block is not positive definite */
    KEEL_ERR_CONVERGENCE, /**< a solver stopped short of its tolerance */
    KEEL_ERR_CANCELLED    /**< a callback asked to stop */
} keel_status;

/** The library's version, such as "0.1.0". */
KEEL_API const char *keel_version(void);

/** The enumerator's name, such as "KEEL_ERR_ARG". */
KEEL_API const char *keel_status_name(keel_status status);

/** Why the last call that failed on this thread did so. Valid until the thread's next keel call. */
KEEL_API const char *keel_last_error(void);

/** Set this thread's message, for callbacks and for code built on keel. keel_last_error() may be
 *  among the arguments. */
KEEL_API void keel_set_error(const char *format, ...) KEEL_PRINTF(1);

/** Set the message and give `status`: return KEEL_FAIL(KEEL_ERR_ARG, "n is %d", n); */
#define KEEL_FAIL(status, ...) (keel_set_error(__VA_ARGS__), (status))

/** Store the call's result in the local `status`, and go to the label `done` if it failed. */
#define KEEL_TRY(...)                                                                              \
    do {                                                                                           \
        status = (__VA_ARGS__);                                                                    \
        if (status != KEEL_OK) goto done;                                                          \
    } while (0)

/** Return the call's result if it failed: KEEL_TRY for functions with nothing to clean up. */
#define KEEL_PASS(...)                                                                             \
    do {                                                                                           \
        keel_status keel_passed_ = (__VA_ARGS__);                                                  \
        if (keel_passed_ != KEEL_OK) return keel_passed_;                                          \
    } while (0)

/** Seconds on a monotonic clock: the one behind every time that keel reports. */
KEEL_API double keel_clock(void);

KEEL_END_DECLS
#endif
