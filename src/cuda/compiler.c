#include "cuda/compiler.h"

#include "cuda/library.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>

#define NVRTC_FUNCTIONS(X)                                                                         \
    X(Version)                                                                                     \
    X(GetErrorString)                                                                              \
    X(GetNumSupportedArchs)                                                                        \
    X(GetSupportedArchs)                                                                           \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)

enum { MAX_TARGETS = 64, MAX_HEADERS = 128 };

typedef struct nvrtc {
#define FIELD(name) typeof(nvrtc##name) *name;
    NVRTC_FUNCTIONS(FIELD)
    bool tried, loaded;
    int major, minor;
    int64_t file_size; /* tells patch releases apart, which nvrtcVersion does not */
    int target_count, targets[MAX_TARGETS];
} nvrtc;

static const keel__symbol symbols[] = {
#define SYMBOL(name) {"nvrtc" #name, offsetof(nvrtc, name), false},
    NVRTC_FUNCTIONS(SYMBOL)};

static bool load(int major, nvrtc *compiler)
{
    char soname[64];
    snprintf(soname, sizeof soname, "libnvrtc.so.%d", major);
    void *library = keel__library_open(soname);
    if (!library || keel__library_bind(library, symbols, KEEL__LENGTH(symbols), compiler) ||
        compiler->Version(&compiler->major, &compiler->minor) != NVRTC_SUCCESS ||
        compiler->GetNumSupportedArchs(&compiler->target_count) != NVRTC_SUCCESS ||
        compiler->target_count > MAX_TARGETS ||
        compiler->GetSupportedArchs(compiler->targets) != NVRTC_SUCCESS)
        return false;

    /* NVRTC opens its builtins by name, which works off the loader's path only once loaded. */
    const void *inside = dlsym(library, "nvrtcVersion");
    snprintf(soname, sizeof soname, "libnvrtc-builtins.so.%d.%d", major, compiler->minor);
    keel__library_open_beside(inside, soname);

    Dl_info info;
    struct stat file;
    if (dladdr(inside, &info) && stat(info.dli_fname, &file) == 0)
        compiler->file_size = file.st_size;
    return true;
}

static const nvrtc *compiler_of(int major)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static nvrtc compilers[KEEL__NEWEST_CUDA - KEEL__OLDEST_CUDA + 1];
    nvrtc *compiler = &compilers[major - KEEL__OLDEST_CUDA];
    pthread_mutex_lock(&lock);
    if (!compiler->tried) compiler->loaded = load(major, compiler);
    compiler->tried = true;
    pthread_mutex_unlock(&lock);
    return compiler->loaded ? compiler : NULL;
}

/* A cubin for X.y runs on X.z with z >= y. Gives 0 if the compiler has no such target. */
static int best_target(const nvrtc *compiler, int architecture)
{
    int best = 0;
    for (int i = 0; i < compiler->target_count; i++) {
        int target = compiler->targets[i];
        if (target / 10 == architecture / 10 && target <= architecture && target > best)
            best = target;
    }
    return best;
}

static keel_status choose(int architecture, int driver_version, const nvrtc **out)
{
    int newest = keel__newest_major(driver_version);
    const nvrtc *unfit = NULL;
    for (int major = newest; major >= KEEL__OLDEST_CUDA; major--) {
        *out = compiler_of(major);
        if (*out && best_target(*out, architecture)) return KEEL_OK;
        if (*out) unfit = *out;
    }
    if (unfit)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                         "NVRTC %d.%d cannot compile for sm_%d; install %s CUDA toolkit",
                         unfit->major, unfit->minor, architecture,
                         architecture < unfit->targets[0] ? "a version 12" : "a newer");
    if (newest < KEEL__NEWEST_CUDA && compiler_of(KEEL__NEWEST_CUDA))
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                         "the driver, for CUDA %d.%d, is older than the toolkit, CUDA %d; update "
                         "the driver, or pip install nvidia-cuda-nvrtc-cu12",
                         driver_version / 1000, driver_version % 1000 / 10, KEEL__NEWEST_CUDA);
    return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                     "libnvrtc.so.%d was not found; install the CUDA toolkit and set CUDA_HOME, "
                     "or pip install nvidia-cuda-nvrtc%s",
                     newest, newest == KEEL__OLDEST_CUDA ? "-cu12" : "");
}

keel_status keel__compiler_target(int architecture, int driver_version, int *target)
{
    const nvrtc *compiler = NULL;
    KEEL_PASS(choose(architecture, driver_version, &compiler));
    *target = best_target(compiler, architecture);
    return KEEL_OK;
}

static keel_status check(const nvrtc *compiler, nvrtcResult result, const char *call)
{
    if (result == NVRTC_SUCCESS) return KEEL_OK;
    return KEEL_FAIL(result == NVRTC_ERROR_OUT_OF_MEMORY ? KEEL_ERR_MEMORY : KEEL_ERR_BACKEND,
                     "NVRTC failed in %s: %s", call, compiler->GetErrorString(result));
}
#define NVRTC(function, ...) check(compiler, compiler->function(__VA_ARGS__), "nvrtc" #function)

static keel_status fail_with_log(const nvrtc *compiler, nvrtcProgram handle, nvrtcResult result,
                                 const char *name)
{
    size_t size = 0;
    char *log = NULL;
    KEEL_PASS(NVRTC(GetProgramLogSize, handle, &size));
    KEEL_PASS(KEEL__HOST_NEW(log, (int64_t)size + 1));
    compiler->GetProgramLog(handle, log);
    keel_set_error("%s did not compile (%s):\n%s", name, compiler->GetErrorString(result), log);
    free(log);
    return KEEL_ERR_COMPILE;
}

static keel_status run_nvrtc(const nvrtc *compiler, const keel__program *program, int target,
                             keel__blob *cubin)
{
    const char *names[MAX_HEADERS] = {"model"};
    const char *texts[MAX_HEADERS] = {program->model ? program->model : ""};
    int headers = 1;
    for (const keel__source *s = keel__sources; s->name && headers < MAX_HEADERS; s++) {

        names[headers] = s->name;
        texts[headers++] = s->text;
    }

    keel_status status;
    nvrtcProgram handle = NULL;
    const char **options = NULL;
    char architecture[32], file[320]; /* a name that no header has */
    int count = 0;
    snprintf(file, sizeof file, "<%s>", program->source.name);
    snprintf(architecture, sizeof architecture, "-arch=sm_%d", target);
    KEEL_TRY(KEEL__HOST_NEW(options, program->option_count + 4));
    options[count++] = architecture;
    options[count++] = "-std=c++17";
    options[count++] = "-default-device";
    if (compiler->major * 10 + compiler->minor >= 123)
        options[count++] = "-modify-stack-limit=false";
    for (int i = 0; i < program->option_count; i++) options[count++] = program->options[i];

    KEEL_TRY(NVRTC(CreateProgram, &handle, program->source.text, file, headers, texts, names));
    nvrtcResult result = compiler->CompileProgram(handle, count, options);
    if (result != NVRTC_SUCCESS)
        KEEL_TRY(fail_with_log(compiler, handle, result, program->source.name));
    KEEL_TRY(NVRTC(GetCUBINSize, handle, &cubin->size));
    KEEL_TRY(KEEL__HOST_NEW(cubin->data, (int64_t)cubin->size));
    KEEL_TRY(NVRTC(GetCUBIN, handle, cubin->data));
done:
    if (handle) compiler->DestroyProgram(&handle);
    free(options);
    return status;
}

static keel_status make_key(const nvrtc *compiler, const keel__program *program, int target,
                            keel__blob *key)
{
    FILE *text = open_memstream(&key->data, &key->size);
    if (!text) return keel__out_of_host_memory(__func__);
    fprintf(text, "%s %s %d.%d %" PRId64 " sm_%d%c%s%c%s%c%s", keel_version(), keel__sources_digest,
            compiler->major, compiler->minor, compiler->file_size, target, 0, program->source.name,
            0, program->source.text, 0, program->model ? program->model : "");
    for (int i = 0; i < program->option_count; i++) fprintf(text, "%c%s", 0, program->options[i]);
    bool failed = ferror(text);
    return fclose(text) != 0 || failed || !key->data ? keel__out_of_host_memory(__func__) : KEEL_OK;
}

keel_status keel__compile(const keel__program *program, int architecture, int driver_version,
                          keel__blob *cubin)
{
    *cubin = (keel__blob){};
    const nvrtc *compiler = NULL;
    KEEL_PASS(choose(architecture, driver_version, &compiler));
    int target = best_target(compiler, architecture);

    keel_status status;
    keel__blob key = {};
    KEEL_TRY(make_key(compiler, program, target, &key));
    if (keel__cache_load(key, cubin)) goto done;
    KEEL_TRY(run_nvrtc(compiler, program, target, cubin));
    keel__cache_store(key, *cubin);
done:
    free(key.data);
    if (status != KEEL_OK) {
        free(cubin->data);
        *cubin = (keel__blob){};
    }
    return status;
}

keel_status keel__compile_launch(const keel__launch *launch, int architecture, int driver_version,
                                 keel__blob *cubin)
{
    const keel__source *file = keel__sources;
    while (file->name && strcmp(file->name, launch->kernel->file) != 0) file++;
    if (!file->name)
        return KEEL_FAIL(KEEL_ERR_COMPILE, "%s is not embedded in this build",
                         launch->kernel->file);

    const keel__shape *s = launch->shape;
    char shape[192], model[320];
    snprintf(shape, sizeof shape, "-DKEEL__SHAPE={%d,%d,{%d,%d,%d,%d},%d,%d,%d,%d,%d}", s->height,
             s->cells, s->width[0], s->width[1], s->width[2], s->width[3], s->e_cell, s->f32,
             s->f32_x, s->exact, s->left_out);
    const char *options[2] = {shape};
    int count = 1;
    if (launch->model.text) {
        snprintf(model, sizeof model, "-DKEEL__MODEL_NAME=%s", launch->model.name);
        options[count++] = model;
    }
    keel__program program = {*file, launch->model.text, options, count};
    return keel__compile(&program, architecture, driver_version, cubin);
}
