/* Devices, streams, scopes, events and graphs. No kernels: the simulated driver runs these too. */
#include "check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(device_names_parse)
{
    keel_device device;
    CHECK(keel_device_parse("CPU", &device) == KEEL_OK && device == KEEL_CPU);
    CHECK(keel_device_parse("cuda", &device) == KEEL_OK && device == 0);
    CHECK(keel_device_parse("cuda:12", &device) == KEEL_OK && device == 12);
    static const char *const wrong[] = {
        "", "gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999"};
    for (int i = 0; i < LENGTH(wrong); i++)
        REFUSED(KEEL_ERR_ARG, "is not a device", keel_device_parse(wrong[i], &device));
}

TEST(missing_devices_are_told_apart)
{
    int count = keel_cuda_count();
    keel_stream *borrowed;
    CHECK((count == 0) == (keel_cuda_unavailable() != NULL));
    const char *why =
        count ? text_of("the GPUs are cuda:0 to cuda:%d", count - 1) : keel_cuda_unavailable();
    REFUSED(KEEL_ERR_UNAVAILABLE, why, keel_device_validate(count));
    REFUSED(KEEL_ERR_UNAVAILABLE, "keel_stream_borrow: cuda:99",
            keel_stream_borrow(99, NULL, &borrowed));
    REFUSED(KEEL_ERR_ARG, "keel_stream_borrow: cpu is not a CUDA device",
            keel_stream_borrow(KEEL_CPU, NULL, &borrowed));
    REFUSED(KEEL_ERR_ARG, "-2 is not a device", keel_device_validate(-2));
    REFUSED(KEEL_ERR_UNAVAILABLE,
            count ? "no GPU has compute capability 99.0" : "no GPU to choose from",
            keel_device_choose(9900, 0, NULL));
    OK(keel_device_wait_all());
}

DEVICE_TEST(devices_describe_themselves)
{
    keel_device device = keel_stream_device(stream);
    keel_device_properties p;
    int64_t available;
    char text[1024];
    OK(keel_device_get_properties(device, &p));
    OK(keel_device_free_bytes(device, &available));
    OK(keel_device_describe(device, text, sizeof text));
    CHECK(p.processors > 0 && available > 0 && available <= p.memory_bytes);
    CHECK(strstr(text, p.name) &&
          strstr(text, text_of("Total memory: %d MiB", (int)(p.memory_bytes >> 20))));
    CHECK(device == KEEL_CPU ? !p.pools_supported
                             : p.sm.warp_threads == 32 && p.texture_alignment > 0 &&
                                   p.cache_bytes > 0 && strstr(text, "Max grid size"));
    REFUSED(KEEL_ERR_ARG, "not 10", keel_device_describe(device, text, 10));
}

static keel_stream *current_stream(void)
{
    keel_stream *stream;
    OK(keel_stream_current(&stream));
    return stream;
}

static keel_stream *default_stream(keel_device device)
{
    keel_stream *stream;
    OK(keel_stream_default(device, &stream));
    return stream;
}

static keel_status leave_early(keel_stream *stream, keel_stream **inside)
{
    KEEL_SCOPE(outer);
    KEEL_PASS(keel_scope_stream(&outer, stream));
    KEEL_SCOPE(inner);
    KEEL_PASS(keel_scope_new_stream(&inner));
    KEEL_PASS(keel_stream_current(inside));
    KEEL_SCOPE(failed);
    return keel_scope_device(&failed, 99);
}

static void *ask_current_stream(void *answer)
{
    keel_stream_current(answer);
    return NULL;
}

DEVICE_TEST(scopes_nest_and_restore_also_across_an_early_return)
{
    keel_device device = keel_stream_device(stream), before = keel_device_current();
    keel_stream *seen = NULL;
    CHECK(current_stream() == default_stream(before));
    {
        KEEL_SCOPE(scope);
        OK(keel_scope_stream(&scope, stream));
        CHECK(keel_device_current() == device && current_stream() == stream);
        REFUSED(KEEL_ERR_UNAVAILABLE, "cuda:99", leave_early(stream_on(KEEL_CPU), &seen));
        CHECK(seen && seen != stream && keel_device_current() == device &&
              current_stream() == stream);

        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, ask_current_stream, &seen) == 0 &&
              pthread_join(thread, NULL) == 0);
        CHECK(seen == default_stream(KEEL_CPU));

        /* The current stream follows a switch of device. */
        KEEL_SCOPE(host);
        OK(keel_scope_device(&host, KEEL_CPU));
        CHECK(keel_stream_device(current_stream()) == KEEL_CPU);
    }
    CHECK(keel_device_current() == before && current_stream() == default_stream(before));
}

DEVICE_TEST(a_context_binds_the_current_device_once)
{
    keel_context context = {};
    {
        KEEL_SCOPE(scope);
        OK(keel_scope_device(&scope, keel_stream_device(stream)));
        OK(keel_context_init(&context));
    }
    keel_context first = context;
    OK(keel_context_init(&context));
    CHECK(context.streams[0] == first.streams[0] && context.streams[1] &&
          context.streams[1] != context.streams[0]);
    CHECK(context.device == keel_stream_device(stream) &&
          keel_stream_device(context.streams[1]) == context.device);
    keel_context_release(&context);
}

DEVICE_TEST(events_order_and_time_streams)
{
    keel_device device = keel_stream_device(stream);
    keel_stream *other = stream_on(device);
    keel_event *start = event_on(device, true), *end = event_on(device, true),
               *untimed = event_on(device, false);
    void *memory = device_copy(stream, NULL, 1 << 24);
    bool done = false;
    double seconds = -1;
    CHECK(keel_event_done(start, &done) == KEEL_OK && done);
    OK(keel_event_record(start, stream));
    OK(keel_fill(stream, memory, 3, 1 << 24));
    OK(keel_event_record(end, stream));
    OK(keel_event_record(untimed, stream));
    OK(keel_stream_wait_event(other, end));
    check_bytes(other, memory, 1 << 24, 3);
    CHECK(keel_event_done(end, &done) == KEEL_OK && done);
    CHECK(keel_event_seconds(start, end, &seconds) == KEEL_OK && seconds >= 0);
    REFUSED(KEEL_ERR_ARG, "two timed events", keel_event_seconds(start, untimed, &seconds));
    OK(keel_stream_wait_event(stream_on(KEEL_CPU), untimed));
}

DEVICE_TEST(graphs_record_work_and_replay_it)
{
    char *memory = device_copy(stream, NULL, 200), host[100];
    keel_graph *graph;
    REFUSED(KEEL_ERR_ARG, "no keel_capture_begin", keel_capture_end(stream, &graph));
    OK(keel_capture_begin(stream));
    OK(keel_copy(stream, memory + 100, memory, 100));
    OK(keel_fill(stream, memory, 9, 100));
    REFUSED(KEEL_ERR_ARG, "capturing", keel_stream_wait(stream));
    REFUSED(KEEL_ERR_ARG, "capturing", keel_download(stream, host, memory, 100));
    OK(keel_capture_end(stream, &graph));
    check_bytes(stream, memory, 200, 0);
    for (int launch = 0; launch < 2; launch++) {
        OK(keel_graph_launch(graph, stream));
        check_bytes(stream, memory + 100, 100, launch ? 9 : 0);
    }
    keel_graph_destroy(graph);
}

DEVICE_TEST(a_forked_child_keeps_the_cpu_and_is_told_why_it_has_no_gpu)
{
    const int64_t bytes = 8 << 20; /* enough for several threads */
    void *memory = device_copy(stream, NULL, bytes);
    pid_t child = fork();
    if (child == 0) {
        keel_status status = keel_fill(stream, memory, 1, bytes);
        bool told = status == KEEL_ERR_UNAVAILABLE && strstr(keel_last_error(), "forked") &&
                    keel_cuda_count() == 0;
        _exit(keel_stream_device(stream) == KEEL_CPU ? status != KEEL_OK : !told);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static int count_call(int *calls, int code)
{
    ++*calls;
    return code;
}

TEST(check_macros_name_the_place_and_the_vendor_and_need_no_cuda)
{
    int calls = 0;
    OK(KEEL_CHECK_CUDA(count_call(&calls, 0)));
    OK(KEEL_CHECK_LAST("nothing"));
    keel_status status = KEEL_CHECK_CUDA(1);
    const char *expected = text_of("test_runtime.c:%d: the CUDA runtime", __LINE__ - 1);
    REFUSED(KEEL_ERR_BACKEND, expected, status);
    REFUSED(KEEL_ERR_MEMORY, "the CUDA driver failed in count_call",
            KEEL_CHECK_DRIVER(count_call(&calls, 2)));
    REFUSED(KEEL_ERR_BACKEND, "cuBLAS failed in 13: CUBLAS_STATUS_EXECUTION_FAILED",
            KEEL_CHECK_BLAS(13));
    REFUSED(KEEL_ERR_ARG, "test_runtime.c:", KEEL_CHECK(keel_stream_wait(NULL)));
    CHECK(calls == 2 && strstr(keel_blas_status_name(16), "LICENSE_ERROR") &&
          strstr(keel_blas_status_name(5), "unknown"));
}
