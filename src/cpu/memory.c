#include "cpu/cpu.h"

#include <sys/mman.h>

enum { BYTES_PER_THREAD = 1 << 20 };

static keel_status out_of_memory(size_t bytes)
{
    return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory: %zu bytes requested", bytes);
}

void keel__prefer_huge_pages(void *memory, size_t bytes)
{
#ifdef MADV_HUGEPAGE
    size_t offset = (uintptr_t)memory % 4096;
    if (bytes >= KEEL__PAGE) madvise((char *)memory - offset, bytes + offset, MADV_HUGEPAGE);
#endif
}

static keel_status allocate(keel_device, bool, size_t bytes, void **out)
{
    if (posix_memalign(out, bytes >= KEEL__PAGE ? KEEL__PAGE : 256, bytes) != 0)
        return out_of_memory(bytes);
    keel__prefer_huge_pages(*out, bytes);
    return KEEL_OK;
}

static void release(keel_device, bool, void *memory)
{
    free(memory);
}

static bool can_map(keel_device)
{
    return true;
}

static keel_status reserve(keel_device, size_t bytes, void **out)
{
    *out = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *out == MAP_FAILED ? out_of_memory(bytes) : KEEL_OK;
}

static void unreserve(keel_device, void *addresses, size_t bytes)
{
    munmap(addresses, bytes);
}

static keel_status map(keel_device, void *address, size_t bytes)
{
    if (mprotect(address, bytes, PROT_READ | PROT_WRITE) != 0) return out_of_memory(bytes);
    keel__prefer_huge_pages(address, bytes);
    return KEEL_OK;
}

static void unmap(keel_device, void *address, size_t bytes)
{
    // NOLINTNEXTLINE(bugprone-unused-return-value): if it fails, the pages merely stay
    (void)mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
}

static keel__space space_of(keel_device, const void *)
{
    return KEEL__PINNED; /* the device reads it directly */
}

/* Copies if there is a source, else fills. */
typedef struct writing {
    keel__copy copy;
    int value;
} writing;

static void write_part(void *context, int, int64_t begin, int64_t end)
{
    const writing *w = context;
    for (size_t at = (size_t)begin; at < (size_t)end;) {
        size_t row = at / w->copy.width, column = at % w->copy.width;
        size_t size = (size_t)keel__min((int64_t)(w->copy.width - column), end - (int64_t)at);
        char *to = (char *)w->copy.to + row * w->copy.to_pitch + column;
        if (w->copy.from)
            memcpy(to, (const char *)w->copy.from + row * w->copy.from_pitch + column, size);
        else
            memset(to, w->value, size);
        at += size;
    }
}

static void write_bytes(const keel__queue *queue, const void *arguments)
{
    writing w = *(const writing *)arguments;
    keel__cpu_share(queue, (int64_t)(w.copy.width * w.copy.rows), BYTES_PER_THREAD, write_part, &w);
}

static keel_status copy(const keel__queue *queue, const keel__copy *c)
{
    return keel__cpu_submit(queue, write_bytes, &(writing){*c}, sizeof(writing));
}

static keel_status fill(const keel__queue *queue, void *to, unsigned char value, size_t bytes)
{
    return keel__cpu_submit(queue, write_bytes, &(writing){{to, NULL, bytes, 1}, value},
                            sizeof(writing));
}

const keel__memory_table keel__cpu_memory = {
    .alloc = allocate,
    .free = release,
    .can_map = can_map,
    .reserve = reserve,
    .unreserve = unreserve,
    .map = map,
    .unmap = unmap,
    .space_of = space_of,
    .copy = copy,
    .fill = fill,
};
