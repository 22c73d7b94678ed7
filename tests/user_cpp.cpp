// A C++ user of the shared library, who needs no CUDA. usage: user-cpp DEVICE [overrun]
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <keel.hpp>
#include <vector>

KEEL_RANGE_KERNEL(count_up, (double *x;), args->x[i] = (double)i;)

namespace
{
keel_stream *late_stream;
void *late_block;

void free_late()
{
    if (keel_free(late_stream, late_block) != KEEL_OK) std::_Exit(1);
    keel_stream_destroy(late_stream);
}

void require(bool holds, const char *what)
{
    if (!holds) throw std::runtime_error(what);
}

void run(keel_device device, bool overrun)
{
    // Registered before the driver starts, so it runs after the driver's own handlers.
    std::atexit(free_late);
    keel::check(keel_stream_create(device, &late_stream));
    keel::check(keel_alloc(late_stream, 1000, &late_block));
    static void *never_freed;
    keel::check(keel_alloc(late_stream, 1000, &never_freed));
    if (overrun) {
        count_up_args past{static_cast<double *>(never_freed)};
        keel::check(keel_for_each(late_stream, &count_up, 126, &past));
        keel::check(keel_stream_wait(late_stream));
    }

    auto stream = keel::make<keel_stream>(keel_stream_create, device);
    auto vector =
        keel::make<keel_vector>(keel_vector_create, stream.get(), KEEL_F64, 300000, nullptr);
    count_up_args args{static_cast<double *>(keel_vector_data(vector.get()))};
    std::vector<double> host(300000);
    keel::check(keel_for_each(stream.get(), &count_up, 300000, &args));
    keel::check(keel_vector_download(vector.get(), host.data()));
    require(host.back() == 299999, "the kernel's result");

    bool thrown = false;
    try {
        keel::scope outer(stream.get());
        keel::scope inner(keel::new_stream);
        require(keel_device_current() == device, "the device in a scope");
        keel::scope missing(99);
    } catch (const keel::error &e) {
        thrown = e.status == KEEL_ERR_UNAVAILABLE && std::strstr(e.what(), "cuda:99");
    }
    require(thrown && keel_device_current() == KEEL_CPU, "unwinding scopes");

    auto twice = [] KEEL_HOST_DEVICE(int x) { return 2 * x; };
    KEEL_ASSERT_HOST_DEVICE_LAMBDA(decltype(twice));
    require(KEEL_CHECK_CUDA(twice(1)) == KEEL_ERR_MEMORY, "the check macro without CUDA");
}
} // namespace

int main(int argc, char **argv)
{
    try {
        keel_device device;
        keel::check(keel_device_parse(argc > 1 ? argv[1] : "cpu", &device));
        run(device, argc > 2);
    } catch (const std::exception &e) {
        std::fprintf(stderr, "%s\n", e.what());
        return 1;
    }
    std::puts("all held");
}
