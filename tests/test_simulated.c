/* What only the simulated driver can show: several devices, and failures. */
#include "check.h"
#include "memory/staging.h"
#include "sim/sim.h"

#include <glob.h>
#include <sched.h>

static constexpr int64_t MIB = INT64_C(1) << 20;

const char *simulation_fault(void)
{
    static const char *first;
    if (!first) first = sim_violation();
    return first;
}

static int contexts(void)
{
    sim_counts c = sim_count();
    return c.has_context[0] | c.has_context[1] << 1 | c.has_context[2] << 2;
}

TEST(the_simulation_notices_a_missing_event)
{
    keel_stream *first = stream_on(0), *second = stream_on(0);
    void *block = device_copy(first, NULL, 100);
    OK(keel_fill(second, block, 1, 100));
    CHECK(sim_violation());
    OK(keel_device_wait(0));
}

TEST(work_on_the_cpu_never_starts_the_driver)
{
    KEEL_SCOPE(scope);
    OK(keel_scope_new_stream(&scope));
    OK(keel_stream_current(&stream));
    check_bytes(stream, device_copy(stream, NULL, 100), 100, 0);
    release_deferred();
    OK(keel_device_wait_all());
    OK(keel_pool_trim_all());
    CHECK(keel_device_for_job(1e6) == KEEL_CPU && !sim_count().initialised);
}

TEST(only_devices_that_are_used_get_a_context)
{
    bool possible;
    for (keel_device device = 0; device < SIM_DEVICES; device++) {
        OK(keel_device_get_properties(device, &(keel_device_properties){}));
        OK(keel_peer_possible(0, device, &possible));
    }
    OK(keel_device_wait_all());
    CHECK(contexts() == 0);
    {
        KEEL_SCOPE(scope);
        OK(keel_scope_device(&scope, 1));
        CUdevice current;
        CHECK(cuCtxGetDevice(&current) == CUDA_SUCCESS && current == 1);
        stream = stream_on(1);
        device_copy(stream, NULL, MIB);
    }
    CUcontext current;
    OK(keel_device_wait_all());
    CHECK(contexts() == 2 && sim_count().pending == 0 &&
          cuCtxGetCurrent(&current) == CUDA_SUCCESS && !current);
}

TEST(the_current_device_is_the_callers_and_stays_so)
{
    CUcontext theirs;
    CHECK(cuInit(0) == CUDA_SUCCESS && cuDevicePrimaryCtxRetain(&theirs, 2) == CUDA_SUCCESS &&
          cuCtxSetCurrent(theirs) == CUDA_SUCCESS);
    CHECK(keel_device_current() == 2);
    stream = stream_on(0);
    check_bytes(stream, device_copy(stream, NULL, MIB), MIB, 0);
    OK(keel_device_wait(0));
    CHECK(keel_device_current() == 2);
    sim_prohibit(1);
    KEEL_SCOPE(scope);
    REFUSED(KEEL_ERR_BACKEND, "cuDevicePrimaryCtxRetain", keel_scope_device(&scope, 1));
    CHECK(keel_device_current() == 2 && !scope.entered);
}

TEST(choice_takes_the_first_device_that_suits)
{
    keel_device device;
    CHECK(keel_cuda_count() == SIM_DEVICES);
    sim_fail("cuDeviceGetName", 0, CUDA_ERROR_UNKNOWN);
    REFUSED(KEEL_ERR_BACKEND, "cannot read the properties of cuda:0",
            keel_device_choose(350, 0, &device));
    sim_prohibit(0);
    keel_set_error("%s", "");
    /* 5.0 is above 3.5, though its minor number is not. */
    CHECK(keel_device_choose(350, 0, &device) == KEEL_OK && device == 1 &&
          keel_device_current() == 1 && !*keel_last_error());
    sim_prohibit(2);
    REFUSED(KEEL_ERR_UNAVAILABLE, "cuda:0 refused a context", keel_device_choose(900, 0, NULL));
}

TEST(choice_by_free_memory_leaves_no_context_behind)
{
    CUcontext theirs;
    CUdeviceptr hoard;
    keel_device device;
    CHECK(keel_device_choose(0, 600 * MIB, &device) == KEEL_OK && device == 2 && contexts() == 4);
    CHECK(cuDevicePrimaryCtxRetain(&theirs, 0) == CUDA_SUCCESS &&
          cuCtxSetCurrent(theirs) == CUDA_SUCCESS);
    CHECK(cuMemAlloc(&hoard, 400 * MIB) == CUDA_SUCCESS &&
          cuDevicePrimaryCtxRelease(0) == CUDA_SUCCESS);
    CHECK(keel_device_choose(0, 300 * MIB, &device) == KEEL_OK && device == 1 && contexts() == 6);
    REFUSED(KEEL_ERR_UNAVAILABLE, "cuda:0 has only 512 MiB; cuda:1 has 5.0",
            keel_device_choose(900, 2000 * MIB, NULL));
}

TEST(the_configuration_comes_from_the_driver)
{
    char text[1024];
    set_variable("SIM_VERSION", "12040");
    OK(keel_device_describe(1, text, sizeof text));
    CHECK(strcmp(text,
                 "Device: cuda:1\nName: Simulated 1\nTotal memory: 384 MiB\nFree memory: 384 MiB\n"
                 "CUDA version: 12.4\nCompute capability: 5.0\nWarp size: 32\n"
                 "Max threads per block: 1001\nMax block size: 1002 1003 1004\n"
                 "Max grid size: 1005 1006 1007\nSM count: 1016\nMemory pools supported: No\n") ==
          0);
}

TEST(a_failed_context_names_the_step_and_frees_everything)
{
    keel_context context = {};
    OK(keel_device_set(0));
    sim_fail("cuStreamCreate", 1, CUDA_ERROR_OUT_OF_MEMORY);
    REFUSED(KEEL_ERR_MEMORY, "second stream: the CUDA driver failed in cuStreamCreate",
            keel_context_init(&context));
    CHECK(!context.streams[0] && sim_count().streams == 0);
}

TEST(peers_are_directed_and_the_switch_can_be_undone)
{
    bool reaches;
    for (int from = 0; from < SIM_DEVICES; from++)
        for (int to = 0; to < SIM_DEVICES; to++)
            CHECK(keel_peer_possible(from, to, &reaches) == KEEL_OK &&
                  reaches == (from == to || (from == 0 && to == 1)));
    REFUSED(KEEL_ERR_UNAVAILABLE, "out of range", keel_peer_possible(0, 3, &reaches));

    keel_stream *first = stream_on(0), *second = stream_on(1);
    void *a = device_copy(first, NULL, 100), *b = device_copy(second, NULL, 100);
    sim_fail("cuCtxEnablePeerAccess", 0, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
    CHECK(keel_peer_enable(0, 1, &reaches) == KEEL_OK && reaches && sim_failed());
    KEEL_SCOPE(scope);
    CUcontext peer;
    OK(keel_scope_device(&scope, 0));
    CHECK(cuDevicePrimaryCtxRetain(&peer, 1) == CUDA_SUCCESS &&
          cuCtxEnablePeerAccess(peer, 0) == CUDA_SUCCESS);
    for (int round = 0; round < 3; round++) {
        keel_peer_forbid(round == 1);
        long before = sim_count().peer_copies;
        OK(keel_copy_between(first, a, second, b, 100));
        CHECK(sim_count().peer_copies - before == (round != 1));
    }
}

/* No kernel runs here, so the bytes arrive only by the driver's copy. */
TEST(a_large_rectangle_from_another_gpu_is_left_to_the_driver)
{
    const int64_t rows = 16;
    keel_stream *other = stream_on(1);
    stream = stream_on(0);
    void *from = device_copy(other, NULL, rows * (MIB + 8)),
         *to = device_copy(stream, NULL, rows * MIB);
    OK(keel_fill(other, from, 7, rows * (MIB + 8)));
    OK(keel_stream_wait(other));
    OK(keel_copy_2d(stream, to, from, (keel_rectangle){MIB, rows, MIB, MIB + 8}));
    check_bytes(stream, to, rows * MIB, 7);
}

TEST(waiting_returns_the_streams_error_and_a_failed_launch_its_own)
{
    keel_kernel *kernel;
    stream = stream_on(0);
    sim_fail("cuStreamSynchronize", 0, CUDA_ERROR_ILLEGAL_ADDRESS);
    REFUSED(KEEL_ERR_BACKEND, "(700)", keel_stream_wait(stream));
    OK(keel_kernel_adopt(0, &kernel, &kernel));
    keel_status status = keel_kernel_launch(kernel, stream, &(keel_launch){{1}, {2048}}, NULL);
    OK(keel_kernel_launch(kernel, stream, &(keel_launch){{1}, {32}}, NULL));
    REFUSED(KEEL_ERR_BACKEND, "(2048, 1, 1) threads", status);
    REFUSED(KEEL_ERR_ARG, "another device",
            keel_kernel_launch(kernel, stream_on(1), &(keel_launch){{1}, {32}}, NULL));
    keel_kernel_destroy(kernel);
}

TEST(the_pools_fast_path_calls_no_driver)
{
    use_pool(0, KEEL_POOL_SLABS, 0);
    stream = stream_on(0);
    OK(keel_free(stream, block_of(stream, MIB)));
    long before = sim_count().calls;
    for (int i = 1; i < 100; i++) OK(keel_free(stream, block_of(stream, i * INT64_C(1000))));
    CHECK(sim_count().calls == before);
}

TEST(memory_of_destroyed_raw_streams_is_reused_without_touching_them)
{
    use_pool(0, KEEL_POOL_SLABS, 0);
    OK(keel_device_set(0));
    CUstream streams[2];
    void *block;
    for (int i = 0; i < 100; i++) {
        CHECK(cuStreamCreate(&streams[0], 0) == CUDA_SUCCESS);
        OK(keel_native_alloc(0, streams[0], 2 * MIB, &block));
        CHECK(cuMemsetD8Async((CUdeviceptr)block, 1, 2 * MIB, streams[0]) == CUDA_SUCCESS);
        OK(keel_native_free(0, streams[0], block));
        CHECK(cuStreamDestroy(streams[0]) == CUDA_SUCCESS);
    }
    CHECK(stats_of(0).reserved_peak == 2 * MIB);

    /* Two live streams soon stop taking the memory from each other, and so stop waiting. */
    for (int i = 0; i < 2; i++) CHECK(cuStreamCreate(&streams[i], 0) == CUDA_SUCCESS);
    for (int i = 0; i < 20; i++) {
        OK(keel_native_alloc(0, streams[i % 2], 2 * MIB, &block));
        CHECK(cuMemsetD8Async((CUdeviceptr)block, 1, 256, streams[i % 2]) == CUDA_SUCCESS);
        OK(keel_native_free(0, streams[i % 2], block));
    }
    CHECK(sim_count().pending >= 16);
}

TEST(a_block_freed_on_a_reused_handle_is_handed_on_only_after_the_new_streams_work)
{
    use_pool(0, KEEL_POOL_SLABS, 0);
    OK(keel_device_set(0));
    CUstream old, reused;
    void *block;
    CHECK(cuStreamCreate(&old, 0) == CUDA_SUCCESS);
    for (int i = 0; i < 3; i++) {
        long before = sim_count().calls;
        OK(keel_native_alloc(0, old, 2 * MIB, &block));
        if (i < 2) OK(keel_native_free(0, old, block));
        CHECK(i != 1 || sim_count().calls - before == 3);
    }
    CHECK(cuStreamDestroy(old) == CUDA_SUCCESS);
    CHECK(cuStreamCreate(&reused, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS && reused == old);
    CHECK(cuMemsetD8Async((CUdeviceptr)block, 1, 2 * MIB, reused) == CUDA_SUCCESS);
    OK(keel_native_free(0, reused, block));

    stream = stream_on(0);
    CHECK(block_of(stream, 2 * MIB) == block);
    OK(keel_fill(stream, block, 2, 2 * MIB));
    check_bytes(stream, block, 2 * MIB, 2);
    OK(keel_free(stream, block));
    CHECK(cuStreamDestroy(reused) == CUDA_SUCCESS);
}

TEST(a_callers_global_capture_survives_the_pool)
{
    use_pool(0, KEEL_POOL_SLABS, 0);
    OK(keel_device_set(0));
    keel_stream *captured = stream_on(0), *other = stream_on(0), *joined = stream_on(0);
    keel_event *fork = event_on(0, false);
    CUgraph graph;
    void *cached = block_of(captured, MIB), *cached_too = block_of(joined, MIB);
    OK(keel_free(captured, cached));
    OK(keel_free(joined, cached_too));

    CHECK(cuStreamBeginCapture(keel_stream_native(captured), CU_STREAM_CAPTURE_MODE_GLOBAL) ==
          CUDA_SUCCESS);
    OK(keel_event_record(fork, captured));
    OK(keel_stream_wait_event(joined, fork));
    void *inside = block_of(captured, MIB), *inside_too = block_of(joined, MIB);
    CHECK(inside != cached && inside_too != cached_too);
    OK(keel_free(other, block_of(other, MIB)));
    OK(keel_free(captured, inside));
    OK(keel_free(captured, inside_too));
    CHECK(cuStreamEndCapture(keel_stream_native(captured), &graph) == CUDA_SUCCESS &&
          cuGraphDestroy(graph) == CUDA_SUCCESS);
}

TEST(a_full_device_is_reported_with_its_numbers)
{
    void *block;
    stream = stream_on(1);
    device_copy(stream, NULL, 300 * MIB);
    REFUSED(KEEL_ERR_MEMORY,
            "out of memory on cuda:1: 104857600 bytes requested, 88080384 free of 402653184",
            keel_alloc(stream, 100 * MIB, &block));
    REFUSED(KEEL_ERR_UNAVAILABLE, "cannot be growable",
            keel_pool_configure(1, KEEL_DEVICE_MEMORY, &(keel_pool_options){KEEL_POOL_GROWABLE}));
}

static int threads_running(void)
{
    glob_t tasks;
    CHECK(glob("/proc/self/task/*", 0, NULL, &tasks) == 0);
    int count = (int)tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

TEST(copy_threads_start_on_demand_within_the_affinity_mask)
{
    cpu_set_t all, one;
    CHECK(sched_getaffinity(0, sizeof all, &all) == 0);
    if (CPU_COUNT(&all) < 2) SKIP("it needs two processors");
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    stream = stream_on(0);
    int before = threads_running();
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
    check_bytes(stream, device_copy(stream, zeroed(16 * MIB, 1), 16 * MIB), 16 * MIB, 0);
    CHECK(threads_running() == before && sched_setaffinity(0, sizeof all, &all) == 0);
    device_copy(stream, zeroed(16 * MIB, 1), 16 * MIB);
    CHECK(threads_running() > before);
}

/* A bit of everything. Whatever fails, it gives back all that it got. */
static keel_status tour(char *host, int64_t bytes)
{
    keel_status status;
    keel_stream *first = NULL, *second = NULL;
    keel_graph *graph = NULL;
    void *a = NULL, *b = NULL;
    KEEL_TRY(keel_stream_create(0, &first));
    KEEL_TRY(keel_stream_create(2, &second));
    KEEL_TRY(keel_alloc(first, bytes, &a));
    KEEL_TRY(keel_alloc(second, bytes, &b));
    KEEL_TRY(keel_upload(first, a, memset(host, 1, (size_t)bytes), bytes));
    KEEL_TRY(keel_copy_between(second, b, first, a, bytes));
    KEEL_TRY(keel_capture_begin(second));
    keel_status filled = keel_fill(second, b, 2, 1);
    KEEL_TRY(keel_capture_end(second, &graph));
    KEEL_TRY(filled);
    KEEL_TRY(keel_graph_launch(graph, second));
    KEEL_TRY(keel_download(second, memset(host, 0, (size_t)bytes), b, bytes));
    CHECK(host[0] == 2 && host[1] == 1 && host[bytes - 1] == 1);
done:
    keel_graph_destroy(graph);
    /* A free that fails has changed nothing, and can be repeated. */
    if (keel_free(first, a) != KEEL_OK) OK(keel_free(first, a));
    if (keel_free(second, b) != KEEL_OK) OK(keel_free(second, b));
    keel_stream_destroy(first);
    keel_stream_destroy(second);
    return status;
}

static void fail_each_call(keel_pool_source source)
{
    char *host = zeroed(MIB, 1);
    keel__worth_staging(INT32_MAX); /* so that every tour goes through the ring */
    use_pool(0, source, 0);
    use_pool(2, source, 0);
    long call = 0;
    for (bool failed = true; failed; call++) {
        sim_fail(NULL, call, call % 2 ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN);
        keel_status status = tour(host, 300 << 10);
        failed = sim_failed();
        CHECK(status == KEEL_OK || failed);
        OK(keel_pool_trim_all());
        OK(keel_device_wait_all());
        sim_counts left = sim_count();
        if (left.streams || left.events || left.allocations)
            FAIL("failing call %ld leaves %ld streams, %ld events and %ld allocations", call,
                 left.streams, left.events, left.allocations);
    }
    CHECK(call > 30);
}

TEST(any_failing_call_leaks_nothing_with_slabs)
{
    fail_each_call(KEEL_POOL_SLABS);
}

TEST(any_failing_call_leaks_nothing_with_growable)
{
    fail_each_call(KEEL_POOL_GROWABLE);
}

TEST(any_failing_call_leaks_nothing_with_the_drivers_pool)
{
    fail_each_call(KEEL_POOL_DRIVER);
}

TEST(objects_can_be_released_after_the_driver_has_shut_down)
{
    stream = stream_on(0);
    event_on(0, false);
    void *block = block_of(stream, MIB);
    sim_shut_down();
    OK(keel_free(stream, block));
    OK(keel_native_free(0, keel_stream_native(stream), &block));
    OK(keel_pool_trim_all());
    REFUSED(KEEL_ERR_UNAVAILABLE, "shut down", keel_stream_wait(stream));
}
