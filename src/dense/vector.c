/* A vector's life and its transfers. */
#include "dense/vector.h"

keel_status keel__precision_check(keel_precision precision)
{
    KEEL__REQUIRE(precision == KEEL_F64 || precision == KEEL_F32, "%d is not a precision",
                  (int)precision);
    return KEEL_OK;
}

static int64_t bytes_of(const keel_vector *vector)
{
    return vector->size * keel__real_size(vector->data.f32);
}

keel_status keel_vector_wrap(keel_stream *stream, keel_precision precision, int64_t size,
                             void *data, keel_vector **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    KEEL_PASS(keel__precision_check(precision));
    int64_t bytes, element = keel__real_size(precision == KEEL_F32);
    KEEL_PASS(keel__bytes(size, (size_t)element, &bytes));
    KEEL__REQUIRE((data || size == 0) && (uintptr_t)data % (uintptr_t)element == 0,
                  "a vector's data is NULL, or not aligned to its %" PRId64 "-byte values",
                  element);
    KEEL_PASS(KEEL__HOST_NEW(*out, 1));
    **out = (keel_vector){{stream}, size, {data, precision == KEEL_F32}};
    return KEEL_OK;
}

keel_status keel_vector_create(keel_stream *stream, keel_precision precision, int64_t size,
                               const void *values, keel_vector **out)
{
    KEEL_PASS(keel_vector_wrap(stream, precision, 0, NULL, out));
    keel_vector *vector = *out;
    vector->size = size;
    keel_status status =
        keel__arrays_add(&vector->arrays, size, (size_t)keel__real_size(vector->data.f32), values,
                         0, &vector->data.at);
    if (status == KEEL_OK) return KEEL_OK;
    keel_vector_destroy(vector);
    *out = NULL;
    return status;
}

void keel_vector_destroy(keel_vector *vector)
{
    if (!vector) return;
    keel__arrays_release(&vector->arrays);
    free(vector);
}

int64_t keel_vector_size(const keel_vector *vector)
{
    return vector->size;
}

keel_precision keel_vector_precision(const keel_vector *vector)
{
    return vector->data.f32 ? KEEL_F32 : KEEL_F64;
}

void *keel_vector_data(const keel_vector *vector)
{
    return vector->data.at;
}

keel_status keel_vector_resize(keel_vector *vector, int64_t size)
{
    KEEL__NOT_NULL(vector);
    KEEL__REQUIRE(vector->arrays.count > 0,
                  "a vector that wraps the caller's memory cannot be resized");
    if (size == vector->size) return KEEL_OK;
    keel_stream *stream = vector->arrays.stream;
    keel_vector *other;
    KEEL_PASS(keel_vector_create(stream, keel_vector_precision(vector), size, NULL, &other));
    keel_status status = keel_copy(stream, other->data.at, vector->data.at,
                                   keel__min(bytes_of(vector), bytes_of(other)));
    if (status == KEEL_OK) {
        keel_vector old = *vector;
        *vector = *other;
        *other = old;
    }
    keel_vector_destroy(other);
    return status;
}

keel_status keel_vector_upload(keel_vector *vector, const void *values)
{
    KEEL__NOT_NULL(vector);
    return keel_upload(vector->arrays.stream, vector->data.at, values, bytes_of(vector));
}

keel_status keel_vector_download(const keel_vector *vector, void *values)
{
    KEEL__NOT_NULL(vector);
    return keel_download(vector->arrays.stream, values, vector->data.at, bytes_of(vector));
}

keel_status keel_vector_zero(keel_vector *x)
{
    KEEL__NOT_NULL(x);
    return keel_fill(x->arrays.stream, x->data.at, 0, bytes_of(x));
}

keel_status keel__vector_check(const keel_vector *vector, const char *name, int64_t size,
                               const keel_stream *stream)
{
    KEEL__REQUIRE(vector, "%s is NULL", name);
    KEEL__REQUIRE(vector->size == size, "%s has %" PRId64 " values, but needs %" PRId64, name,
                  vector->size, size);
    KEEL__REQUIRE(vector->arrays.stream == stream,
                  "%s is on another stream than the other operands", name);
    return KEEL_OK;
}

bool keel__vectors_overlap(const keel_vector *x, const keel_vector *y)
{
    uintptr_t x_start = (uintptr_t)x->data.at, y_start = (uintptr_t)y->data.at;
    return x->size > 0 && y->size > 0 && x_start < y_start + (uintptr_t)bytes_of(y) &&
           y_start < x_start + (uintptr_t)bytes_of(x);
}
