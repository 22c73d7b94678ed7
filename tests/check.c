#include "check.h"

#include <setjmp.h>
#include <stdarg.h>

static const char usage[] =
    "usage: keel-tests [NAME...] [--device cpu|cuda|none] [--list]\n"
    "\n"
    "Runs the tests whose names contain a NAME. `none` selects those that need no device.\n";

enum { MAX_TESTS = 1024, MAX_DEFERRED = 1 << 14 };

typedef struct test {
    const char *name;
    test_function *function;
    bool on_devices;
} test;

static test tests[MAX_TESTS];
static int test_count;

static struct {
    void (*release)(void *);
    void *object;
} deferred[MAX_DEFERRED];
static int deferred_count;

static jmp_buf test_end;
static const char *outcome;
static char detail[4096];

void register_test(const char *name, test_function *function, bool on_devices)
{
    if (test_count == MAX_TESTS) abort();
    tests[test_count++] = (test){name, function, on_devices};
}

void end_test(const char *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(detail, sizeof detail, format, arguments);
    va_end(arguments);
    for (char *c = detail; (c = strchr(c, '\n'));) *c = ' ';
    outcome = verdict;
    longjmp(test_end, 1);
}

void check_refused(const char *file, int line, keel_status expected, const char *text,
                   keel_status got)
{
    if (got != expected || !strstr(keel_last_error(), text))
        end_test("FAIL", "%s:%d: expected %s with \"%s\", got %s: %s", file, line,
                 keel_status_name(expected), text, keel_status_name(got),
                 got ? keel_last_error() : "");
}

void check_close(const char *file, int line, const double *got, const double *expected,
                 int64_t count, double tolerance)
{
    double error = 0, norm = 0;
    for (int64_t i = 0; i < count; i++) {
        error = hypot(error, got[i] - expected[i]);
        norm = hypot(norm, expected[i]);
    }
    if (!(error <= tolerance * norm && isfinite(norm)))
        end_test("FAIL", "%s:%d: the error is %g against a norm of %g", file, line, error, norm);
}

void defer(void (*release)(void *), void *object)
{
    if (deferred_count == MAX_DEFERRED) abort();
    deferred[deferred_count].release = release;
    deferred[deferred_count++].object = object;
}

void release_deferred(void)
{
    while (deferred_count > 0) {
        deferred_count--;
        deferred[deferred_count].release(deferred[deferred_count].object);
    }
}

static void run(const test *t, keel_device device)
{
    static keel_stream *stream; /* static, to keep its value across longjmp */
    stream = NULL;
    outcome = "PASS";
    detail[0] = '\0';
    if (setjmp(test_end) == 0) {
        if (device != KEEL_CPU && keel_cuda_count() == 0) SKIP(keel_cuda_unavailable());
        if (t->on_devices) OK(keel_stream_create(device, &stream));
        t->function(stream);
    }
    release_deferred();
    keel_stream_destroy(stream);
}

static bool is_named(const test *t, char **names)
{
    for (char **name = names; *name; name++)
        if (strstr(t->name, *name)) return true;
    return !names[0];
}

int main(int argc, char **argv)
{
    const char *only = NULL;
    bool list = false;
    const option options[] = {{"device", .text = &only}, {"list", .flag = &list}};
    char **names =
        parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, argc});

    static const char *const places[] = {"none", "cpu", "cuda"};
    int passed = 0, failed = 0, skipped = 0;
    for (int place = 0; place < LENGTH(places); place++) {
        if (only && strcmp(only, places[place]) != 0) continue;
        for (const test *t = tests; t < tests + test_count; t++) {
            if (t->on_devices != (place > 0) || !is_named(t, names)) continue;
            if (list) {
                printf("%s %s\n", places[place], t->name);
                continue;
            }
            keel_device device = place == 2 ? 0 : KEEL_CPU;
            do run(t, device);
            while (place == 2 && outcome[0] == 'P' && ++device < keel_cuda_count());
            printf("%s %s %s %s\n", outcome, places[place], t->name, detail);
            fflush(stdout);
            ++*(outcome[0] == 'P' ? &passed : outcome[0] == 'F' ? &failed : &skipped);
        }
    }
    if (!list) printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0;
}
