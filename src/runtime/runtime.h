/* Streams from the inside, and the launching of keel's own kernels. */
#ifndef KEEL_RUNTIME_RUNTIME_H
#define KEEL_RUNTIME_RUNTIME_H

#include "core/backend.h"

/* What a higher layer keeps for a stream. It is released before the stream. */
typedef struct keel__attachment {
    _Atomic(void *) object;
    void (*release)(keel_stream *stream, void *object);
} keel__attachment;

struct keel_stream {
    const keel__backend *backend;
    keel__queue queue;
    bool borrowed, is_default;
    bool keep_native; /* a release hook took the native stream over */
    /* Until something could have made it capture, the driver need not be asked. */
    atomic_bool may_capture;
    bool began_capture;
    keel__attachment blas, arena;
};

struct keel_event {
    const keel__backend *backend;
    keel_device device;
    bool timed, recorded;
    bool may_be_captured, cpu_capture;
    const keel_stream *recorded_on; /* to compare only */
    void *native;
};

/* Validates the device. */
keel_status keel__device_backend(keel_device device, const keel__backend **backend);

/* The same, for the function `caller`, which has no meaning on the CPU. */
keel_status keel__gpu_backend(keel_device device, const char *caller,
                              const keel__backend **backend);

/* A borrowed stream on the stack of the function `caller`, for allocating and freeing only. */
keel_status keel__stream_wrap(keel_device device, void *native, const char *caller,
                              keel_stream *stream);

/* 0 unless the stream is capturing. */
static inline keel_status keel__capture_id(const keel_stream *stream, uint64_t *id)
{
    *id = 0;
    if (!atomic_load_explicit(&stream->may_capture, memory_order_relaxed)) return KEEL_OK;
    return stream->backend->queues->capture_id(&stream->queue, id);
}

/* Refuses the function `caller` on a capturing stream, before it can spoil the capture. */
keel_status keel__not_capturing(const keel_stream *stream, const char *caller);

/* Holds the later work of `waiter` until the work now on `leader` is done. */
keel_status keel__stream_follow(keel_stream *waiter, keel_stream *leader);

/* What the launches of one job share. */
typedef struct keel__job {
    keel_stream *stream;
    keel__scratch *scratch;      /* needed by kernels that sum */
    const int *skip;             /* NULL, or a flag on the device that idles the launches */
    bool bounding;               /* the first round of exact sums */
    struct keel__shares *shares; /* NULL unless the rows are shared among several jobs */
    keel_status *failure; /* NULL, or takes a launch's error, after which launches do nothing */
} keel__job;

/* The shape of kernels that have none. */
extern const keel__shape keel__no_shape;

keel_status keel__run(const keel__job *job, keel__launch launch);

/* keel__NAME over `items`; the last argument points at its arguments. */
#define KEEL__LAUNCH(name, shape_pointer, items, ...)                                              \
    ((keel__launch){.kernel = &keel__##name,                                                       \
                    .shape = (shape_pointer),                                                      \
                    .range.count = (items),                                                        \
                    .args = (const keel__##name##_takes *){__VA_ARGS__}})
#define KEEL__RUN(job, ...) keel__run(job, KEEL__LAUNCH(__VA_ARGS__))

/* Kernels to compile and load together, with all others in their files, before their first launch.
 * Set the stream, and leave the rest zero. */
typedef struct keel__wanted {
    keel_stream *stream;
    int count;
    keel__launch launches[KEEL__MOST_PREPARED];
    keel__shape shapes[KEEL__MOST_PREPARED];
} keel__wanted;

/* Those that find no room are left to their first launch. */
void keel__want_launch(keel__wanted *wanted, keel__launch launch);
void keel__want(keel__wanted *wanted, const keel__kernel *kernel, const keel__shape *shape);
keel_status keel__prepare(const keel__wanted *wanted);

#endif
