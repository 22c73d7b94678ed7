/* Devices, streams, events, graphs and scopes. All of it is thread-safe.
 *
 * keel works in each GPU's primary context, which it opens when the GPU is first used. Only
 * keel_device_set(), keel_device_choose() and scopes change CUDA's current device. */
#ifndef KEEL_RUNTIME_H
#define KEEL_RUNTIME_H

#include <keel/device/occupancy.h>
#include <keel/status.h>

KEEL_BEGIN_DECLS

/* ---- Devices */

/** KEEL_CPU, or CUDA's ordinal of a GPU. */
typedef int keel_device;
enum { KEEL_CPU = -1 };

/** For the CPU, all after `processors` is 0. */
typedef struct keel_device_properties {
    char id[16]; /**< "cpu" or "cuda:N" */
    char name[256];
    int64_t memory_bytes; /**< for the CPU, no more than a container or `ulimit -v` allows */
    int processors;       /**< SMs, or the threads that the CPU back end uses */
    int sm_version;       /**< 900 for compute capability 9.0 */
    int cuda_version;     /**< of the driver: 12040 for 12.4 */
    int max_block[3], max_grid[3];
    int texture_alignment;
    int cache_bytes;      /**< L2 */
    bool pools_supported; /**< the driver's stream-ordered allocation */
    keel_sm_limits sm;
    unsigned char uuid[16]; /**< tells a GPU from all others, whatever its ordinal */
    int64_t reserved[16];
} keel_device_properties;

/** The number of usable GPUs: 0, and no error, without a GPU, a driver or CUDA in the build.
 *  Starts the driver. */
KEEL_API int keel_cuda_count(void);

/** Why keel_cuda_count() is 0, or NULL if it is not. */
KEEL_API const char *keel_cuda_unavailable(void);

/** Whether the reason is a fault: a driver is installed, but it is too old or did not start. */
KEEL_API bool keel_cuda_broken(void);

/** Succeeds if the device exists; else says why not. Never starts the driver for KEEL_CPU. */
KEEL_API keel_status keel_device_validate(keel_device device);

/** Read "cpu", "cuda" (the first GPU) or "cuda:N". Checks the spelling alone. */
KEEL_API keel_status keel_device_parse(const char *text, keel_device *device);

/** The device for a job that will move about this many bytes through memory: a working GPU if the
 *  job repays starting one, else KEEL_CPU. A small job does not start the driver; once that runs, a
 * smaller job repays the GPU. */
KEEL_API keel_device keel_device_for_job(double bytes_moved);

/** That verdict on the job alone, whether or not there is a GPU. */
KEEL_API bool keel_job_repays_gpu(double bytes_moved);

/** Opens no context. */
KEEL_API keel_status keel_device_get_properties(keel_device device, keel_device_properties *out);

/** The version that kernels compiled at run time get on this GPU, in the form of `sm_version`. It
 *  is lower than that if the compiler is older than the GPU. */
KEEL_API keel_status keel_device_ptx_version(keel_device device, int *version);

KEEL_API keel_status keel_device_free_bytes(keel_device device, int64_t *bytes);

/** The configuration, one "name: value" a line. 1024 bytes are enough. */
KEEL_API keel_status keel_device_describe(keel_device device, char *text, size_t size);

/** Wait for all work on the device, or on every GPU that has a context. */
KEEL_API keel_status keel_device_wait(keel_device device);
KEEL_API keel_status keel_device_wait_all(void);

/** The thread's current device: the CPU if that was set last, else CUDA's current device, whoever
 *  set it, and the CPU if there is none. Never starts the driver. */
KEEL_API keel_device keel_device_current(void);
KEEL_API keel_status keel_device_set(keel_device device);

/** Make current the first GPU that meets both bounds and accepts a context.
 *  @param device  may be NULL */
KEEL_API keel_status keel_device_choose(int least_sm_version, int64_t least_free_bytes,
                                        keel_device *device);

/** Whether `from` can reach the memory of `to`. It need not hold the other way round, and always
 *  holds for one device. Opens no context. */
KEEL_API keel_status keel_peer_possible(keel_device from, keel_device to, bool *possible);

/** Let kernels on `from` use memory on `to`, where that is possible. May be repeated. */
KEEL_API keel_status keel_peer_enable(keel_device from, keel_device to, bool *enabled);

/** For tests: while set, keel acts as if no device could reach another. */
KEEL_API void keel_peer_forbid(bool forbidden);

/* ---- Streams */

/** An ordered queue of work on one device. On the CPU, work is done by the time a call returns. */
typedef struct keel_stream keel_stream;

/** On a GPU the stream is non-blocking. */
KEEL_API keel_status keel_stream_create(keel_device device, keel_stream **out);

/** Use the caller's cudaStream_t, which keel never destroys. It has to be valid only during calls
 *  that are given the result, or an object made from it. */
KEEL_API keel_status keel_stream_borrow(keel_device device, void *native, keel_stream **out);

/** Does not wait. Does nothing to a default stream. */
KEEL_API void keel_stream_destroy(keel_stream *stream);

/** The device's default stream: on a GPU, CUDA's legacy stream. */
KEEL_API keel_status keel_stream_default(keel_device device, keel_stream **out);

/** The stream of the thread's innermost stream scope if it is on the current device; else that
 *  device's default stream. */
KEEL_API keel_status keel_stream_current(keel_stream **out);

/** Wait for the stream's work, and return its error if it had one. */
KEEL_API keel_status keel_stream_wait(keel_stream *stream);

KEEL_API keel_device keel_stream_device(const keel_stream *stream);

/** The cudaStream_t; NULL on the CPU. */
KEEL_API void *keel_stream_native(keel_stream *stream);

/** A device and two streams, for programs that open their GPU late. Start it as all zeros. */
typedef struct keel_context {
    keel_device device;
    keel_stream *streams[2]; /**< the first is for ordinary work */
} keel_context;

/** Bind the current device. Does nothing if the context is bound already. */
KEEL_API keel_status keel_context_init(keel_context *context);
KEEL_API void keel_context_release(keel_context *context);

/* ---- Scopes */

/** Private. */
typedef struct keel_scope {
    bool entered, was_cpu;
    void *context;
    keel_stream *previous, *owned;
    int64_t reserved[2];
} keel_scope;

/** Declares a scope that is left at the end of the block, however the block ends:
 *
 *      KEEL_SCOPE(scope);
 *      KEEL_PASS(keel_scope_device(&scope, 1)); */
#define KEEL_SCOPE(name)                                                                           \
    keel_scope name                                                                                \
        __attribute__((cleanup(keel_scope_leave))) = {false, false, NULL, NULL, NULL, {0, 0}}

/** Make a device current; or a stream and its device; or a new stream on the current device, which
 *  leaving destroys. A failure changes nothing. */
KEEL_API keel_status keel_scope_device(keel_scope *scope, keel_device device);
KEEL_API keel_status keel_scope_stream(keel_scope *scope, keel_stream *stream);
KEEL_API keel_status keel_scope_new_stream(keel_scope *scope);

/** Restore the device and stream that were current at entry. Does nothing unless entered. */
KEEL_API void keel_scope_leave(keel_scope *scope);

/* ---- Events */

/** A point in a stream's work. One that was never recorded counts as done. */
typedef struct keel_event keel_event;

/** @param timed  for keel_event_seconds(); recording then costs more */
KEEL_API keel_status keel_event_create(keel_device device, bool timed, keel_event **out);
KEEL_API void keel_event_destroy(keel_event *event);

/** The stream must be on the event's device. */
KEEL_API keel_status keel_event_record(keel_event *event, keel_stream *stream);
KEEL_API keel_status keel_event_done(keel_event *event, bool *done);
KEEL_API keel_status keel_event_wait(keel_event *event);

/** The time between two timed events of one device. Waits for both. */
KEEL_API keel_status keel_event_seconds(keel_event *start, keel_event *end, double *seconds);

/** Hold the stream's later work until the event, which may be on any device. */
KEEL_API keel_status keel_stream_wait_event(keel_stream *stream, keel_event *event);

/* ---- Graphs */

/** Work recorded once, to be launched many times. */
typedef struct keel_graph keel_graph;

/** From now on record the stream's work, and do not run it. Calls that wait are refused. */
KEEL_API keel_status keel_capture_begin(keel_stream *stream);

/** Ends the capture, even if it fails. Call it on the thread that began it. */
KEEL_API keel_status keel_capture_end(keel_stream *stream, keel_graph **out);

/** The stream must be on the device of the capture. */
KEEL_API keel_status keel_graph_launch(keel_graph *graph, keel_stream *stream);
KEEL_API void keel_graph_destroy(keel_graph *graph);

KEEL_END_DECLS
#endif
