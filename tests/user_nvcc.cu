// A CUDA user: their own <<<>>> launches, runtime calls and captures, mixed with keel's.
#include <cstdio>
#include <cstring>
#include <keel.hpp>

#define REQUIRE(condition)                                                                         \
    if (!(condition)) throw std::runtime_error("it does not hold that " #condition)

__global__ void add(int *x, int amount)
{
    x[threadIdx.x] += amount;
}

template <class Function> __global__ void apply(Function function, int *x)
{
    keel_sm_limits sm;
    keel_sm_limits_of(900, &sm);
    size_t bytes, sizes[] = {1};
    keel_scratch_layout(nullptr, &bytes, 1, sizes, nullptr);
    x[1] = function(KEEL_PTX_VERSION);
    x[2] = keel_best_block_size(&sm, {1024, 32, 0, 1}) + (int)bytes;
}

static void run()
{
    keel_device device;
    int current = -1, *x, host[32];
    keel::check(keel_device_choose(750, 1 << 20, &device));
    keel::check(KEEL_CHECK_CUDA(cudaGetDevice(&current)));
    REQUIRE(current == device);

    keel::scope scope(keel::new_stream);
    keel_stream *stream;
    keel::check(keel_stream_current(&stream));
    auto native = static_cast<cudaStream_t>(keel_stream_native(stream));
    keel::check(keel_alloc(stream, sizeof host, (void **)&x));
    keel::check(keel_fill(stream, x, 0, sizeof host));

    add<<<1, 2048, 0, native>>>(x, 1000);
    REQUIRE(KEEL_CHECK_LAST("my oversized launch") == KEEL_ERR_BACKEND);
    REQUIRE(strstr(keel_last_error(), "user_nvcc.cu:") &&
            strstr(keel_last_error(), "my oversized launch: cudaErrorInvalid"));
    add<<<1, 32, 0, native>>>(x, 1);
    keel::check(KEEL_CHECK_LAST("a good launch"));

    auto kernel = keel::make<keel_kernel>(keel_kernel_adopt_symbol, device, (const void *)add);
    keel_kernel_info info;
    keel_launch launch = {{1}, {32}, 0};
    int amount = 10;
    void *arguments[] = {&x, &amount};
    keel::check(keel_kernel_get_info(kernel.get(), &info));
    keel::check(keel_kernel_launch(kernel.get(), stream, &launch, arguments));

    // A capture in the runtime's strictest mode, on a stream of the caller's, with an allocation.
    cudaStream_t theirs;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    int *temporary;
    keel::check(keel_stream_wait(stream));
    keel::check(KEEL_CHECK_CUDA(cudaStreamCreate(&theirs)));
    auto borrowed = keel::make<keel_stream>(keel_stream_borrow, device, theirs);
    keel::check(KEEL_CHECK_CUDA(cudaStreamBeginCapture(theirs, cudaStreamCaptureModeGlobal)));
    keel::check(keel_alloc(borrowed.get(), sizeof host, (void **)&temporary));
    keel::check(keel_copy(borrowed.get(), temporary, x, sizeof host));
    add<<<1, 32, 0, theirs>>>(temporary, 100);
    keel::check(keel_copy(borrowed.get(), x, temporary, sizeof host));
    keel::check(keel_free(borrowed.get(), temporary));
    keel::check(KEEL_CHECK_CUDA(cudaStreamEndCapture(theirs, &graph)));
    keel::check(KEEL_CHECK_CUDA(cudaGraphInstantiate(&executable, graph, 0)));
    keel::check(KEEL_CHECK_CUDA(cudaGraphDestroy(graph)));
    keel::check(keel_pool_trim(device));
    keel::check(KEEL_CHECK_CUDA(cudaGraphLaunch(executable, theirs)));
    borrowed.reset();
    keel::check(KEEL_CHECK_CUDA(cudaStreamSynchronize(theirs)));

    auto same = [] KEEL_HOST_DEVICE(int v) { return v; };
    KEEL_ASSERT_HOST_DEVICE_LAMBDA(decltype(same));
    apply<<<1, 1, 0, native>>>(same, x);
    keel::check(keel_download(stream, host, x, sizeof host));
    REQUIRE(host[0] == 111 && host[31] == 111 && host[1] == info.ptx_version &&
            host[2] == 1024 + 511);

    void *huge;
    REQUIRE(keel_alloc(stream, INT64_C(1) << 46, &huge) == KEEL_ERR_MEMORY);
    keel::check(KEEL_CHECK_LAST("after keel's own failure"));
    keel::check(keel_free(stream, x));
}

int main()
{
    try {
        run();
    } catch (const std::exception &e) {
        std::fprintf(stderr, "%s\n", e.what());
        return 1;
    }
    std::puts("all held");
}
