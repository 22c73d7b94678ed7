/* The back-end table. Arguments arrive checked; a slot that fails sets the error message. */
#ifndef KEEL_CORE_BACKEND_H
#define KEEL_CORE_BACKEND_H

#include "core/common.h"
#include "core/kernel.h"

#include <keel/runtime.h>

typedef struct keel__queue {
    keel_device device;
    void *native;
    int processors; /* SMs or threads */
} keel__queue;

/* A user's function, which the kernel calls as KEEL__MODEL. */
typedef struct keel__model_source {
    const char *text, *name;
} keel__model_source;

typedef struct keel__launch {
    const keel__kernel *kernel;
    const keel__shape *shape;
    keel__model_source model;
    keel__range range;
    const void *args;
} keel__launch;

typedef struct keel__backend {
    keel_status (*properties)(keel_device device, keel_device_properties *out);

    /* Sets queue->native. */
    keel_status (*queue_create)(keel__queue *queue);
    void (*queue_destroy)(const keel__queue *queue);
    keel_status (*queue_wait)(const keel__queue *queue);

    keel_status (*alloc)(keel_device device, size_t bytes, void **out);
    /* Waits for the work that may still use the memory. */
    void (*free)(keel_device device, void *memory);
    /* Between any two places that the device can reach. */
    keel_status (*copy)(const keel__queue *queue, void *to, const void *from, size_t bytes);
    keel_status (*fill)(const keel__queue *queue, void *to, unsigned char value, size_t bytes);

    /* Does all that a first launch of the file's kernels would otherwise wait for. */
    keel_status (*prepare)(const keel__queue *queue, const keel__launch *launch);
    keel_status (*launch)(const keel__queue *queue, const keel__launch *launch);
    int largest_team; /* for keel__team_sum() */
    /* How many items the device works on at once. */
    int64_t (*concurrency)(const keel__queue *queue);
    /* How many copies of an array of sums let keel__lanes_add() run safely and fast. Part i of a
     * launch adds to copy i modulo that. */
    int (*sum_copies)(const keel__queue *queue, int64_t bytes);
} keel__backend;

extern const keel__backend keel__cpu_backend;

/* Starts the driver, once. With no usable GPU it gives NULL, a count of 0 and the reason. */
const keel__backend *keel__cuda_backend(int *count, const char **reason);

#endif
