/* Devices and streams. */
#ifndef KEEL_RUNTIME_H
#define KEEL_RUNTIME_H

#include <keel/status.h>

KEEL_BEGIN_DECLS

/** KEEL_CPU, or CUDA's ordinal of a GPU. */
typedef int keel_device;
enum { KEEL_CPU = -1 };

typedef struct keel_device_properties {
    char id[16]; /**< "cpu" or "cuda:N" */
    char name[256];
    int64_t memory_bytes;
    int processors; /**< SMs, or the threads that the CPU back end uses */
    int sm_version; /**< 900 for compute capability 9.0; 0 for the CPU */
    int64_t reserved[24];
} keel_device_properties;

/** The number of usable GPUs: 0, and no error, without a GPU, a driver or CUDA in the build.
 *  Starts the driver. */
KEEL_API int keel_cuda_count(void);

/** Why keel_cuda_count() is 0, or NULL if it is not. */
KEEL_API const char *keel_cuda_unavailable(void);

/** Succeeds if the device exists; else says why not. Never starts the driver for KEEL_CPU. */
KEEL_API keel_status keel_device_validate(keel_device device);

/** Read "cpu", "cuda" (the first GPU) or "cuda:N". Checks the spelling alone. */
KEEL_API keel_status keel_device_parse(const char *text, keel_device *device);

/** The device for a job that will move about this many bytes through memory: a GPU if the job
 *  repays starting one, else KEEL_CPU. A small job does not start the driver. */
KEEL_API keel_device keel_device_for_job(double bytes_moved);

KEEL_API keel_status keel_device_get_properties(keel_device device, keel_device_properties *out);

/** An ordered queue of work on one device. On the CPU, work is done by the time a call returns. */
typedef struct keel_stream keel_stream;

/** On a GPU the stream is non-blocking, and belongs to the device's primary context. */
KEEL_API keel_status keel_stream_create(keel_device device, keel_stream **out);
KEEL_API void keel_stream_destroy(keel_stream *stream);

/** Wait for the stream's work, and return its error if it had one. */
KEEL_API keel_status keel_stream_wait(keel_stream *stream);

KEEL_API keel_device keel_stream_device(const keel_stream *stream);

/** The cudaStream_t; NULL on the CPU. */
KEEL_API void *keel_stream_native(const keel_stream *stream);

KEEL_END_DECLS
#endif
