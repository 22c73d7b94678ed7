#include "cuda/modules.h"

#include "cuda/compiler.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct loaded {
    struct loaded *next;
    keel_device device;
    const keel__kernel *kernel;
    keel__shape shape;
    char *model_text, *model_name;
    CUmodule module;
    CUfunction function;
} loaded;

/* Lists that only grow, so that a launch reads them without the lock. */
enum { LISTS = 127 };
static _Atomic(loaded *) lists[LISTS];
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;

static _Atomic(loaded *) *list_of(const keel__kernel *kernel)
{
    return &lists[(uintptr_t)kernel / sizeof *kernel % LISTS];
}

static bool same_variant(const loaded *entry, keel_device device, const keel__launch *launch)
{
    if (entry->device != device || memcmp(&entry->shape, launch->shape, sizeof entry->shape) != 0)
        return false;
    if (!entry->model_text || !launch->model.text) return !entry->model_text && !launch->model.text;
    return strcmp(entry->model_name, launch->model.name) == 0 &&
           strcmp(entry->model_text, launch->model.text) == 0;
}

static CUfunction find_function(keel_device device, const keel__launch *launch)
{
    for (const loaded *entry = *list_of(launch->kernel); entry; entry = entry->next)
        if (entry->kernel == launch->kernel && same_variant(entry, device, launch))
            return entry->function;
    return NULL;
}

static CUmodule find_module(keel_device device, const keel__launch *launch)
{
    for (int i = 0; i < LISTS; i++)
        for (const loaded *entry = lists[i]; entry; entry = entry->next)
            if (strcmp(entry->kernel->file, launch->kernel->file) == 0 &&
                same_variant(entry, device, launch))
                return entry->module;
    return NULL;
}

/* The driver would otherwise load each kernel at its first launch, in the middle of a solve. */
static void load_every_function(CUmodule module)
{
    CUfunction functions[64];
    unsigned count = 0;
    if (!keel__cu.FuncLoad || keel__cu.ModuleGetFunctionCount(&count, module) != CUDA_SUCCESS ||
        count > KEEL__LENGTH(functions) ||
        keel__cu.ModuleEnumerateFunctions(functions, count, module) != CUDA_SUCCESS)
        return;
    for (unsigned i = 0; i < count; i++) keel__cu.FuncLoad(functions[i]);
}

static keel_status load_module(keel_device device, const keel__launch *launch, CUmodule *module)
{
    int architecture = 0;
    keel__blob cubin;
    KEEL_PASS(keel__device_architecture(device, &architecture));
    pthread_mutex_unlock(&loading); /* for seconds, perhaps */
    keel_status status = keel__compile_launch(launch, architecture, keel__cu.version, &cubin);
    pthread_mutex_lock(&loading);
    *module = find_module(device, launch);
    if (status == KEEL_OK && !*module) {
        status = KEEL__CU(ModuleLoadData, module, cubin.data);
        if (status == KEEL_OK) load_every_function(*module);
    }
    free(cubin.data);
    return status;
}

static keel_status add_function(const keel__queue *queue, const keel__launch *launch,
                                CUfunction *out)
{
    keel_device device = queue->device;
    keel_status status;
    loaded *entry = NULL;
    KEEL_PASS(KEEL__HOST_NEW(entry, 1));
    *entry = (loaded){.device = device, .kernel = launch->kernel, .shape = *launch->shape};
    if (launch->model.text) {
        entry->model_text = strdup(launch->model.text);
        entry->model_name = strdup(launch->model.name);
        if (!entry->model_text || !entry->model_name) KEEL_TRY(keel__out_of_host_memory(__func__));
    }
    entry->module = find_module(device, launch);
    if (!entry->module) KEEL_TRY(load_module(device, launch, &entry->module));
    KEEL_TRY(KEEL__CU(ModuleGetFunction, &entry->function, entry->module, launch->kernel->name));
    if (launch->kernel->fills_shared)
        KEEL_TRY(KEEL__CU(FuncSetAttribute, entry->function,
                          CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, queue->shared_bytes));

    *out = entry->function;
    entry->next = *list_of(launch->kernel);
    *list_of(launch->kernel) = entry;
    return KEEL_OK;
done:
    free(entry->model_text);
    free(entry->model_name);
    free(entry);
    return status;
}

keel_status keel__module_function(const keel__queue *queue, const keel__launch *launch,
                                  CUfunction *out)
{
    keel_device device = queue->device;
    *out = find_function(device, launch);
    if (*out) return KEEL_OK;

    bool pushed;
    KEEL_PASS(keel__driver_check(keel__context_enter(device, &pushed), "cuDevicePrimaryCtxRetain"));
    pthread_mutex_lock(&loading);
    *out = find_function(device, launch);
    keel_status status = *out ? KEEL_OK : add_function(queue, launch, out);
    pthread_mutex_unlock(&loading);
    keel__context_leave(pushed);
    return status;
}

typedef struct errand {
    const keel__queue *queue;
    const keel__launch *launch;
    pthread_t thread;
} errand;

static void *load_quietly(void *context)
{
    const errand *e = context;
    keel__module_function(e->queue, e->launch, &(CUfunction){NULL});
    return NULL;
}

/* This thread then loads what the others could not, and so gets their errors. */
keel_status keel__modules_load(const keel__queue *queue, const keel__launch *launches, int count)
{
    errand errands[KEEL__MOST_PREPARED];
    int started = 0;
    for (int i = 0; i < count; i++) {
        errands[started] = (errand){queue, &launches[i]};
        if (!find_function(queue->device, &launches[i]) &&
            !find_module(queue->device, &launches[i]))
            started +=
                keel__thread_start(&errands[started].thread, load_quietly, &errands[started]);
    }
    for (int i = 0; i < started; i++) pthread_join(errands[i].thread, NULL);
    for (int i = 0; i < count; i++)
        KEEL_PASS(keel__module_function(queue, &launches[i], &(CUfunction){NULL}));
    return KEEL_OK;
}
