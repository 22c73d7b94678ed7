/* Arithmetic on vectors, and on the plain arrays under them. */
#include "dense/vector.h"

#include <float.h>

keel_status keel__combine_arrays(const keel__job *job, int64_t n, keel__combine_args args)
{
    return KEEL__RUN(job, combine, &keel__no_shape, n, &args);
}

keel_status keel__axpby(const keel__job *job, int64_t n, double alpha, const double *x, double beta,
                        double *y)
{
    return keel__combine_arrays(job, n,
                                (keel__combine_args){{y}, alpha, keel__doubles(x), beta, {y}});
}

keel_status keel__convert(const keel__job *job, int64_t n, keel__reals x, keel__reals y)
{
    return keel__combine_arrays(job, n, (keel__combine_args){y, 1, x});
}

static keel_status measure(const keel__job *job, int64_t n, keel__measure_args args, double *sum)
{
    args.out = &job->scratch->result;
    KEEL_PASS(KEEL__RUN(job, measure, &keel__no_shape, n, &args));
    return KEEL__FETCH(job->stream, *sum, args.out);
}

keel_status keel__dot(const keel__job *job, int64_t n, keel__reals x, keel__reals y, double *dot)
{
    return measure(job, n, (keel__measure_args){x, y, 1}, dot);
}

keel_status keel__magnitude(const keel__job *job, int64_t n, keel__reals x, double *magnitude)
{
    double mean;
    KEEL_PASS(
        measure(job, n, (keel__measure_args){x, .scale = 0.5 / (double)keel__max(n, 1)}, &mean));
    if (!isfinite(mean))
        *magnitude = NAN;
    else
        *magnitude = mean == 0 ? 0 : ldexp(1, ilogb(fmax(mean, DBL_MIN)));
    return KEEL_OK;
}

keel_status keel__norm(const keel__job *job, int64_t n, keel__reals x, double *norm)
{
    double magnitude, squares;
    KEEL_PASS(keel__dot(job, n, x, x, &squares));
    *norm = sqrt(squares);
    if (keel__squares_suffice(squares)) return KEEL_OK;
    KEEL_PASS(keel__magnitude(job, n, x, &magnitude));
    if (!(magnitude > 0)) magnitude = 1;
    KEEL_PASS(measure(job, n, (keel__measure_args){x, x, 1 / magnitude}, &squares));
    *norm = magnitude * sqrt(squares);
    return KEEL_OK;
}

static keel_status check_input(const keel_vector *x, const char *name, const keel_vector *output)
{
    KEEL__REQUIRE(output, "the output vector is NULL");
    KEEL_PASS(keel__vector_check(x, name, output->size, output->arrays.stream));
    KEEL__REQUIRE(!keel__vectors_overlap(x, output) ||
                      (x->data.at == output->data.at && x->data.f32 == output->data.f32),
                  "%s overlaps the output in part", name);
    return KEEL_OK;
}

keel_status keel_vector_combine(double alpha, const keel_vector *x, double beta,
                                const keel_vector *y, keel_vector *z)
{
    KEEL_PASS(check_input(x, "x", z));
    KEEL_PASS(check_input(y, "y", z));
    return keel__combine_arrays(&(keel__job){z->arrays.stream}, z->size,
                                (keel__combine_args){z->data, alpha, x->data, beta, y->data});
}

keel_status keel_vector_scale(keel_vector *x, double alpha)
{
    return keel_vector_combine(alpha, x, 0, x, x);
}

keel_status keel_vector_fill(keel_vector *x, double value)
{
    KEEL__NOT_NULL(x);
    return keel__combine_arrays(&(keel__job){x->arrays.stream}, x->size,
                                (keel__combine_args){x->data, value});
}

keel_status keel_vector_copy(const keel_vector *x, keel_vector *y)
{
    return keel_vector_combine(1, x, 0, y, y);
}

keel_status keel_vector_add_damped(const keel_vector *d, const keel_vector *x, keel_vector *y)
{
    KEEL_PASS(check_input(d, "d", y));
    KEEL_PASS(check_input(x, "x", y));
    return keel__combine_arrays(
        &(keel__job){y->arrays.stream}, y->size,
        (keel__combine_args){y->data, 1, x->data, 1, y->data, d->data, true});
}

/* x . y, or without y the norm of x. */
static keel_status reduce(const keel_vector *x, const keel_vector *y, double *result)
{
    KEEL__REQUIRE(result, "the place for the result is NULL");
    keel_status status;
    keel__job job = {x->arrays.stream};
    keel__arrays temporary = {job.stream};
    KEEL_TRY(keel__new_scratch(&temporary, &job.scratch));
    KEEL_TRY(y ? keel__dot(&job, x->size, x->data, y->data, result)
               : keel__norm(&job, x->size, x->data, result));
done:
    keel__arrays_release(&temporary);
    return status;
}

keel_status keel_vector_dot(const keel_vector *x, const keel_vector *y, double *dot)
{
    KEEL__NOT_NULL(x);
    KEEL_PASS(keel__vector_check(y, "y", x->size, x->arrays.stream));
    return reduce(x, y, dot);
}

keel_status keel_vector_norm(const keel_vector *x, double *norm)
{
    KEEL__NOT_NULL(x);
    return reduce(x, NULL, norm);
}
