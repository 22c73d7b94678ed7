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

keel_vector *vector_of(keel_stream *stream, int64_t size, const double *values)
{
    keel_vector *vector;
    OK(keel_vector_create(stream, size, values, &vector));
    defer(release_vector, vector);
    return vector;
}

double *values_of(const keel_vector *vector)
{
    double *values = zeroed(keel_vector_size(vector), sizeof *values);
    OK(keel_vector_download(vector, values));
    return values;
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

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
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
