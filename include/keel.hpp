// Optional C++17 conveniences for keel's C API: owning handles, scopes, and a check that throws.
#ifndef KEEL_HPP
#define KEEL_HPP

#include <keel.h>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace keel
{

struct error : std::runtime_error {
    explicit error(keel_status failure) : std::runtime_error(keel_last_error()), status(failure) {}
    keel_status status;
};

inline void check(keel_status status)
{
    if (status != KEEL_OK) throw error(status);
}

struct deleter {
    void operator()(keel_stream *p) const noexcept { keel_stream_destroy(p); }
    void operator()(keel_event *p) const noexcept { keel_event_destroy(p); }
    void operator()(keel_graph *p) const noexcept { keel_graph_destroy(p); }
    void operator()(keel_kernel *p) const noexcept { keel_kernel_destroy(p); }
    void operator()(keel_streamed *p) const noexcept { keel_streamed_destroy(p); }
    void operator()(keel_vector *p) const noexcept { keel_vector_destroy(p); }
    void operator()(keel_matrix *p) const noexcept { keel_matrix_destroy(p); }
    void operator()(keel_factor *p) const noexcept { keel_factor_destroy(p); }
    void operator()(keel_sandwich *p) const noexcept { keel_sandwich_destroy(p); }
    void operator()(keel_sparse *p) const noexcept { keel_sparse_destroy(p); }
    void operator()(keel_crs_view *p) const noexcept { keel_crs_view_destroy(p); }
    void operator()(keel_solver *p) const noexcept { keel_solver_destroy(p); }
    void operator()(keel_schur *p) const noexcept { keel_schur_destroy(p); }
    void operator()(keel_reader *p) const noexcept { keel_reader_close(p); }
    void operator()(keel_writer *p) const noexcept { keel_writer_close(p); }
};

template <class T> using handle = std::unique_ptr<T, deleter>;

/// Calls a function whose last parameter receives a handle:
///     auto stream = keel::make<keel_stream>(keel_stream_create, KEEL_CPU);
template <class T, class Create, class... Args> handle<T> make(Create create, Args &&...args)
{
    T *made = nullptr;
    check(create(std::forward<Args>(args)..., &made));
    return handle<T>(made);
}

struct new_stream_t {
};
inline constexpr new_stream_t new_stream{};

/// Makes a device, a stream or a new stream current for its lifetime.
class scope
{
  public:
    explicit scope(keel_device device) { check(keel_scope_device(&state, device)); }
    explicit scope(keel_stream *stream) { check(keel_scope_stream(&state, stream)); }
    explicit scope(new_stream_t) { check(keel_scope_new_stream(&state)); }
    scope(const scope &) = delete;
    scope &operator=(const scope &) = delete;
    ~scope() { keel_scope_leave(&state); }

  private:
    keel_scope state{};
};

} // namespace keel

/// Under nvcc --extended-lambda, fails to compile unless the lambda is marked KEEL_HOST_DEVICE.
#ifdef __CUDACC_EXTENDED_LAMBDA__
#define KEEL_ASSERT_HOST_DEVICE_LAMBDA(type)                                                       \
    static_assert(__nv_is_extended_host_device_lambda_closure_type(type),                          \
                  #type " must be a KEEL_HOST_DEVICE lambda")
#else
#define KEEL_ASSERT_HOST_DEVICE_LAMBDA(type) static_assert(std::is_class_v<std::decay_t<type>>)
#endif

#endif
