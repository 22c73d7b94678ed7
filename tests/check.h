/* The C tests' harness.
 *
 *     TEST(name) { ... }          runs once
 *     DEVICE_TEST(name) { ... }   runs on every device, with a fresh `stream`
 *     GPU_TEST(name) { ... }      the same, on GPUs alone
 *
 * A failed check ends its test. What a test hands to defer() is released after it either way. */
#ifndef KEEL_TESTS_CHECK_H
#define KEEL_TESTS_CHECK_H

#include "program.h"
#include "random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void test_function(keel_stream *stream);
enum { ON_NOTHING = 1, ON_CPU = 2, ON_GPUS = 4 };
void register_test(const char *name, test_function *function, int places);

#define REGISTERED_TEST(name, places)                                                              \
    static test_function name;                                                                     \
    [[gnu::constructor]] static void register_##name(void)                                         \
    {                                                                                              \
        register_test(#name, name, places);                                                        \
    }                                                                                              \
    static void name([[maybe_unused]] keel_stream *stream)
#define TEST(name) REGISTERED_TEST(name, ON_NOTHING)
#define DEVICE_TEST(name) REGISTERED_TEST(name, ON_CPU | ON_GPUS)
#define GPU_TEST(name) REGISTERED_TEST(name, ON_GPUS)

[[noreturn]] void end_test(const char *verdict, const char *format, ...) KEEL_PRINTF(2);
#define SKIP(reason) end_test("SKIP", "%s", reason)
#define FAIL(format, ...) end_test("FAIL", "%s:%d: " format, __FILE__, __LINE__, __VA_ARGS__)

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : FAIL("%s", #__VA_ARGS__))
#define OK(...)                                                                                    \
    ((__VA_ARGS__) == KEEL_OK ? (void)0 : FAIL("%s: %s", #__VA_ARGS__, keel_last_error()))

/* The call fails with this status, and its message holds this text. */
#define REFUSED(status, text, ...) check_refused(__FILE__, __LINE__, status, text, (__VA_ARGS__))
void check_refused(const char *file, int line, keel_status expected, const char *text,
                   keel_status got);

/* |got - expected| <= tolerance |expected|, in the 2-norm. */
#define CLOSE(got, expected, count, tolerance)                                                     \
    check_close(__FILE__, __LINE__, got, expected, count, tolerance)
void check_close(const char *file, int line, const double *got, const double *expected,
                 int64_t count, double tolerance);

/* Defined only in the program that runs on the simulated driver: its first violation, or NULL. */
[[gnu::weak]] const char *simulation_fault(void);

/* Releases run in reverse order, at the test's end or at release_deferred(). */
void defer(void (*release)(void *), void *object);
void release_deferred(void);

/* These make things that are deferred already. */
void *zeroed(int64_t count, size_t size);
double *random_values(uint64_t *random, int64_t count);
double *random_floats(uint64_t *random, int64_t count); /* that f32 holds exactly */
double *repeated(double value, int64_t count);
void *device_copy(keel_stream *stream, const void *host, int64_t bytes);
keel_stream *stream_on(keel_device device);
keel_event *event_on(keel_device device, bool timed);
void *block_of(keel_stream *stream, int64_t bytes); /* not deferred */
void check_bytes(keel_stream *stream, const void *memory, int64_t bytes, int value);
keel_pool_stats stats_of(keel_device device);
bool use_pool(keel_device device, keel_pool_source source,
              int64_t limit); /* false if it has no such source */
keel_vector *vector_of(keel_stream *stream, int64_t size, const double *values);
keel_vector *vector_in(keel_stream *stream, keel_precision precision, int64_t size,
                       const double *values);
keel_vector *vector_at(keel_stream *stream, keel_precision precision, int64_t size, void *data);
double *values_of(const keel_vector *vector);
void *numbers_in(keel_precision precision, int64_t count, const double *values);
double *doubles_from(keel_precision precision, int64_t count, const void *numbers);
void *host_copy(keel_stream *stream, const void *device, int64_t bytes);
const char *temporary_folder(void);
const char *text_of(const char *format, ...) KEEL_PRINTF(1);
void set_variable(const char *name, const char *value); /* NULL unsets */

#endif
