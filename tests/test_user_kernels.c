/* Users' kernels and BLAS, on real devices. */
#include "reference.h"

KEEL_RANGE_KERNEL(wave, (double scale, *y;), double x = (double)i;
                  args->y[i] += args->scale * sqrt(x);)

DEVICE_TEST(a_body_written_once_runs_directly_and_from_a_graph)
{
    const int64_t count = 100001;
    keel_vector *y = vector_of(stream, count + 1, NULL);
    keel_graph *graph;
    OK(keel_capture_begin(stream));
    OK(keel_for_each(stream, &wave, count, &(wave_args){10, keel_vector_data(y)}));
    OK(keel_capture_end(stream, &graph));
    OK(keel_for_each(stream, &wave, count, &(wave_args){1, keel_vector_data(y)}));
    OK(keel_for_each(stream, &wave, 0, &(wave_args){1, NULL}));
    for (int i = 0; i < 2; i++) OK(keel_graph_launch(graph, stream));
    double *got = values_of(y), *expected = zeroed(count + 1, sizeof *expected);
    keel_graph_destroy(graph);
    for (int64_t i = 0; i < count; i++) expected[i] = 21 * sqrt((double)i);
    CLOSE(got, expected, count + 1, 1e-15);
}

static const char probe_source[] =
    "#include <keel/device/occupancy.h>\n"
    "#include <keel/device/scratch.h>\n"
    "extern \"C\" __global__ void probe(int64_t *out, int last)\n"
    "{\n"
    "    __shared__ int fixed[STATIC_WORDS];\n"
    "    extern __shared__ int dynamic[];\n"
    "    fixed[threadIdx.x % STATIC_WORDS] = dynamic[last] = ANSWER;\n"
    "    __syncthreads();\n"
    "    keel_sm_limits sm;\n"
    "    keel_sm_limits_of(900, &sm);\n"
    "    size_t bytes, sizes[] = {1, 256, 257, 0};\n"
    "    keel_scratch_layout(NULL, &bytes, 4, sizes, NULL);\n"
    "    out[0] = fixed[0] + dynamic[last];\n"
    "    out[1] = KEEL_PTX_VERSION;\n"
    "    out[2] = keel_occupancy_of(&sm, {256, 64, 0, 1}).blocks_per_sm;\n"
    "    out[3] = bytes;\n"
    "}\n";

static void release_kernel(void *kernel)
{
    keel_kernel_destroy(kernel);
}

static keel_kernel *compiled(keel_stream *stream, const keel_kernel_source *source)
{
    keel_kernel *kernel;
    OK(keel_kernel_compile(keel_stream_device(stream), source, &kernel));
    defer(release_kernel, kernel);
    return kernel;
}

GPU_TEST(compiled_kernels_launch_with_defines_and_all_the_shared_memory)
{
    keel_device device = keel_stream_device(stream);
    const keel_define defines[] = {{"STATIC_WORDS", "250"}, {"ANSWER", "(20 + 1)"}};
    keel_kernel *kernel =
        compiled(stream, &(keel_kernel_source){probe_source, "probe", defines, 2});
    keel_device_properties p;
    keel_kernel_info info;
    int version;
    OK(keel_device_get_properties(device, &p));
    OK(keel_device_ptx_version(device, &version));
    OK(keel_kernel_get_info(kernel, &info));
    CHECK(info.ptx_version == version && info.sm_version == version && version <= p.sm_version);
    CHECK(info.registers > 0 && info.static_shared_bytes >= 1000 &&
          info.static_shared_bytes <= 1024);

    int64_t *out = device_copy(stream, NULL, 32), got[4];
    int shared = p.sm.shared_bytes_per_block - 1024, last = shared / 4 - 1;
    void *arguments[] = {&out, &last};
    keel_status oversized =
        keel_kernel_launch(kernel, stream, &(keel_launch){{1}, {2048}}, arguments);
    OK(keel_kernel_launch(kernel, stream, &(keel_launch){{1}, {1}, (unsigned)shared}, arguments));
    REFUSED(KEEL_ERR_BACKEND, "CUDA_ERROR_INVALID_VALUE", oversized);
    OK(keel_download(stream, got, out, sizeof got));
    CHECK(got[0] == 42 && got[1] == version && got[2] == 4 && got[3] == 1279);
}

GPU_TEST(bad_kernels_are_explained)
{
    keel_device device = keel_stream_device(stream);
    keel_kernel *kernel;
    REFUSED(KEEL_ERR_COMPILE, "\"missing\" is undefined",
            keel_kernel_compile(
                device, &(keel_kernel_source){"__global__ void k() { missing(); }", "k"}, &kernel));
    REFUSED(
        KEEL_ERR_ARG, "extern \"C\"",
        keel_kernel_compile(device, &(keel_kernel_source){"__global__ void k() {}", "k"}, &kernel));
    REFUSED(KEEL_ERR_ARG, "not one line",
            keel_kernel_compile(device,
                                &(keel_kernel_source){"", "k", &(keel_define){"N", "1\nint x;"}, 1},
                                &kernel));
    CHECK(!kernel);
}

GPU_TEST(occupancy_equals_the_drivers)
{
    static const char hungry[] =
        "extern \"C\" __global__ void hungry(volatile float *p)\n"
        "{\n"
        "    float v[N];\n"
        "    _Pragma(\"unroll\") for (int i = 0; i < N; i++) v[i] = p[i];\n"
        "    __syncthreads();\n"
        "    _Pragma(\"unroll\") for (int i = 0; i < N; i++) p[i] = v[N - 1 - i];\n"
        "}\n";
    keel_device_properties p;
    keel_sm_limits table;
    OK(keel_device_get_properties(keel_stream_device(stream), &p));
    if (keel_sm_limits_of(p.sm_version, &table))
        CHECK(table.shared_bytes == p.sm.shared_bytes &&
              table.shared_bytes_per_block == p.sm.shared_bytes_per_block &&
              table.max_blocks == p.sm.max_blocks && table.max_threads == p.sm.max_threads);
    uint64_t random = 1;
    for (int floats = 4; floats < 240; floats += 45) {
        keel_kernel *kernel =
            compiled(stream, &(keel_kernel_source){hungry, "hungry",
                                                   &(keel_define){"N", text_of("%d", floats)}, 1});
        keel_kernel_info info;
        OK(keel_kernel_get_info(kernel, &info));
        CHECK(info.registers > floats);
        for (int i = 0; i < 500; i++) {
            int shared =
                    i % 2 ? (int)exp(random_between(&random, 5, log(p.sm.shared_bytes_per_block)))
                          : 0,
                blocks, best;
            keel_block_usage block = {1 + (int)random_below(&random, 1024), info.registers, shared,
                                      1};
            OK(keel_kernel_occupancy(kernel, block.threads, shared, &blocks));
            OK(keel_kernel_best_block_size(kernel, shared, &best));
            CHECK(blocks == keel_occupancy_of(&p.sm, block).blocks_per_sm);
            block.threads = 1024;
            CHECK(best == keel_best_block_size(&p.sm, block));
        }
    }
}
