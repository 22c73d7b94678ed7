#include "check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: keel-tests [NAME...] [--device cpu|cuda|none] [--list]\n"
    "\n"
    "Runs the tests whose names contain a NAME. `none` selects those that need no device.\n";

#ifdef __SANITIZE_THREAD__
/* OpenBLAS lends its buffers to one thread after another, under a lock that the sanitizer cannot
 * see. */
[[gnu::visibility("default")]] const char *__tsan_default_suppressions(void)
{
    return "race:libopenblas";
}
#endif

enum { MAX_TESTS = 1024, MAX_DEFERRED = 1 << 14 };

typedef struct test {
    const char *name;
    test_function *function;
    int places;
} test;

static test tests[MAX_TESTS];
static int test_count;

static struct {
    void (*release)(void *);
    void *object;
} deferred[MAX_DEFERRED];
static int deferred_count;

static jmp_buf test_end;
typedef struct outcome {
    const char *verdict;
    char detail[4096];
    int devices;
} outcome;
static outcome *result; /* shared with child processes */

void register_test(const char *name, test_function *function, int places)
{
    if (test_count == MAX_TESTS) abort();
    tests[test_count++] = (test){name, function, places};
}

void end_test(const char *verdict, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->detail, sizeof result->detail, format, arguments);
    va_end(arguments);
    for (char *c = result->detail; (c = strchr(c, '\n'));) *c = ' ';
    result->verdict = verdict;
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

static void check_nothing_is_left(void)
{
    int64_t live;
    OK(keel_pool_report(NULL, &live));
    if (live != 0) FAIL("%d blocks of the pool were not freed", (int)live);
    if (simulation_fault && simulation_fault()) FAIL("%s", simulation_fault());
}

static void run_here(const test *t, keel_device device)
{
    static keel_stream *stream; /* static, to keep its value across longjmp */
    stream = NULL;
    *result = (outcome){"PASS"};
    if (setjmp(test_end) == 0) {
        if (device != KEEL_CPU && keel_cuda_count() == 0) SKIP(keel_cuda_unavailable());
        result->devices = device == KEEL_CPU ? 0 : keel_cuda_count();
        if (t->places != ON_NOTHING) OK(keel_stream_create(device, &stream));
        t->function(stream);
        release_deferred();
        check_nothing_is_left();
    }
    release_deferred();
    keel_stream_destroy(stream);
}

/* A driver starts only once in a process, so each simulated test gets a process of its own. */
static void run(const test *t, keel_device device)
{
    pid_t child = simulation_fault ? fork() : 0;
    if (child == 0) run_here(t, device);
    if (child == 0 && simulation_fault) exit(0);
    int status = 0;
    if (child < 0 || (child > 0 && (waitpid(child, &status, 0) < 0 || status != 0)))
        *result = (outcome){"FAIL", "its process ended badly"};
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
    result = mmap(NULL, sizeof *result, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (result == MAP_FAILED) abort();
    int passed = 0, failed = 0, skipped = 0;
    for (int place = 0; place < LENGTH(places); place++) {
        if (only && strcmp(only, places[place]) != 0) continue;
        for (const test *t = tests; t < tests + test_count; t++) {
            if (!(t->places >> place & 1) || !is_named(t, names)) continue;
            if (list) {
                printf("%s %s\n", places[place], t->name);
                continue;
            }
            keel_device device = place == 2 ? 0 : KEEL_CPU;
            do run(t, device);
            while (place == 2 && result->verdict[0] == 'P' && ++device < result->devices);
            printf("%s %s %s %s\n", result->verdict, places[place], t->name, result->detail);
            fflush(stdout);
            ++*(result->verdict[0] == 'P'   ? &passed
                : result->verdict[0] == 'F' ? &failed
                                            : &skipped);
        }
    }
    if (!list) printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed > 0;
}
