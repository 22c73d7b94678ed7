/* Products, and the way to each back end's BLAS and LAPACK. */
#include "dense/view.h"

#include <pthread.h>

/* A default stream is shared by threads, and a vendor's handle must not be. */
typedef struct guarded_handles {
    pthread_mutex_t lock;
    keel__handles handles;
} guarded_handles;

static void release_handles(keel_stream *stream, void *object)
{
    guarded_handles *guarded = object;
    keel__cuda_dense.close(stream->queue.device, &guarded->handles);
    pthread_mutex_destroy(&guarded->lock);
    free(guarded);
}

static keel_status lock_handles(keel_stream *stream, guarded_handles **out)
{
    static pthread_mutex_t making = PTHREAD_MUTEX_INITIALIZER;
    if (!stream->blas.object) {
        pthread_mutex_lock(&making);
        guarded_handles *made = stream->blas.object ? NULL : calloc(1, sizeof *made);
        if (made) {
            pthread_mutex_init(&made->lock, NULL);
            stream->blas.release = release_handles;
            stream->blas.object = made;
        }
        pthread_mutex_unlock(&making);
    }
    if (!(*out = stream->blas.object)) return keel__out_of_host_memory(__func__);
    pthread_mutex_lock(&(*out)->lock);
    return KEEL_OK;
}

keel_status keel_stream_blas(keel_stream *stream, void **handle)
{
    KEEL__CLEAR_OUT(handle);
    KEEL__NOT_NULL(stream);
    const keel__backend *backend;
    guarded_handles *guarded;
    KEEL_PASS(keel__gpu_backend(stream->queue.device, __func__, &backend));
    KEEL_PASS(lock_handles(stream, &guarded));
    keel_status status = keel__cuda_dense.open_blas(&stream->queue, &guarded->handles);
    *handle = guarded->handles.blas;
    pthread_mutex_unlock(&guarded->lock);
    return status;
}

static keel_status dispatch(const keel__dense_table *table, keel__handles *handles,
                            keel__call *call, bool measure)
{
    const keel__queue *queue = &call->c.stream->queue;
    return measure ? table->measure(queue, handles, call) : table->run(queue, handles, call);
}

static keel_status call_on_device(keel__call *call, bool measure)
{
    if (call->c.stream->queue.device == KEEL_CPU)
        return dispatch(&keel__cpu_dense, NULL, call, measure);
    guarded_handles *guarded;
    KEEL_PASS(lock_handles(call->c.stream, &guarded));
    keel_status status = dispatch(&keel__cuda_dense, &guarded->handles, call, measure);
    pthread_mutex_unlock(&guarded->lock);
    return status;
}

keel_status keel__call_measure(keel__call *call)
{
    return call_on_device(call, true);
}

keel_status keel__call_run(const keel__call *call)
{
    return call_on_device((keel__call *)call, false);
}

keel_status keel__blas_check(const keel_view *views, int count)
{
    for (const keel_view *v = views; v < views + count; v++) {
        KEEL__REQUIRE(v->precision == views->precision, "a product cannot mix f64 and f32");
        KEEL__REQUIRE(keel__max(v->stride, keel__stored_cols(*v)) <= INT32_MAX,
                      "a matrix of " KEEL__SHAPE_FORMAT " with a stride of %" PRId64
                      " is past BLAS' limit of 2^31 - 1 for each",
                      v->rows, v->cols, v->stride);
    }
    return KEEL_OK;
}

keel_status keel__product_check(keel_view a, keel_view b, keel_view c)
{
    KEEL__REQUIRE(a.cols == b.rows && a.rows == c.rows && b.cols == c.cols,
                  "the shapes do not match: A is " KEEL__SHAPE_FORMAT ", B " KEEL__SHAPE_FORMAT
                  " and C " KEEL__SHAPE_FORMAT,
                  a.rows, a.cols, b.rows, b.cols, c.rows, c.cols);
    KEEL__REQUIRE(!keel__views_overlap(a, c) && !keel__views_overlap(b, c),
                  "the output overlaps an input");
    return keel__blas_check((keel_view[]){a, b, c}, 3);
}

static keel_view stepped(keel_view v, int64_t elements)
{
    v.data = keel__reals_from(keel__reals_of(v), elements).at;
    return v;
}

/* BLAS does not always scale the output when there is nothing to add. */
static keel_status multiply(const keel__call *call, keel__region region)
{
    if (keel__is_empty(call->c)) return KEEL_OK;
    if (call->a.cols > 0) return keel__call_run(call);
    for (int64_t i = 0; i < keel__max(call->batch.count, 1); i++)
        KEEL_PASS(keel__map_view((keel__mapping){
            .beta = call->beta, stepped(call->c, i * call->batch.c_step), .region = region}));
    return KEEL_OK;
}

keel_status keel_gemm_batched(double alpha, keel_view a, keel_view b, double beta, keel_view c,
                              keel_batch batch)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a, &b, &c}, "ABC"));
    KEEL_PASS(keel__product_check(a, b, c));
    KEEL__REQUIRE(batch.count >= 0 && batch.a_step >= 0 && batch.b_step >= 0 && batch.c_step >= 0,
                  "a batch's count or step is negative");
    if (batch.count == 0) return KEEL_OK;
    KEEL__REQUIRE(batch.count == 1 || !keel__views_overlap(c, stepped(c, batch.c_step)),
                  "the outputs overlap at a step of %" PRId64, batch.c_step);
    keel__call call = {KEEL__GEMM, alpha, a, b, beta, c, batch};
    if (c.transposed) /* C^T = B^T A^T */
        call = (keel__call){KEEL__GEMM,
                            alpha,
                            keel_view_transpose(b),
                            keel_view_transpose(a),
                            beta,
                            keel_view_transpose(c),
                            {batch.count, batch.b_step, batch.a_step, batch.c_step}};
    return multiply(&call, KEEL__EVERYWHERE);
}

keel_status keel_gemm(double alpha, keel_view a, keel_view b, double beta, keel_view c)
{
    return keel_gemm_batched(alpha, a, b, beta, c, (keel_batch){1});
}

keel_status keel_gemv(double alpha, keel_view a, keel_view x, double beta, keel_view y)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a, &x, &y}, "Axy"));
    keel__call call = {KEEL__GEMV, alpha, a, x, beta, y};
    KEEL__REQUIRE(keel__as_column(&call.b, a.cols) && keel__as_column(&call.c, a.rows),
                  "the shapes do not match: A is " KEEL__SHAPE_FORMAT ", x " KEEL__SHAPE_FORMAT
                  " and y " KEEL__SHAPE_FORMAT,
                  a.rows, a.cols, x.rows, x.cols, y.rows, y.cols);
    KEEL_PASS(keel__product_check(a, call.b, call.c));
    return multiply(&call, KEEL__EVERYWHERE);
}

keel_status keel_syrk(double alpha, keel_view a, double beta, keel_view c)
{
    KEEL_PASS(keel__operands_check((keel_view *[]){&a, &c}, "AC"));
    KEEL_PASS(keel__product_check(a, keel_view_transpose(a), c));
    keel__call call = {
        KEEL__SYRK,           alpha, a, .beta = beta, c.transposed ? keel_view_transpose(c) : c,
        .upper = c.transposed};
    return multiply(&call, call.upper ? KEEL__UPPER : KEEL__LOWER);
}
