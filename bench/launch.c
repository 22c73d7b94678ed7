/* What keel adds to a launch on a GPU, and the loading of a cached kernel. */
#include "bench.h"

#ifdef BENCH_CUDA
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

static const keel_kernel_source source = {
    "extern \"C\" __global__ void touch(int *p) { if (p) *p = 1; }", "touch"};

typedef struct launching {
    keel_stream *stream;
    keel_kernel *kernel;
    typeof(cuLaunchKernel) *driver_launch; // NOLINT(readability-redundant-parentheses): typeof's
    CUfunction function;
    CUstream native;
    void *argument;
} launching;

static keel_status by_keel(void *context)
{
    launching *l = context;
    return keel_kernel_launch(l->kernel, l->stream, &(keel_launch){{1}, {32}},
                              (void *[]){&l->argument});
}

static keel_status by_driver(void *context)
{
    launching *l = context;
    CUresult code = l->driver_launch(l->function, 1, 1, 1, 32, 1, 1, 0, l->native,
                                     (void *[]){&l->argument}, NULL);
    return code == CUDA_SUCCESS ? KEEL_OK : KEEL_CHECK_DRIVER(code);
}

static keel_status load(void *context)
{
    keel_kernel *kernel;
    KEEL_PASS(keel_kernel_compile(keel_stream_device(context), &source, &kernel));
    keel_kernel_destroy(kernel);
    return KEEL_OK;
}

keel_status time_launches(const bench *b)
{
    keel_device device = keel_stream_device(b->stream);
    if (device == KEEL_CPU) return KEEL_OK;
    keel_status status;
    launching l = {b->stream, .native = keel_stream_native(b->stream)};
    void *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    memcpy(&l.driver_launch, &symbol, sizeof symbol);
    KEEL_TRY(keel_kernel_compile(device, &source, &l.kernel));
    l.function = keel_kernel_native(l.kernel);

    /* In turns and the best of each, since the difference is far below the drift. */
    result launch = {"runtime", "launch", "empty kernel", 1, INFINITY};
    for (int turn = 0; turn < 5; turn++) {
        double ours, theirs;
        KEEL_TRY(time_work(b, by_driver, &l, &theirs));
        KEEL_TRY(time_work(b, by_keel, &l, &ours));
        offer_peer(&launch, "cuLaunchKernel", theirs);
        launch.keel_s = fmin(launch.keel_s, ours);
    }
    report(b, &launch);

    result loading = {"runtime", "load", "from the disk cache", 1};
    KEEL_TRY(time_work(b, load, b->stream, &loading.keel_s));
    report(b, &loading);
done:
    keel_kernel_destroy(l.kernel);
    return status;
}
#else
keel_status time_launches(const bench *)
{
    return KEEL_OK;
}
#endif
