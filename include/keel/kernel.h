/* Users' kernels, and the cache of compiled code. */
#ifndef KEEL_KERNEL_H
#define KEEL_KERNEL_H

#include <keel/check.h>
#include <keel/runtime.h>

KEEL_BEGIN_DECLS

/* ---- A body written once, for every device */

typedef struct keel_range_kernel {
    void (*loop)(int64_t begin, int64_t end, const void *args);
    const char *source;
    size_t args_size;
} keel_range_kernel;

/** Defines, at file scope, the struct NAME_args with the given fields and the kernel NAME:
 *
 *      KEEL_RANGE_KERNEL(scale, (double by; double *x;), args->x[i] *= args->by;)
 *
 *  The body sees `i`, `args`, the maths functions and <keel/device/rows.h>. It reaches a GPU as
 *  text, so it can use none of the file's other names or macros. */
#define KEEL_RANGE_KERNEL(name, fields, ...)                                                       \
    typedef struct name##_args {                                                                   \
        KEEL__UNWRAP fields                                                                        \
    } name##_args;                                                                                 \
    static KEEL_FORCE_INLINE void name##_body(int64_t i, const name##_args *args)                  \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }                                                                                              \
    static void name##_loop(int64_t begin, int64_t end, const void *args)                          \
    {                                                                                              \
        const name##_args copy = *(const name##_args *)args;                                       \
        for (int64_t i = begin; i < end; i++) name##_body(i, &copy);                               \
    }                                                                                              \
    static const keel_range_kernel name = {                                                        \
        name##_loop,                                                                               \
        "struct arguments { KEEL__UNWRAP" #fields " };\n"                                          \
        "KEEL_INLINE void body(int64_t i, const arguments *args) { " #__VA_ARGS__ " }\n",          \
        sizeof(name##_args)};

/** Run the body for each i in [0, count), in any order and many at once.
 *  @param args  the kernel's NAME_args, which is copied */
KEEL_API keel_status keel_for_each(keel_stream *stream, const keel_range_kernel *kernel,
                                   int64_t count, const void *args);

/* ---- CUDA kernels */

/** A __global__ function, loaded on one GPU. Thread-safe. */
typedef struct keel_kernel keel_kernel;

/** #define name value. The value is one line; NULL means 1. */
typedef struct keel_define {
    const char *name, *value;
} keel_define;

typedef struct keel_kernel_source {
    const char *text; /**< CUDA C++, which may include <keel/device/...> */
    const char *name; /**< of an extern "C" __global__ function in it */
    const keel_define *defines;
    int define_count;
    int64_t reserved[4];
} keel_kernel_source;

/** Compile for the GPU, or load from the cache. With KEEL_ERR_COMPILE the message holds the log. */
KEEL_API keel_status keel_kernel_compile(keel_device device, const keel_kernel_source *source,
                                         keel_kernel **out);

/** Use the caller's CUfunction or cudaFunction_t. Under nvcc, see keel_kernel_adopt_symbol(). */
KEEL_API keel_status keel_kernel_adopt(keel_device device, void *function, keel_kernel **out);

/** Its launches must be done, and the graphs that hold them destroyed. */
KEEL_API void keel_kernel_destroy(keel_kernel *kernel);

/** The CUfunction. */
KEEL_API void *keel_kernel_native(const keel_kernel *kernel);

typedef struct keel_kernel_info {
    int sm_version, ptx_version; /**< of the machine code, and of what it was compiled from */
    int registers, static_shared_bytes, local_bytes, max_threads;
    int64_t reserved[4];
} keel_kernel_info;

KEEL_API keel_status keel_kernel_get_info(const keel_kernel *kernel, keel_kernel_info *out);

/** The driver's answers. keel_occupancy_of() gives them without a GPU. */
KEEL_API keel_status keel_kernel_occupancy(const keel_kernel *kernel, int threads,
                                           int dynamic_shared_bytes, int *blocks_per_sm);
KEEL_API keel_status keel_kernel_best_block_size(const keel_kernel *kernel,
                                                 int dynamic_shared_bytes, int *threads);

/** A y or z of 0 means 1. A grid whose x is 0 launches nothing. Shared memory may be as large as
 *  the GPU allows. */
typedef struct keel_launch {
    unsigned grid[3], block[3];
    unsigned dynamic_shared_bytes;
} keel_launch;

/** @param arguments  a pointer to each of the kernel's arguments */
KEEL_API keel_status keel_kernel_launch(const keel_kernel *kernel, keel_stream *stream,
                                        const keel_launch *launch, void **arguments);

/* ---- The cache */

typedef struct keel_cache_info {
    char path[4096]; /**< empty if no variable names one */
    bool usable;     /**< false if it cannot be made or written, or others could write it */
    int64_t entries, bytes, limit_bytes;
    int64_t reserved[4];
} keel_cache_info;

KEEL_API keel_status keel_cache_get_info(keel_cache_info *out);

/** Deletes keel's entries, and nothing else in the folder. */
KEEL_API keel_status keel_cache_clear(void);

/** Compile keel's own kernels, in their common shapes, for an architecture such as 900. Needs
 *  NVRTC, but no GPU. */
KEEL_API keel_status keel_cache_warm(int sm_version);

KEEL_END_DECLS

#ifdef __CUDACC__
/** Use a kernel that nvcc compiled: keel_kernel_adopt_symbol(0, (const void *)my_kernel, &kernel).
 */
static inline keel_status keel_kernel_adopt_symbol(keel_device device, const void *symbol,
                                                   keel_kernel **out)
{
    cudaFunction_t function = NULL;
    KEEL_SCOPE(scope);
    if (out) *out = NULL;
    KEEL_PASS(keel_scope_device(&scope, device));
    keel_status status = KEEL_CHECK_CUDA(cudaGetFuncBySymbol(&function, symbol));
    if (status == KEEL_OK) return keel_kernel_adopt(device, function, out);
    cudaGetLastError(); /* it has been reported, and must not surface again */
    return status;
}
#endif

#endif
