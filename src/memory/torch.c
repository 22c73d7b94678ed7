/* PyTorch's allocator hooks. Its only way to hear of a failure is a C++ exception of its own, so
 * one is built here by the Itanium C++ ABI, from functions that the loaded PyTorch exports. */
#include "memory/pool.h"

#include <dlfcn.h>
#include <keel/plugin.h>

typedef struct source_location {
    const char *function, *file;
    uint32_t line;
} source_location;

/* libstdc++'s std::string. Its user only reads, moves or frees it. */
typedef struct cxx_string {
    char *data;
    size_t size, capacity, unused;
} cxx_string;

static struct {
    void *(*new_bytes)(size_t);
    void (*delete_bytes)(void *);
    void *(*allocate_exception)(size_t);
    void (*throw_exception)(void *exception, void *type, void (*destroy)(void *));
    void (*construct_error)(void *error, source_location where, cxx_string *message);
    void (*fail_check)(const char *function, const char *file, uint32_t line, const char *message);
    void *out_of_memory_type;
    void (**out_of_memory_table)(void *); /* two words, then the virtual functions */
} torch;

keel_status keel_torch_bind(void)
{
    static const struct {
        const char *name;
        void *pointer;
    } symbols[] = {
        {"_Znwm", &torch.new_bytes},
        {"_ZdlPv", &torch.delete_bytes},
        {"__cxa_allocate_exception", &torch.allocate_exception},
        {"__cxa_throw", &torch.throw_exception},
        {"_ZN3c105ErrorC2ENS_14SourceLocationENSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE",
         &torch.construct_error},
        {"_ZN3c106detail14torchCheckFailEPKcS2_jS2_", &torch.fail_check},
        {"_ZTIN3c1016OutOfMemoryErrorE", &torch.out_of_memory_type},
        {"_ZTVN3c1016OutOfMemoryErrorE", &torch.out_of_memory_table},
    };
    void *library = dlopen("libc10_cuda.so", RTLD_NOW | RTLD_NOLOAD);
    if (!library)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "no PyTorch with CUDA is loaded in this process");
    for (int i = 0; i < KEEL__LENGTH(symbols); i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address)
            return KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                             "this PyTorch lacks %s, without which keel could not raise its errors",
                             symbols[i].name);
        memcpy(symbols[i].pointer, &address, sizeof address);
    }
    return KEEL_OK;
}

static void throw_out_of_memory(const char *cause)
{
    enum { ROOM = 1024 }; /* several times the size of a c10::Error */
    char *text = torch.new_bytes(ROOM);
    /* Libraries that retry with smaller batches look for these words. */
    snprintf(text, ROOM, "CUDA out of memory. keel is %s", cause);
    cxx_string message = {text, strlen(text), ROOM - 1};
    void (***error)(void *) = torch.allocate_exception(ROOM);
    torch.construct_error(error, (source_location){"keel_torch_alloc", __FILE__, __LINE__},
                          &message);
    if (message.data == text) torch.delete_bytes(text);
    *error = torch.out_of_memory_table + 2;
    torch.throw_exception(error, torch.out_of_memory_type, **error);
}

static void throw_unless_ok(keel_status status)
{
    if (status == KEEL_OK || (!torch.out_of_memory_table && keel_torch_bind() != KEEL_OK)) return;
    if (status == KEEL_ERR_MEMORY) throw_out_of_memory(keel_last_error());
    torch.fail_check("keel", __FILE__, __LINE__, keel_last_error());
}

void *keel_torch_alloc(size_t bytes, int device, void *native)
{
    void *memory;
    throw_unless_ok(
        keel_native_alloc(device, native, bytes > INT64_MAX ? INT64_MAX : (int64_t)bytes, &memory));
    return memory;
}

/* It runs in destructors, which must not throw. A block that cannot be freed stays allocated. */
void keel_torch_free(void *memory, size_t, int device, void *native)
{
    keel_native_free(device, native, memory);
}

/* PyTorch does not say whose default stream it means, so that marks every GPU's that is in use. */
void keel_torch_record_stream(void *memory, void *native)
{
    int count;
    const char *reason;
    const keel__backend *backend = keel__cuda_backend(&count, &reason);
    keel_device owner = KEEL_CPU;
    if (backend && native) throw_unless_ok(backend->queues->device_of(native, &owner));
    for (keel_device device = 0; device < count; device++) {
        if (native ? device != owner : !keel__pools[keel__pool_index(device, false)]) continue;
        keel_stream stream;
        keel_status status = keel__stream_wrap(device, native, __func__, &stream);
        if (status == KEEL_OK) status = keel_mark_used(&stream, memory);
        if (status != KEEL_ERR_ARG) throw_unless_ok(status); /* a tensor may wrap others' memory */
    }
}

void keel_torch_empty_cache(void)
{
    keel_pool_trim_all();
}
