/* The simulated driver: memory, which is the host's, and copies. */
#include "state.h"

#include <sys/mman.h>

typedef struct allocation {
    struct allocation *next;
    char *start;
    size_t bytes;
    CUcontext context; /* NULL if it is pinned */
} allocation;

static allocation *allocations;

static allocation *containing(const char *address)
{
    allocation *a = allocations;
    while (a && !(address >= a->start && address < a->start + a->bytes)) a = a->next;
    return a;
}

bool is_allocated(const char *memory, size_t bytes)
{
    const char *end = memory + bytes;
    for (const allocation *a; memory < end && (a = containing(memory));)
        memory = a->start + a->bytes;
    return memory >= end;
}

static char *addresses(size_t bytes)
{
    return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
                -1, 0);
}

static void add(char *start, size_t bytes, CUcontext context)
{
    allocation *a = malloc(sizeof *a);
    *a = (allocation){allocations, start, bytes, context};
    allocations = a;
    counts.allocations++;
    if (context) context->used += bytes;
}

static size_t take_out(const char *start)
{
    allocation **link = &allocations;
    while (*link && (*link)->start != start) link = &(*link)->next;
    allocation *a = *link;
    if (!a) abort();
    size_t bytes = a->bytes;
    if (in_use(start, bytes)) abort(); /* given back while work still uses it */
    if (a->context) a->context->used -= bytes;
    counts.allocations--;
    *link = a->next;
    free(a);
    return bytes;
}

static bool fits(size_t bytes)
{
    return bytes <= current_context()->memory - current_context()->used;
}

static CUresult allocate(void *out, size_t bytes, CUcontext context)
{
    CUresult result = unsafe_call();
    if (result != CUDA_SUCCESS) return result;
    if (context ? !fits(bytes) : bytes > 1 << 30) return CUDA_ERROR_OUT_OF_MEMORY;
    char *start = addresses(bytes);
    add(start, bytes, context);
    memcpy(out, &start, sizeof start);
    return CUDA_SUCCESS;
}

static void release(void *start)
{
    munmap(start, take_out(start));
}

CALL(cuMemGetInfo, (size_t *available, size_t *total), true, *total = current_context()->memory;
     *available = *total - current_context()->used)
CALL(cuMemAlloc, (CUdeviceptr * out, size_t bytes), true,
     return allocate(out, bytes, current_context()))
CALL(cuMemHostAlloc, (void **out, size_t bytes, unsigned flags), true,
     return allocate(out, bytes, NULL))
CALL(cuMemFree, (CUdeviceptr memory), true, unsafe_call(); release((void *)memory))
CALL(cuMemFreeHost, (void *memory), true, unsafe_call(); release(memory))

CALL(cuMemGetAllocationGranularity,
     (size_t *unit, const CUmemAllocationProp *kind, CUmemAllocationGranularity_flags option),
     false, *unit = 2 << 20)
CALL(cuMemAddressReserve,
     (CUdeviceptr * out, size_t bytes, size_t alignment, CUdeviceptr wanted,
      unsigned long long flags),
     true, *out = (CUdeviceptr)addresses(bytes);
     counts.allocations++)
CALL(cuMemAddressFree, (CUdeviceptr start, size_t bytes), true, munmap((void *)start, bytes);
     counts.allocations--)
CALL(cuMemCreate,
     (CUmemGenericAllocationHandle * handle, size_t bytes, const CUmemAllocationProp *kind,
      unsigned long long flags),
     true, *handle = 1;
     if (!fits(bytes)) return CUDA_ERROR_OUT_OF_MEMORY)
CALL(cuMemRelease, (CUmemGenericAllocationHandle handle), true, (void)0)
CALL(cuMemMap,
     (CUdeviceptr start, size_t bytes, size_t offset, CUmemGenericAllocationHandle handle,
      unsigned long long flags),
     true, if (containing((char *)start)) abort();
     add((char *)start, bytes, current_context()))
CALL(cuMemSetAccess, (CUdeviceptr start, size_t bytes, const CUmemAccessDesc *access, size_t count),
     true, (void)0)
CALL(cuMemUnmap, (CUdeviceptr start, size_t bytes), true,
     if (take_out((char *)start) != bytes) abort();
     madvise((void *)start, bytes, MADV_DONTNEED))

/* A pool that keeps nothing. */
CALL(cuMemPoolCreate, (CUmemoryPool * pool, const CUmemPoolProps *kind), true,
     *pool = (CUmemoryPool)current_context();
     if (!current_context()->modern) abort())
CALL(cuMemPoolDestroy, (CUmemoryPool pool), true, (void)0)
CALL(cuMemPoolSetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), true,
     (void)0)
CALL(cuMemPoolGetAttribute, (CUmemoryPool pool, CUmemPool_attribute attribute, void *value), true,
     *(cuuint64_t *)value = 0)
CALL(cuMemPoolSetAccess, (CUmemoryPool pool, const CUmemAccessDesc *access, size_t count), true,
     (void)0)
CALL(cuMemPoolTrimTo, (CUmemoryPool pool, size_t keep), true, (void)0)
CALL(cuMemAllocFromPoolAsync, (CUdeviceptr * out, size_t bytes, CUmemoryPool pool, CUstream stream),
     true, return allocate(out, bytes, current_context()))
CALL(cuMemFreeAsync, (CUdeviceptr memory, CUstream stream), true,
     return enqueue(stream, (operation){(char *)memory, NULL, containing((char *)memory)->bytes, -1,
                                        release, (void *)memory}))

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **answers,
                                CUdeviceptr pointer)
{
    ENTER(false);
    const allocation *a = containing((char *)pointer);
    for (unsigned i = 0; a && i < count; i++)
        if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = a->context ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
        else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL && a->context)
            *(int *)answers[i] = (int)(a->context - devices);
    return CUDA_SUCCESS;
}

/* A pageable source is read at once, and a pageable target is waited for. */
static CUresult copy(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
    operation op = {(char *)to, (const char *)from, bytes};
    bool pageable_target = !is_allocated(op.to, bytes),
         pageable_source = !is_allocated(op.from, bytes);
    if (pageable_target && pageable_source)
        violate("a copy has no side in live memory of the driver");
    if (pageable_source) {
        op.from = op.argument = memcpy(malloc(bytes), op.from, bytes);
        op.then = free;
    }
    enqueue(stream, op);
    return pageable_target ? wait_for_stream(stream) : CUDA_SUCCESS;
}

CALL(cuMemcpyAsync, (CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream), true,
     return copy(to, from, bytes, stream))

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *c, CUstream stream)
{
    ENTER(true);
    for (size_t row = 0; row < c->Height; row++)
        copy(c->dstDevice + row * c->dstPitch, c->srcDevice + row * c->srcPitch, c->WidthInBytes,
             stream);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, size_t bytes, CUstream stream)
{
    ENTER(true);
    if (!current_context()->peers_enabled)
        violate("a peer copy runs on a device that has no access");
    counts.peer_copies++;
    return copy(to, from, bytes, stream);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream stream)
{
    ENTER(true);
    if (is_allocated((char *)to, bytes))
        return enqueue(stream, (operation){(char *)to, NULL, bytes, value});
    violate("a fill goes outside live memory");
    return CUDA_ERROR_INVALID_VALUE;
}
