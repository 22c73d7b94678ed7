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

keel_status keel__new_reals(keel__arrays *arrays, int64_t count, bool f32, int byte,
                            keel__reals *out)
{
    out->f32 = f32;
    return keel__arrays_add(arrays, count, (size_t)keel__real_size(f32), NULL, byte, &out->at);
}

keel_status keel__new_offsets(keel__arrays *arrays, int64_t count, int64_t most, keel__offsets *out)
{
    out->wide = most > INT32_MAX;
    return keel__arrays_add(arrays, count, out->wide ? 8 : 4, NULL, KEEL__UNSET, &out->at);
}

keel_status keel__new_scratch(keel__arrays *arrays, keel__scratch **out)
{
    KEEL_PASS(KEEL__NEW(arrays, *out, 1));
    /* The sums are written before they are read. */
    return keel_fill(arrays->stream, &(*out)->result, 0,
                     sizeof **out - offsetof(keel__scratch, result));
}

keel_status keel__fetch_offset(keel_stream *stream, keel__offsets from, int64_t i, int64_t *value)
{
    if (from.wide) return KEEL__FETCH(stream, *value, (int64_t *)from.at + i);
    int32_t narrow = 0;
    keel_status status = KEEL__FETCH(stream, narrow, (int32_t *)from.at + i);
    *value = narrow;
    return status;
}
