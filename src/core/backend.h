/* The back ends' tables. Arguments arrive checked. A slot that fails sets the error message; one
 * that returns nothing leaves the message alone, and is harmless after the driver has shut down. */
#ifndef KEEL_CORE_BACKEND_H
#define KEEL_CORE_BACKEND_H

#include "core/common.h"
#include "core/kernel.h"

#include <keel/kernel.h>
#include <stdatomic.h>

enum { KEEL__MAX_GPUS = 64 };

typedef struct keel__queue {
    keel_device device;
    void *native;
    int processors;   /* SMs or threads */
    int shared_bytes; /* for one block */
    int cache_bytes;  /* a GPU's L2 */
    int sm_version;
    void *recording; /* the CPU's open capture */
} keel__queue;

typedef struct keel__device_table {
    keel_status (*properties)(keel_device device, keel_device_properties *out);
    keel_status (*free_bytes)(keel_device device, int64_t *bytes);
    /* Does nothing on a device that has no context. */
    keel_status (*wait)(keel_device device);

    /* NULL on the CPU: */
    keel_status (*make_current)(keel_device device);
    /* Opens the device's context, and closes it again if there is less free memory than this. */
    keel_status (*open_if_free)(keel_device device, int64_t least_bytes, int64_t *free_bytes);
    keel_status (*peer_possible)(keel_device from, keel_device to, bool *possible);
    keel_status (*peer_enable)(keel_device from, keel_device to, bool *enabled);
} keel__device_table;

typedef struct keel__queue_table {
    /* Sets queue->native. */
    keel_status (*create)(keel__queue *queue);
    void (*destroy)(keel__queue *queue);
    keel_status (*wait)(const keel__queue *queue);
    /* A number that no other stream with this handle ever has. Not during a capture. */
    keel_status (*identity)(const keel__queue *queue, uint64_t *id);

    /* Of a stream that the caller made. Like `identity`, NULL on the CPU. */
    keel_status (*device_of)(void *native, keel_device *device);

    keel_status (*event_create)(keel_device device, bool timed, void **event);
    void (*event_destroy)(keel_device device, void *event);
    keel_status (*event_record)(const keel__queue *queue, void *event);
    keel_status (*event_done)(keel_device device, void *event, bool *done);
    keel_status (*event_wait)(keel_device device, void *event);
    keel_status (*event_seconds)(keel_device device, void *start, void *end, double *seconds);
    /* The event is of the same back end. */
    keel_status (*wait_event)(const keel__queue *queue, void *event);

    keel_status (*capture_begin)(keel__queue *queue);
    keel_status (*capture_end)(keel__queue *queue, void **graph);
    /* A number that no other capture ever has; 0 if the queue is not capturing. */
    keel_status (*capture_id)(const keel__queue *queue, uint64_t *id);
    /* Sets *ended, from any thread, once the graph being captured is gone and its launches done. */
    keel_status (*capture_watch)(const keel__queue *queue, atomic_bool *ended);
    /* Swaps *mode with the thread's tolerance of captures. KEEL__BESIDE_CAPTURES lets it allocate
     * and wait without spoiling them. */
    void (*capture_mode)(int *mode);
    keel_status (*graph_launch)(const keel__queue *queue, void *graph);
    void (*graph_destroy)(keel_device device, void *graph);
} keel__queue_table;

enum { KEEL__BESIDE_CAPTURES = 2 };

/* The id of every capture that an error has invalidated. */
#define KEEL__SPOILED_CAPTURE UINT64_MAX

/* Users' code within one of keel's kernels. */
typedef struct keel__model_source {
    const char *text, *name;        /* for a GPU: the header "model", and KEEL__MODEL_NAME */
    const keel_range_kernel *range; /* for the CPU: if set, it runs in place of the kernel */
} keel__model_source;

typedef struct keel__launch {
    const keel__kernel *kernel;
    const keel__shape *shape;
    keel__model_source model;
    keel__range range;
    const void *args;
    int64_t grain; /* in place of the kernel's, unless 0 */
} keel__launch;

enum { KEEL__MOST_PREPARED = 24 };

typedef struct keel__launch_table {
    /* Does all that the first launches from these kernels' files would otherwise wait for. */
    keel_status (*prepare)(const keel__queue *queue, const keel__launch *launches, int count);
    keel_status (*launch)(const keel__queue *queue, const keel__launch *launch);
    int largest_team;        /* for keel__team_sum() */
    int items_per_processor; /* that are worked on at once */
    /* How many copies of an array of sums let keel__lanes_add() run safely and fast. Part i of a
     * launch adds to copy i modulo that. */
    int (*sum_copies)(const keel__queue *queue, int64_t bytes);
} keel__launch_table;

/* A user's CUDA kernel. */
typedef struct keel__function {
    keel_device device;
    void *native, *module; /* no module if it was adopted */
} keel__function;

typedef struct keel__function_table {
    keel_status (*ptx_version)(keel_device device, int *version);
    keel_status (*compile)(const keel_kernel_source *source, keel__function *function);
    /* Reads the attributes, and allows as much shared memory as the device has. */
    keel_status (*inspect)(const keel__function *function, keel_kernel_info *info);
    void (*unload)(const keel__function *function);
    keel_status (*occupancy)(const keel__function *function, int threads, int shared, int *blocks);
    keel_status (*best_block_size)(const keel__function *function, int shared, int *threads);
    keel_status (*launch)(const keel__function *function, const keel__queue *queue,
                          const keel_launch *launch, void **arguments);
} keel__function_table;

/* `rows` stretches of `width` bytes. */
typedef struct keel__copy {
    void *to;
    const void *from;
    size_t width, rows, to_pitch, from_pitch;
} keel__copy;

typedef enum keel__space {
    KEEL__PAGEABLE,
    KEEL__PINNED,
    KEEL__DEVICE,
    KEEL__OTHER_DEVICE
} keel__space;

enum { KEEL__PAGE = 2 << 20 }; /* growable memory is mapped in multiples of this */

typedef struct keel__memory_table {
    /* What these give back must be in no use any more. On the CPU, pinned memory is ordinary. */
    keel_status (*alloc)(keel_device device, bool pinned, size_t bytes, void **out);
    void (*free)(keel_device device, bool pinned, void *memory);

    /* Virtual memory. */
    bool (*can_map)(keel_device device);
    keel_status (*reserve)(keel_device device, size_t bytes, void **out);
    void (*unreserve)(keel_device device, void *addresses, size_t bytes);
    keel_status (*map)(keel_device device, void *address, size_t bytes);
    void (*unmap)(keel_device device, void *address, size_t bytes);

    /* The driver's pool, where `pools_supported`. `free` takes its memory too. */
    keel_status (*ordered_alloc)(const keel__queue *queue, size_t bytes, void **out);
    keel_status (*ordered_free)(const keel__queue *queue, void *memory);
    int64_t (*ordered_idle_bytes)(keel_device device);
    void (*ordered_trim)(keel_device device);

    /* Managed memory counts as pinned. */
    keel__space (*space_of)(keel_device device, const void *pointer);
    /* Between any two places that the device can reach. */
    keel_status (*copy)(const keel__queue *queue, const keel__copy *copy);
    /* Between two GPUs, of which the queue is on one. NULL on the CPU. */
    keel_status (*copy_peer)(const keel__queue *queue, keel_device to_device, void *to,
                             keel_device from_device, const void *from, size_t bytes);
    keel_status (*fill)(const keel__queue *queue, void *to, unsigned char value, size_t bytes);
} keel__memory_table;

typedef struct keel__backend {
    const keel__device_table *devices;
    const keel__queue_table *queues;
    const keel__launch_table *launches;
    const keel__function_table *functions; /* NULL on the CPU */
    const keel__memory_table *memory;
} keel__backend;

extern const keel__backend keel__cpu_backend;

/* Starts the driver, once. With no usable GPU it gives NULL, a count of 0 and the reason. */
const keel__backend *keel__cuda_backend(int *count, const char **reason);

/* These work without a GPU, and never start the driver. */

/* Whether keel or anyone else has started it. */
bool keel__cuda_running(void);
/* The thread's current context and its device: NULL and KEEL_CPU if there is none. */
void *keel__cuda_current(keel_device *device);
void keel__cuda_restore(void *context);
/* Leaves both as they are if the driver cannot tell. */
void keel__cuda_error_text(int result, const char **name, const char **text);
/* Puts the launch's file in the disk cache. */
keel_status keel__cuda_precompile(const keel__launch *launch, int sm_version);

#endif
