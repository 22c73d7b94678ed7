/* The transfer suite: pageable memory beside the plain copy, with pinned memory as the floor. Each
 * copy is waited for. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#ifdef BENCH_CUDA
#include <cuda_runtime_api.h>
#endif

typedef struct transfer {
    keel_stream *stream;
    void *device, *host;
    int64_t bytes;
    bool upload;
} transfer;

static keel_status by_keel(void *context)
{
    const transfer *t = context;
    if (!t->upload) return keel_download(t->stream, t->host, t->device, t->bytes);
    KEEL_PASS(keel_upload(t->stream, t->device, t->host, t->bytes));
    return keel_stream_wait(t->stream);
}

static keel_status plainly(void *context)
{
    const transfer *t = context;
    void *to = t->upload ? t->device : t->host, *from = t->upload ? t->host : t->device;
#ifdef BENCH_CUDA
    if (keel_stream_device(t->stream) != KEEL_CPU) {
        cudaStream_t native = keel_stream_native(t->stream);
        KEEL_PASS(KEEL_CHECK_CUDA(
            cudaMemcpyAsync(to, from, (size_t)t->bytes,
                            t->upload ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost, native)));
        return KEEL_CHECK_CUDA(cudaStreamSynchronize(native));
    }
#endif
    memcpy(to, from, (size_t)t->bytes);
    return KEEL_OK;
}

keel_status time_plain_upload(const bench *b, const void *host, int64_t bytes, double *seconds)
{
    transfer t = {b->stream, NULL, (void *)host, bytes, true};
    KEEL_PASS(keel_alloc(b->stream, bytes, &t.device));
    keel_status status = time_work(b, plainly, &t, seconds);
    keel_free(b->stream, t.device);
    return status;
}

static keel_status time_size(const bench *b, int64_t bytes)
{
    keel_status status;
    bool gpu = keel_stream_device(b->stream) != KEEL_CPU;
    transfer pageable = {b->stream, NULL, memset(host_array(bytes, 1), 0x5a, (size_t)bytes), bytes},
             pinned = pageable;
    KEEL_TRY(keel_alloc_pinned(b->stream, gpu ? bytes : 0, &pinned.host));
    KEEL_TRY(keel_alloc(b->stream, bytes, &pageable.device));
    pinned.device = pageable.device;
    for (int upload = 1; upload >= 0; upload--) {
        result r = {"transfer", upload ? "upload" : "download", "pageable", bytes,
                    .peer = "plain copy"};
        pageable.upload = pinned.upload = upload;
        if (gpu) KEEL_TRY(time_work(b, plainly, &pinned, &r.floor_s));
        KEEL_TRY(time_work(b, plainly, &pageable, &r.peer_s));
        KEEL_TRY(time_work(b, by_keel, &pageable, &r.keel_s));
        report(b, &r);
    }
done:
    keel_free(b->stream, pinned.host);
    keel_free(b->stream, pageable.device);
    free(pageable.host);
    return status;
}

keel_status suite_transfer(const bench *b)
{
    for (int power = 12; power <= 30 && ldexp(b->scale, power) <= (double)b->largest; power += 2)
        KEEL_PASS(time_size(b, (int64_t)ldexp(b->scale, power)));
    return keel_pool_trim_all();
}
