/* Streams from the inside, and the launching of keel's own kernels. */
#ifndef KEEL_RUNTIME_RUNTIME_H
#define KEEL_RUNTIME_RUNTIME_H

#include "core/backend.h"

struct keel_stream {
    const keel__backend *backend;
    keel__queue queue;
};

/* Validates the device. */
keel_status keel__device_backend(keel_device device, const keel__backend **backend);

/* What the launches of one job share. */
typedef struct keel__job {
    keel_stream *stream;
    keel__scratch *scratch;             /* needed by kernels that sum */
    const int *skip;                    /* NULL, or a flag on the device that idles the launches */
    const struct keel_reducer *reducer; /* NULL unless the rows are shared among several jobs */
} keel__job;

/* The shape of kernels that have none. */
extern const keel__shape keel__no_shape;

keel_status keel__run(const keel__job *job, keel__launch launch);

/* Launches keel__NAME over `items`; the last argument points at its arguments. */
#define KEEL__RUN(job, name, shape_pointer, items, ...)                                            \
    keel__run(job, (keel__launch){.kernel = &keel__##name,                                         \
                                  .shape = (shape_pointer),                                        \
                                  .range.count = (items),                                          \
                                  .args = (const keel__##name##_takes *){__VA_ARGS__}})

/* Compiles and loads all the kernels in the kernel's file ahead of their first launch. */
keel_status keel__prepare(keel_stream *stream, const keel__kernel *kernel,
                          const keel__shape *shape);

#endif
