/* Pooled memory and copies. All but keel_buffer and keel_streamed are thread-safe.
 *
 * A block may be used by the stream that allocated it and by the stream that frees it; the caller
 * orders the two with events. Any other stream that uses it needs keel_mark_used(). */
#ifndef KEEL_MEMORY_H
#define KEEL_MEMORY_H

#include <keel/runtime.h>
#include <stdio.h>

KEEL_BEGIN_DECLS

/* ---- Allocation */

/** Allocate uninitialised memory on the stream's device, aligned to 256 bytes. Size 0 gives NULL.
 *  It may still be in use by the stream's earlier work. In a capture, the memory stays the graph's
 *  for as long as the graph lives. Waits only when it has to give memory back to get more. */
KEEL_API keel_status keel_alloc(keel_stream *stream, int64_t bytes, void **out);

/** The same for page-locked host memory, which the host may use at once. */
KEEL_API keel_status keel_alloc_pinned(keel_stream *stream, int64_t bytes, void **out);

/** Free either kind once the work now on the stream is done with it. NULL is allowed.
 *  @return KEEL_ERR_ARG, with nothing changed, if it is not the start of a live block */
KEEL_API keel_status keel_free(keel_stream *stream, void *memory);

/** After its free, keep the block from reuse until this stream's work up to then is done; in a
 *  capture, until the graph is gone. A borrowed stream must stay valid until that free. */
KEEL_API keel_status keel_mark_used(keel_stream *stream, void *memory);

/** Name a live block in keel_pool_report(). The text is copied. */
KEEL_API keel_status keel_tag(void *memory, const char *tag);

/* ---- Pools: each device has one for its own memory, and a GPU one for pinned memory too */

typedef enum keel_memory_kind { KEEL_DEVICE_MEMORY = 0, KEEL_PINNED_MEMORY } keel_memory_kind;

typedef enum keel_pool_source {
    KEEL_POOL_DEFAULT = 0, /**< what the variable KEEL_POOL names, else slabs */
    KEEL_POOL_SLABS,       /**< plain allocations, which work with IPC, peers and MPI */
    KEEL_POOL_GROWABLE,    /**< virtual memory, mapped on demand: the least waste */
    KEEL_POOL_DRIVER, /**< the driver's pool where there is one, else a plain allocation each */
    KEEL_POOL_DEBUG   /**< an exact allocation each, so that memory checkers see overruns */
} keel_pool_source;

/** "slabs", "growable", "driver" or "debug". */
KEEL_API const char *keel_pool_source_name(keel_pool_source source);
KEEL_API keel_status keel_pool_source_parse(const char *name, keel_pool_source *source);

typedef struct keel_pool_options {
    keel_pool_source source; /**< for pinned memory, all but `debug` mean `slabs` */
    int64_t limit_bytes;     /**< on what the pool reserves; 0 for none */
    int64_t reserved[6];
} keel_pool_options;

/** Trims the pool and resets its peaks. The source can change only while the pool is empty. */
KEEL_API keel_status keel_pool_configure(keel_device device, keel_memory_kind kind,
                                         const keel_pool_options *options);

typedef struct keel_pool_stats {
    keel_pool_source source;
    int64_t requested_bytes; /**< by the live blocks */
    int64_t requested_peak;  /**< exact with one stream; with more, the sum of their peaks */
    int64_t reserved_bytes, reserved_peak;
    int64_t largest_free_block;
    int64_t allocations, frees;
    int64_t driver_calls; /**< that took memory or gave it back */
    int64_t reserved[8];
} keel_pool_stats;

KEEL_API keel_status keel_pool_get_stats(keel_device device, keel_memory_kind kind,
                                         keel_pool_stats *out);

/** Give back all that the device's pools, or all pools, can spare. Waits. Live blocks stay. */
KEEL_API keel_status keel_pool_trim(keel_device device);
KEEL_API keel_status keel_pool_trim_all(void);

/** List the live blocks of all pools, with address, size and tag; either argument may be NULL. */
KEEL_API keel_status keel_pool_report(FILE *to, int64_t *live_blocks);

/* ---- Copies
 *
 * One rule: when an upload or a download returns, the host's buffer is the caller's again, whether
 * it is pageable or pinned. So they may wait, and they cannot be captured. The two sides of a copy
 * must not overlap. */

KEEL_API keel_status keel_upload(keel_stream *stream, void *to, const void *from, int64_t bytes);
KEEL_API keel_status keel_download(keel_stream *stream, void *to, const void *from, int64_t bytes);

/** A copy in the stream's order that never waits, within and between device and pinned memory. */
KEEL_API keel_status keel_copy(keel_stream *stream, void *to, const void *from, int64_t bytes);

/** `rows` stretches of `width` bytes, whose starts lie a pitch apart. */
typedef struct keel_rectangle {
    int64_t width, rows, to_pitch, from_pitch;
} keel_rectangle;

KEEL_API keel_status keel_upload_2d(keel_stream *stream, void *to, const void *from,
                                    keel_rectangle shape);
KEEL_API keel_status keel_download_2d(keel_stream *stream, void *to, const void *from,
                                      keel_rectangle shape);
/** From 16 MiB within a GPU this runs a kernel, which the first such call has to load. */
KEEL_API keel_status keel_copy_2d(keel_stream *stream, void *to, const void *from,
                                  keel_rectangle shape);

/** Copy between any two devices, in the order of both streams. Direct between peers; otherwise
 *  through the host, which waits. */
KEEL_API keel_status keel_copy_between(keel_stream *to_stream, void *to, keel_stream *from_stream,
                                       const void *from, int64_t bytes);

/** Set every byte to `value`. */
KEEL_API keel_status keel_fill(keel_stream *stream, void *to, unsigned char value, int64_t bytes);

/* ---- A buffer that only grows */

/** Set the first two fields, and leave the rest zero. */
typedef struct keel_buffer {
    keel_stream *stream;
    keel_memory_kind kind;
    void *data;
    int64_t capacity;
} keel_buffer;

/** Growing discards the contents, and leaves the buffer empty if it fails. */
KEEL_API keel_status keel_buffer_reserve(keel_buffer *buffer, int64_t bytes);
KEEL_API void keel_buffer_release(keel_buffer *buffer);

/* ---- Streaming a large array through a small buffer */

typedef struct keel_streamed keel_streamed;

/** Queues, on `stream`, the work that consumes one batch: `count` elements at `batch` in device
 *  memory, which began at element `offset` of the source. */
typedef keel_status keel_batch_function(void *context, void *batch, int64_t count, int64_t offset,
                                        keel_stream *stream);

/** @param capacity  in elements, at least 2; a batch is half of it */
KEEL_API keel_status keel_streamed_create(keel_stream *stream, int64_t element_bytes,
                                          int64_t capacity, keel_streamed **out);
KEEL_API void keel_streamed_destroy(keel_streamed *streamed);

/** Upload from pageable, pinned or managed memory. Batches come in order, on two streams in turn,
 *  so that one is copied while the last is consumed. They follow the earlier work on the main
 *  stream, and the call waits for them all. */
KEEL_API keel_status keel_streamed_send(keel_streamed *streamed, const void *from, int64_t count,
                                        keel_batch_function *consume, void *context);

KEEL_END_DECLS
#endif
