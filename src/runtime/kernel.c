/* Users' kernels. */
#include "runtime/runtime.h"

struct keel_kernel {
    const keel__function_table *table;
    keel__function function;
    keel_kernel_info info;
};

keel_status keel_for_each(keel_stream *stream, const keel_range_kernel *kernel, int64_t count,
                          const void *args)
{
    static const keel__kernel for_each = {"cuda/kernels/for_each.cu", "keel__for_each",
                                          .grain = 4096};
    KEEL__NOT_NULL(stream);
    KEEL__NOT_NULL(kernel);
    KEEL__NOT_NULL(args);
    KEEL__REQUIRE(count >= 0, "the count is %" PRId64, count);
    KEEL__REQUIRE(kernel->args_size <= KEEL__MAX_ARGS_BYTES,
                  "the arguments take %zu bytes; the limit is %d", kernel->args_size,
                  KEEL__MAX_ARGS_BYTES);
    return keel__run(
        &(keel__job){stream},
        (keel__launch){
            &for_each, &keel__no_shape, {kernel->source, "body", kernel}, {count}, args});
}

static keel_status check_source(const keel_kernel_source *source)
{
    KEEL__REQUIRE(source->text && source->name, "the kernel's text or name is NULL");
    KEEL__REQUIRE(keel__is_identifier(source->name),
                  "the kernel's name \"%s\" is not a C identifier", source->name);
    KEEL__REQUIRE(source->define_count == 0 || (source->define_count > 0 && source->defines),
                  "the defines are NULL, or their count is negative");
    for (int i = 0; i < source->define_count; i++) {
        const char *name = source->defines[i].name, *value = source->defines[i].value;
        KEEL__REQUIRE(name && keel__is_identifier(name),
                      "the name of define %d is not a C identifier", i);
        /* Or it would run on into the source. */
        KEEL__REQUIRE(!value ||
                          !(strpbrk(value, "\r\n") || (*value && value[strlen(value) - 1] == '\\')),
                      "the value of %s is not one line", name);
    }
    return KEEL_OK;
}

/* Compiles the source if there is one, else adopts `native`. */
static keel_status make(keel_device device, const keel_kernel_source *source, void *native,
                        const char *caller, keel_kernel **out)
{
    keel_status status;
    const keel__backend *backend;
    keel_kernel *kernel = NULL;
    KEEL_PASS(keel__gpu_backend(device, caller, &backend));
    KEEL_PASS(KEEL__HOST_NEW(kernel, 1));
    *kernel = (keel_kernel){backend->functions, {device, native}};
    if (source) KEEL_TRY(kernel->table->compile(source, &kernel->function));
    KEEL_TRY(kernel->table->inspect(&kernel->function, &kernel->info));
    *out = kernel;
    kernel = NULL;
done:
    keel_kernel_destroy(kernel);
    return status;
}

keel_status keel_kernel_compile(keel_device device, const keel_kernel_source *source,
                                keel_kernel **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(source);
    KEEL_PASS(check_source(source));
    return make(device, source, NULL, __func__, out);
}

keel_status keel_kernel_adopt(keel_device device, void *function, keel_kernel **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(function);
    return make(device, NULL, function, __func__, out);
}

void keel_kernel_destroy(keel_kernel *kernel)
{
    if (!kernel) return;
    kernel->table->unload(&kernel->function);
    free(kernel);
}

void *keel_kernel_native(const keel_kernel *kernel)
{
    return kernel->function.native;
}

keel_status keel_kernel_get_info(const keel_kernel *kernel, keel_kernel_info *out)
{
    KEEL__NOT_NULL(kernel);
    KEEL__NOT_NULL(out);
    *out = kernel->info;
    return KEEL_OK;
}

keel_status keel_kernel_occupancy(const keel_kernel *kernel, int threads, int dynamic_shared_bytes,
                                  int *blocks_per_sm)
{
    KEEL__NOT_NULL(kernel);
    KEEL__NOT_NULL(blocks_per_sm);
    KEEL__REQUIRE(threads > 0 && dynamic_shared_bytes >= 0,
                  "%d threads and %d shared bytes is no block", threads, dynamic_shared_bytes);
    *blocks_per_sm = 0;
    if (threads > kernel->info.max_threads) return KEEL_OK;
    return kernel->table->occupancy(&kernel->function, threads, dynamic_shared_bytes,
                                    blocks_per_sm);
}

keel_status keel_kernel_best_block_size(const keel_kernel *kernel, int dynamic_shared_bytes,
                                        int *threads)
{
    KEEL__NOT_NULL(kernel);
    KEEL__NOT_NULL(threads);
    KEEL__REQUIRE(dynamic_shared_bytes >= 0, "dynamic_shared_bytes is %d", dynamic_shared_bytes);
    return kernel->table->best_block_size(&kernel->function, dynamic_shared_bytes, threads);
}

keel_status keel_kernel_launch(const keel_kernel *kernel, keel_stream *stream,
                               const keel_launch *launch, void **arguments)
{
    KEEL__NOT_NULL(kernel);
    KEEL__NOT_NULL(stream);
    KEEL__NOT_NULL(launch);
    KEEL__REQUIRE(kernel->function.device == stream->queue.device,
                  "the kernel is loaded on cuda:%d, but the stream is on another device",
                  kernel->function.device);
    if (launch->grid[0] == 0) return KEEL_OK;
    keel_launch l = *launch;
    for (int axis = 1; axis < 3; axis++) {
        l.grid[axis] += l.grid[axis] == 0;
        l.block[axis] += l.block[axis] == 0;
    }
    keel_status status = kernel->table->launch(&kernel->function, &stream->queue, &l, arguments);
    if (status == KEEL_OK) return KEEL_OK;
    return KEEL_FAIL(
        status,
        "launching (%u, %u, %u) blocks of (%u, %u, %u) threads with %u shared bytes, where the "
        "kernel allows %d threads: %s",
        l.grid[0], l.grid[1], l.grid[2], l.block[0], l.block[1], l.block[2], l.dynamic_shared_bytes,
        kernel->info.max_threads, keel_last_error());
}
