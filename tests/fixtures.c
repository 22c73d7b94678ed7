/* Things for tests to use, each released when its test ends. */
#include "check.h"

#include <ftw.h>
#include <stdarg.h>

void *zeroed(int64_t count, size_t size)
{
    void *array = calloc((size_t)count + 1, size);
    CHECK(array);
    defer(free, array);
    return array;
}

double *random_values(uint64_t *random, int64_t count)
{
    double *values = zeroed(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = random_between(random, -1, 1);
    return values;
}

double *random_floats(uint64_t *random, int64_t count)
{
    double *values = random_values(random, count);
    for (int64_t i = 0; i < count; i++) values[i] = (float)values[i];
    return values;
}

double *repeated(double value, int64_t count)
{
    double *values = zeroed(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = value;
    return values;
}

typedef struct allocation {
    keel_stream *stream;
    void *memory;
} allocation;

static void release_allocation(void *object)
{
    const allocation *a = object;
    keel_free(a->stream, a->memory);
}

void *device_copy(keel_stream *stream, const void *host, int64_t bytes)
{
    allocation *a = zeroed(1, sizeof *a);
    a->stream = stream;
    OK(keel_alloc(stream, bytes, &a->memory));
    defer(release_allocation, a);
    OK(host ? keel_upload(stream, a->memory, host, bytes) : keel_fill(stream, a->memory, 0, bytes));
    return a->memory;
}

static void release_vector(void *vector)
{
    keel_vector_destroy(vector);
}

void *numbers_in(keel_precision precision, int64_t count, const double *values)
{
    if (precision == KEEL_F64 || !values) return (void *)values;
    float *floats = zeroed(count, sizeof *floats);
    for (int64_t i = 0; i < count; i++) floats[i] = (float)values[i];
    return floats;
}

double *doubles_from(keel_precision precision, int64_t count, const void *numbers)
{
    if (precision == KEEL_F64) return (double *)numbers;
    double *values = zeroed(count, sizeof *values);
    for (int64_t i = 0; i < count; i++) values[i] = ((const float *)numbers)[i];
    return values;
}

void *host_copy(keel_stream *stream, const void *device, int64_t bytes)
{
    void *host = zeroed(bytes, 1);
    OK(keel_download(stream, host, device, bytes));
    return host;
}

keel_vector *vector_in(keel_stream *stream, keel_precision precision, int64_t size,
                       const double *values)
{
    keel_vector *vector;
    OK(keel_vector_create(stream, precision, size, numbers_in(precision, size, values), &vector));
    defer(release_vector, vector);
    return vector;
}

keel_vector *vector_of(keel_stream *stream, int64_t size, const double *values)
{
    return vector_in(stream, KEEL_F64, size, values);
}

keel_vector *vector_at(keel_stream *stream, keel_precision precision, int64_t size, void *data)
{
    keel_vector *vector;
    OK(keel_vector_wrap(stream, precision, size, data, &vector));
    defer(release_vector, vector);
    return vector;
}

double *values_of(const keel_vector *vector)
{
    void *numbers = zeroed(keel_vector_size(vector), sizeof(double));
    OK(keel_vector_download(vector, numbers));
    return doubles_from(keel_vector_precision(vector), keel_vector_size(vector), numbers);
}

const char *text_of(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    CHECK(length >= 0);
    defer(free, text);
    return text;
}

static int remove_one(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_folder(void *path)
{
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}

const char *temporary_folder(void)
{
    char *path =
        (char *)text_of("%s/keel-test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    CHECK(mkdtemp(path));
    defer(remove_folder, path);
    return path;
}

static void apply_variable(void *object)
{
    const char *const *setting = object;
    if (setting[1])
        setenv(setting[0], setting[1], 1);
    else
        unsetenv(setting[0]);
}

void set_variable(const char *name, const char *value)
{
    const char **old = zeroed(2, sizeof *old), *new[] = {name, value};
    old[0] = name;
    old[1] = getenv(name) ? text_of("%s", getenv(name)) : NULL;
    defer(apply_variable, (void *)old);
    apply_variable((void *)new);
}

static void release_stream(void *stream)
{
    keel_stream_destroy(stream);
}

keel_stream *stream_on(keel_device device)
{
    keel_stream *stream;
    OK(keel_stream_create(device, &stream));
    defer(release_stream, stream);
    return stream;
}

static void release_event(void *event)
{
    keel_event_destroy(event);
}

keel_event *event_on(keel_device device, bool timed)
{
    keel_event *event;
    OK(keel_event_create(device, timed, &event));
    defer(release_event, event);
    return event;
}

void *block_of(keel_stream *stream, int64_t bytes)
{
    void *block;
    OK(keel_alloc(stream, bytes, &block));
    CHECK(block && (uintptr_t)block % 256 == 0);
    return block;
}

void check_bytes(keel_stream *stream, const void *memory, int64_t bytes, int value)
{
    unsigned char *host = zeroed(bytes, 1);
    OK(keel_download(stream, host, memory, bytes));
    if (host[0] != value || memcmp(host, host + 1, (size_t)bytes - 1) != 0)
        FAIL("the bytes are not all %d", value);
}

keel_pool_stats stats_of(keel_device device)
{
    keel_pool_stats stats;
    OK(keel_pool_get_stats(device, KEEL_DEVICE_MEMORY, &stats));
    return stats;
}

static void restore_pool(void *device)
{
    keel_pool_configure(*(keel_device *)device, KEEL_DEVICE_MEMORY, NULL);
}

bool use_pool(keel_device device, keel_pool_source source, int64_t limit)
{
    keel_device *kept = zeroed(1, sizeof *kept);
    *kept = device;
    defer(restore_pool, kept);
    OK(keel_device_wait(device));
    keel_status status =
        keel_pool_configure(device, KEEL_DEVICE_MEMORY, &(keel_pool_options){source, limit});
    if (status == KEEL_ERR_UNAVAILABLE && source == KEEL_POOL_GROWABLE) return false;
    OK(status);
    return true;
}
