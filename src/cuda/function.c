/* Users' CUDA kernels. */
#include "cuda/compiler.h"
#include "cuda/driver.h"

#include <stdio.h>

static keel_status ptx_version(keel_device device, int *version)
{
    int architecture = 0, target = 0;
    KEEL_PASS(keel__device_architecture(device, &architecture));
    KEEL_PASS(keel__compiler_target(architecture, keel__cu.version, &target));
    *version = 10 * target;
    return KEEL_OK;
}

static keel_status load(const keel__blob *cubin, const char *name, keel__function *function)
{
    CUresult result;
    KEEL__CU_ON(function->device, ModuleLoadData, (CUmodule *)&function->module, cubin->data);
    KEEL__IN_CONTEXT(result, function->device,
                     ModuleGetFunction((CUfunction *)&function->native, function->module, name));
    KEEL__REQUIRE(result != CUDA_ERROR_NOT_FOUND,
                  "the source has no kernel \"%s\"; is it declared extern \"C\" __global__?", name);
    return keel__driver_check(result, "cuModuleGetFunction");
}

static keel_status compile(const keel_kernel_source *source, keel__function *function)
{
    keel_status status;
    char **options = NULL;
    keel__blob cubin = {};
    int architecture = 0, count = 0;
    KEEL_TRY(keel__device_architecture(function->device, &architecture));
    KEEL_TRY(KEEL__HOST_NEW(options, source->define_count));
    for (; count < source->define_count; count++) {
        const keel_define *define = &source->defines[count];
        if (asprintf(&options[count], "-D%s=%s", define->name,
                     define->value ? define->value : "1") < 0)
            KEEL_TRY(keel__out_of_host_memory(__func__));
    }
    keel__program program = {
        {source->name, source->text}, NULL, (const char *const *)options, count};
    KEEL_TRY(keel__compile(&program, architecture, keel__cu.version, &cubin));
    KEEL_TRY(load(&cubin, source->name, function));
done:
    while (count > 0) free(options[--count]);
    free(options);
    free(cubin.data);
    return status;
}

static keel_status inspect(const keel__function *function, keel_kernel_info *info)
{
    const struct {
        CUfunction_attribute attribute;
        int *value;
    } wanted[] = {{CU_FUNC_ATTRIBUTE_BINARY_VERSION, &info->sm_version},
                  {CU_FUNC_ATTRIBUTE_PTX_VERSION, &info->ptx_version},
                  {CU_FUNC_ATTRIBUTE_NUM_REGS, &info->registers},
                  {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &info->static_shared_bytes},
                  {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &info->local_bytes},
                  {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &info->max_threads}};
    for (int i = 0; i < KEEL__LENGTH(wanted); i++)
        KEEL__CU_ON(function->device, FuncGetAttribute, wanted[i].value, wanted[i].attribute,
                    function->native);
    info->sm_version *= 10;
    info->ptx_version *= 10;

    int most = 0;
    KEEL_PASS(keel__device_attribute(function->device,
                                     CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &most));
    if (most > 48 << 10)
        KEEL__CU_ON(function->device, FuncSetAttribute, function->native,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    most - info->static_shared_bytes);
    return KEEL_OK;
}

static void unload(const keel__function *function)
{
    if (function->module) KEEL__CU_QUIETLY(function->device, ModuleUnload, function->module);
}

static keel_status occupancy(const keel__function *function, int threads, int shared, int *blocks)
{
    KEEL__CU_ON(function->device, OccupancyMaxActiveBlocksPerMultiprocessor, blocks,
                function->native, threads, (size_t)shared);
    return KEEL_OK;
}

static keel_status best_block_size(const keel__function *function, int shared, int *threads)
{
    int grid;
    KEEL__CU_ON(function->device, OccupancyMaxPotentialBlockSize, &grid, threads, function->native,
                NULL, (size_t)shared, 0);
    return KEEL_OK;
}

static keel_status launch(const keel__function *function, const keel__queue *queue,
                          const keel_launch *l, void **arguments)
{
    KEEL__CU_ON(queue->device, LaunchKernel, function->native, l->grid[0], l->grid[1], l->grid[2],
                l->block[0], l->block[1], l->block[2], l->dynamic_shared_bytes, queue->native,
                arguments, NULL);
    return KEEL_OK;
}

const keel__function_table keel__cuda_functions = {ptx_version, compile,         inspect, unload,
                                                   occupancy,   best_block_size, launch};
