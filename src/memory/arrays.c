#include "memory/arrays.h"

keel_status keel__arrays_add(keel__arrays *arrays, int64_t count, size_t size, const void *host,
                             int byte, void *out)
{
    int64_t bytes;
    KEEL_PASS(keel__bytes(count, size, &bytes));
    if (arrays->count == arrays->capacity) {
        int capacity = 2 * arrays->capacity + 16;
        void **grown = realloc(arrays->memory, (size_t)capacity * sizeof *grown);
        if (!grown) return keel__out_of_host_memory(__func__);
        arrays->memory = grown;
        arrays->capacity = capacity;
    }
    /* Never NULL, so that an offset of 0 into an empty array is defined. */
    void *memory;
    KEEL_PASS(keel_alloc(arrays->stream, keel__max(bytes, 1), &memory));
    arrays->memory[arrays->count++] = memory;
    memcpy(out, &memory, sizeof memory);

    if (host) return keel_upload(arrays->stream, memory, host, bytes);
    if (byte == KEEL__UNSET) return KEEL_OK;
    return keel_fill(arrays->stream, memory, (unsigned char)byte, bytes);
}

void keel__arrays_release(keel__arrays *arrays)
{
    while (arrays->count > 0) keel_free(arrays->stream, arrays->memory[--arrays->count]);
    free(arrays->memory);
    *arrays = (keel__arrays){.stream = arrays->stream};
}
