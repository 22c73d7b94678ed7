#include "runtime/runtime.h"

#include <pthread.h>

static const keel__dense_table *table_of(const keel_stream *stream)
{
    return stream->queue.device == KEEL_CPU ? &keel__cpu_dense : &keel__cuda_dense;
}

static void release_handle(keel_stream *stream, void *handle)
{
    table_of(stream)->destroy(stream->queue.device, handle);
}

static keel_status blas_handle(keel_stream *stream, void **handle)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    *handle = stream->blas.object;
    if (*handle || !table_of(stream)->create) return KEEL_OK;

    pthread_mutex_lock(&lock);
    *handle = stream->blas.object;
    keel_status status = *handle ? KEEL_OK : table_of(stream)->create(&stream->queue, handle);
    stream->blas.release = release_handle;
    stream->blas.object = *handle;
    pthread_mutex_unlock(&lock);
    return status;
}

keel_status keel_stream_blas(keel_stream *stream, void **handle)
{
    KEEL__CLEAR_OUT(handle);
    KEEL__NOT_NULL(stream);
    const keel__backend *backend;
    KEEL_PASS(keel__gpu_backend(stream->queue.device, __func__, &backend));
    return blas_handle(stream, handle);
}

/* Also gives an empty view the stride that BLAS insists on. */
static keel_status check_view(keel_view *v, const char *name)
{
    int64_t stored_rows = v->transposed ? v->cols : v->rows;
    KEEL__REQUIRE(v->rows >= 0 && v->cols >= 0 && v->stride >= stored_rows &&
                      keel__max(v->stride, keel__max(v->rows, v->cols)) <= INT32_MAX,
                  "%s is %" PRId64 " by %" PRId64 " with a stride of %" PRId64
                  ": the stride must span a stored column, and each be below 2^31",
                  name, v->rows, v->cols, v->stride);
    KEEL__REQUIRE(v->data || v->rows == 0 || v->cols == 0, "%s has NULL data", name);
    v->stride = keel__max(v->stride, 1);
    return KEEL_OK;
}

keel_status keel_gemm(keel_stream *stream, double alpha, keel_view a, keel_view b, double beta,
                      keel_view c)
{
    KEEL__NOT_NULL(stream);
    KEEL_PASS(check_view(&a, "A"));
    KEEL_PASS(check_view(&b, "B"));
    KEEL_PASS(check_view(&c, "C"));
    KEEL__REQUIRE(!c.transposed, "C may not be a transposed view");
    KEEL__REQUIRE(a.cols == b.rows && a.rows == c.rows && b.cols == c.cols,
                  "the shapes do not match: A is %" PRId64 " by %" PRId64 ", B %" PRId64
                  " by %" PRId64 " and C %" PRId64 " by %" PRId64,
                  a.rows, a.cols, b.rows, b.cols, c.rows, c.cols);
    if (c.rows == 0 || c.cols == 0) return KEEL_OK;
    KEEL__REQUIRE(c.data != a.data && c.data != b.data, "C is also an input");
    void *handle;
    KEEL_PASS(blas_handle(stream, &handle));
    return table_of(stream)->gemm(&stream->queue, handle, alpha, a, b, beta, c);
}
