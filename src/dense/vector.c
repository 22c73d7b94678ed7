#include "dense/vector.h"

#include <float.h>

keel_status keel_vector_create(keel_stream *stream, int64_t size, const double *values,
                               keel_vector **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__NOT_NULL(stream);
    keel_vector *vector = NULL;
    KEEL_PASS(KEEL__HOST_NEW(vector, 1));
    *vector = (keel_vector){.arrays.stream = stream, .size = size};
    keel_status status =
        keel__arrays_add(&vector->arrays, size, sizeof(double), values, 0, &vector->data);
    if (status == KEEL_OK)
        *out = vector;
    else
        keel_vector_destroy(vector);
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

double *keel_vector_data(const keel_vector *vector)
{
    return vector->data;
}

keel_status keel_vector_upload(keel_vector *vector, const double *values)
{
    KEEL__NOT_NULL(vector);
    return keel_upload(vector->arrays.stream, vector->data, values,
                       vector->size * (int64_t)sizeof *values);
}

keel_status keel_vector_download(const keel_vector *vector, double *values)
{
    KEEL__NOT_NULL(vector);
    return keel_download(vector->arrays.stream, values, vector->data,
                         vector->size * (int64_t)sizeof *values);
}

keel_status keel__vector_check(const keel_vector *vector, const char *name, int64_t size,
                               const keel_stream *stream)
{
    KEEL__REQUIRE(vector, "%s is NULL", name);
    KEEL__REQUIRE(vector->size == size, "%s has %" PRId64 " values, but the matrix needs %" PRId64,
                  name, vector->size, size);
    KEEL__REQUIRE(vector->arrays.stream == stream, "%s is not on the matrix's stream", name);
    return KEEL_OK;
}

keel_status keel__axpby(const keel__job *job, int64_t n, double alpha, const double *x, double beta,
                        double *y)
{
    return KEEL__RUN(job, combine, &keel__no_shape, n,
                     &(keel__combine_args){alpha, NULL, x, beta, y});
}

static keel_status measure(const keel__job *job, int64_t n, keel__measure_args args, double *sum)
{
    args.out = &job->scratch->result;
    KEEL_PASS(KEEL__RUN(job, measure, &keel__no_shape, n, &args));
    return KEEL__FETCH(job->stream, *sum, args.out);
}

keel_status keel__magnitude(const keel__job *job, int64_t n, const double *x, double *magnitude)
{
    double mean;
    keel__measure_args args = {.x = x, .scale = 0.5 / (double)keel__max(n, 1)};
    KEEL_PASS(measure(job, n, args, &mean));
    if (!isfinite(mean))
        *magnitude = NAN;
    else
        *magnitude = mean == 0 ? 1 : ldexp(1, ilogb(fmax(mean, DBL_MIN)));
    return KEEL_OK;
}

keel_status keel__norm(const keel__job *job, int64_t n, const double *x, double *norm)
{
    double magnitude, squares;
    KEEL_PASS(keel__magnitude(job, n, x, &magnitude));
    keel__measure_args args = {.x = x, .squares = true, .scale = 1 / magnitude};
    KEEL_PASS(measure(job, n, args, &squares));
    *norm = magnitude * sqrt(squares);
    return KEEL_OK;
}
