/* Whole solves when memory runs out, on many threads, and very many times. The linker sends this
 * program's allocations, and so keel's, through the functions here. */
#include "camera.h"
#include "samples.h"
#include "scene.h"

#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>

extern const char camera_source[];

static thread_local int64_t until_failure; /* 0 for never */
static atomic_llong live_blocks;

static bool fails(void)
{
    if (until_failure == 0) return false;
    if (--until_failure > 0) return false;
    errno = ENOMEM;
    return true;
}

static void *counted(void *memory)
{
    live_blocks += memory != NULL;
    return memory;
}

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return fails() ? NULL : counted(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails() ? NULL : counted(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return fails() ? NULL : counted(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text)
{
    return fails() ? NULL : counted(__real_strdup(text));
}

WRAP(void *, realloc, void *old, size_t size)
{
    if (fails()) return NULL;
    return old ? __real_realloc(old, size) : counted(__real_realloc(old, size));
}

WRAP(int, posix_memalign, void **out, size_t alignment, size_t size)
{
    int error = fails() ? ENOMEM : __real_posix_memalign(out, alignment, size);
    live_blocks += error == 0;
    return error;
}

WRAP(int, vasprintf, char **out, const char *format, va_list arguments)
{
    int length = fails() ? -1 : __real_vasprintf(out, format, arguments);
    live_blocks += length >= 0;
    return length;
}

WRAP(void, free, void *memory)
{
    live_blocks -= memory != NULL;
    __real_free(memory);
}

/* A problem with a known answer, for each kind of whole solve. None of them is changed. */
typedef struct task {
    keel_device device;
    const sample *blocks;
    const double *b, *x; /* with D = 1 */
    const char *file;
    const scene *scene;
    double cost;
} task;

static keel_status expect(const double *got, const double *expected, int64_t count, double within)
{
    for (int64_t i = 0; i < count; i++)
        if (!(fabs(got[i] - expected[i]) <= within * (1 + fabs(expected[i]))))
            return KEEL_FAIL(KEEL_ERR_NUMERIC, "value %d is %g, not %g", (int)i, got[i],
                             expected[i]);
    return KEEL_OK;
}

/* `d` may be NULL. */
static keel_status solve_and_check(keel_sparse *a, keel_method method, const keel_vector *d,
                                   const double *b, const double *expected, int64_t cols)
{
    keel_status status;
    keel_solver *solver = NULL;
    double x[4096] = {};
    int64_t rows = keel_sparse_rows(a);
    KEEL_TRY(keel_solver_create(a, &(keel_solver_options){method}, &solver));
    KEEL_TRY(keel_solver_solve_view(solver, keel_column_major(NULL, KEEL_F64, b, rows, 1, rows),
                                    keel_column_major(NULL, KEEL_F64, x, cols, 1, cols),
                                    &(keel_solve_options){d}, NULL));
    KEEL_TRY(expect(x, expected, cols, 1e-7));
done:
    keel_solver_destroy(solver);
    return status;
}

static const keel_triplets small = {
    2, 2, 5, (int32_t[]){1, 0, 0, 1, 1}, (int32_t[]){1, 0, 1, 0, 1}, (double[]){1, 4, 1, 1, 2}};

static keel_status solve_small(keel_stream *stream, const keel_triplets *entries,
                               keel_method method)
{
    keel_sparse *a;
    KEEL_PASS(keel_sparse_from_triplets(stream, entries, NULL, &a));
    keel_status status = solve_and_check(a, method, NULL, (double[]){6, 7}, (double[]){1, 2}, 2);
    keel_sparse_destroy(a);
    return status;
}

static keel_status solve_file(keel_stream *stream, const task *t)
{
    keel_status status;
    keel_triplets entries = {};
    KEEL_TRY(keel_mtx_write(t->file, &small));
    KEEL_TRY(keel_mtx_read(t->file, NULL, &entries));
    for (keel_method method = 0; method <= KEEL_METHOD_SVD; method++)
        KEEL_TRY(solve_small(stream, &entries, method));
done:
    keel_triplets_release(&entries);
    return status;
}

static keel_status solve_blocks(keel_stream *stream, const task *t)
{
    keel_status status;
    keel_sparse *a = NULL;
    keel_vector *d = NULL;
    KEEL_TRY(keel_sparse_from_structure(stream, &t->blocks->structure, NULL, &a));
    KEEL_TRY(keel_sparse_set_values(a, KEEL_F64, t->blocks->values));
    KEEL_TRY(keel_vector_create(stream, KEEL_F64, keel_sparse_cols(a), NULL, &d));
    KEEL_TRY(keel_vector_fill(d, 1));
    KEEL_TRY(solve_and_check(a, KEEL_METHOD_SCHUR, d, t->b, t->x, keel_sparse_cols(a)));
    KEEL_TRY(solve_and_check(a, KEEL_METHOD_DENSE_SCHUR, d, t->b, t->x, keel_sparse_cols(a)));
done:
    keel_vector_destroy(d);
    keel_sparse_destroy(a);
    return status;
}

static keel_status adjust(keel_stream *stream, const scene *s, double *cameras, double *points,
                          double *cost)
{
    const keel_parameters parameters[] = {{{s->camera_count, CAMERA_SIZE}, cameras},
                                          {{s->point_count, POINT_SIZE}, points}};
    const keel_residuals residuals = {
        {s->observation_count, PIXEL_SIZE, 2, {0, 1}, {s->camera_of, s->point_of}},
        {reprojection_error, camera_source, "reprojection_error"},
        PIXEL_SIZE,
        s->pixels};
    keel_minimize_summary summary = {};
    keel_status status = keel_minimize(stream, &(keel_problem){2, 1, parameters, &residuals},
                                       &(keel_minimize_options){.cost_tolerance = 0.5}, &summary);
    *cost = summary.final_cost;
    return status;
}

enum { CAMERAS = 6, POINTS = 60 };

static keel_status adjust_copy(keel_stream *stream, const scene *s, double *cost)
{
    double cameras[CAMERA_SIZE * CAMERAS], points[POINT_SIZE * POINTS];
    return adjust(stream, s, memcpy(cameras, s->cameras, sizeof cameras),
                  memcpy(points, s->points, sizeof points), cost);
}

static keel_status solve_scene(keel_stream *stream, const task *t)
{
    double cost;
    KEEL_PASS(adjust_copy(stream, t->scene, &cost));
    return expect(&cost, &t->cost, 1, 1e-4);
}

typedef keel_status whole_solve(keel_stream *stream, const task *t);
static whole_solve *const whole_solves[] = {solve_file, solve_blocks, solve_scene};

static keel_status on_new_stream(whole_solve *solve, const task *t)
{
    keel_stream *stream;
    KEEL_PASS(keel_stream_create(t->device, &stream));
    keel_status status = solve(stream, t);
    keel_stream_destroy(stream);
    return status;
}

static void release_scene(void *s)
{
    scene_release(s);
}

static scene *scene_of(int64_t cameras, int64_t points)
{
    scene *s = zeroed(1, sizeof *s);
    defer(release_scene, s);
    OK(scene_generate(&(scene_recipe){cameras, points, 3, 1}, s));
    return s;
}

static task task_on(keel_stream *stream)
{
    uint64_t random = 1;
    const sample *m = draw_sample(NULL, GROUPS_BUNDLE, NULL, &random);
    dense transpose = dense_transpose(m->reference),
          normal = dense_product(transpose, m->reference);
    CHECK(normal.cols <= 4096);
    for (int64_t j = 0; j < normal.cols; j++) normal.at[j * normal.cols + j] += 1;
    const double *b = random_values(&random, transpose.cols);
    task t = {keel_stream_device(stream),
              m,
              b,
              dense_solve(normal, dense_multiply(transpose, b)),
              text_of("%s/a.mtx", temporary_folder()),
              scene_of(CAMERAS, POINTS)};
    OK(adjust_copy(stream, t.scene, &t.cost));
    return t;
}

/* A run may get round its failure, as the pool does by trying again. */
static void fail_each_allocation(whole_solve *solve, const task *t)
{
    OK(on_new_stream(solve, t));
    OK(keel_pool_trim(KEEL_CPU));
    int64_t before = live_blocks, errors = 0;
    for (int64_t k = 1, failed = true; failed; k++) {
        until_failure = k;
        keel_status status = on_new_stream(solve, t);
        failed = until_failure == 0;
        until_failure = 0;
        errors += status != KEEL_OK;
        if (status != KEEL_OK &&
            (status != KEEL_ERR_MEMORY || !failed || !strstr(keel_last_error(), "memory")))
            FAIL("allocation %d: %s, %s", (int)k, keel_status_name(status), keel_last_error());
        OK(on_new_stream(solve, t));
        OK(keel_pool_trim(KEEL_CPU));
        if (live_blocks != before)
            FAIL("allocation %d leaks %d blocks", (int)k, (int)(live_blocks - before));
    }
    CHECK(errors > 10);
}

TEST(any_allocation_of_a_whole_solve_may_fail)
{
    stream = stream_on(KEEL_CPU);
    CHECK(use_pool(KEEL_CPU, KEEL_POOL_SLABS, 0));
    task t = task_on(stream);
    for (int exact = 0; exact < 2; exact++) {
        if (exact) CHECK(use_pool(KEEL_CPU, KEEL_POOL_DEBUG, 0));
        for (int i = 0; i < LENGTH(whole_solves); i++) fail_each_allocation(whole_solves[i], &t);
    }
}

DEVICE_TEST(under_any_limit_a_solve_fails_cleanly_and_a_smaller_one_works)
{
    keel_device device = keel_stream_device(stream);
    task t = task_on(stream);
    scene *large = scene_of(50, 40000);
    keel_status status = KEEL_ERR_MEMORY;
    int failures = 0;
    for (int64_t limit = 6 << 20; status == KEEL_ERR_MEMORY; limit += 4 << 20) {
        CHECK(use_pool(device, KEEL_POOL_SLABS, limit));
        status = adjust(stream, large, large->cameras, large->points, &(double){});
        failures += status == KEEL_ERR_MEMORY && strstr(keel_last_error(), "under a limit of");
        CHECK(stats_of(device).requested_bytes == 0);
        OK(solve_scene(stream, &t));
    }
    OK(status);
    CHECK(failures >= 5);
}

typedef struct worker {
    task task;
    pthread_t thread;
    char failure[256];
} worker;

static void *work(void *context)
{
    worker *w = context;
    for (int i = 0; i < 3 * LENGTH(whole_solves); i++)
        if (on_new_stream(whole_solves[i % LENGTH(whole_solves)], &w->task) != KEEL_OK)
            snprintf(w->failure, sizeof w->failure, "%s", keel_last_error());
    return NULL;
}

DEVICE_TEST(many_threads_solve_at_once_each_with_its_stream)
{
    worker workers[8];
    task t = task_on(stream);
    for (worker *w = workers; w < workers + LENGTH(workers); w++) {
        *w = (worker){t};
        CHECK(pthread_create(&w->thread, NULL, work, w) == 0);
    }
    for (int i = 0; i < LENGTH(workers); i++) pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < LENGTH(workers); i++)
        if (workers[i].failure[0]) FAIL("%s", workers[i].failure);
}

static keel_status solve_by_iteration(keel_stream *stream, const task *)
{
    return solve_small(stream, &small, KEEL_METHOD_LSMR);
}

/* The heap includes what the driver and the vendors' libraries keep. KEEL_TEST_ROUNDS gives fewer
 * rounds, for compute-sanitizer. */
DEVICE_TEST(ten_thousand_rounds_leave_memory_as_it_was)
{
    task t = task_on(stream);
    int64_t blocks = 0, reserved = 0, heap = 0;
    const char *fewer = getenv("KEEL_TEST_ROUNDS");
    const int64_t warm_up = 500, rounds = fewer ? strtol(fewer, NULL, 10) : 10000;
    for (int round = 0; round < warm_up + rounds; round++) {
        OK(on_new_stream(round % 250 < LENGTH(whole_solves) ? whole_solves[round % 250]
                                                            : solve_by_iteration,
                         &t));
        if (round != warm_up - 1) continue;
        blocks = live_blocks, reserved = stats_of(t.device).reserved_bytes;
        heap = (int64_t)mallinfo2().uordblks;
    }
    CHECK(live_blocks <= blocks + 16 && stats_of(t.device).reserved_bytes <= reserved);
    CHECK((int64_t)mallinfo2().uordblks <= heap + (256 << 10));
}
