#include "check.h"

enum { N = 40000 };

DEVICE_TEST(vectors_start_as_zeros_and_keep_their_values_when_resized)
{
    uint64_t random = 1;
    for (keel_precision precision = KEEL_F64; precision <= KEEL_F32; precision++) {
        double *values = random_floats(&random, N);
        keel_vector *x = vector_in(stream, precision, N, NULL);
        CLOSE(values_of(x), repeated(0, N), N, 0);
        OK(keel_vector_upload(x, numbers_in(precision, N, values)));
        OK(keel_vector_resize(x, 10));
        OK(keel_vector_resize(x, N));
        memset(values + 10, 0, (N - 10) * sizeof *values);
        CLOSE(values_of(x), values, N, 0);
        OK(keel_vector_zero(x));
        CLOSE(values_of(x), repeated(0, N), N, 0);
        REFUSED(KEEL_ERR_ARG, "cannot be resized",
                keel_vector_resize(vector_at(stream, precision, 1, keel_vector_data(x)), 2));
    }
}

DEVICE_TEST(combinations_allow_any_aliasing_and_any_mix_of_precisions)
{
    uint64_t random = 2;
    for (int way = 0; way < 27 * 8; way++) {
        release_deferred();
        const int x = way % 3, y = way / 3 % 3, z = way / 9 % 3, n = 50;
        double *values[3], *expected = repeated(0, n);
        keel_vector *v[3];
        for (int k = 0; k < 3; k++) {
            values[k] = random_floats(&random, n);
            v[k] = vector_in(stream, (keel_precision)(way / 27 >> k & 1), n, values[k]);
        }
        double tolerance = keel_vector_precision(v[z]) == KEEL_F32 ? 1e-7 : 1e-15;
        for (int i = 0; i < n; i++) expected[i] = 3 * values[x][i] - 0.7 * values[y][i];
        OK(keel_vector_combine(3, v[x], -0.7, v[y], v[z]));
        CLOSE(values_of(v[z]), expected, n, tolerance);

        values[z] = values_of(v[z]);
        for (int i = 0; i < n; i++)
            expected[i] = values[z][i] + values[x][i] * values[x][i] * values[y][i];
        OK(keel_vector_add_damped(v[x], v[y], v[z]));
        CLOSE(values_of(v[z]), expected, n, tolerance);
    }
}

DEVICE_TEST(copies_convert_and_a_zero_factor_ignores_nans)
{
    const double third = 1.0 / 3;
    keel_vector *x = vector_of(stream, N, repeated(third, N)),
                *junk = vector_of(stream, N, repeated(NAN, N)),
                *single = vector_in(stream, KEEL_F32, N, repeated(NAN, N));
    OK(keel_vector_copy(x, single));
    CLOSE(values_of(single), repeated((float)third, N), N, 0);
    OK(keel_vector_combine(0, junk, 2, single, junk));
    CLOSE(values_of(junk), repeated(2 * (float)third, N), N, 0);
    OK(keel_vector_scale(x, -3));
    CLOSE(values_of(x), repeated(-1, N), N, 0);

    double *data = keel_vector_data(x);
    REFUSED(KEEL_ERR_ARG, "overlaps the output in part",
            keel_vector_copy(vector_at(stream, KEEL_F64, 2, data),
                             vector_at(stream, KEEL_F64, 2, data + 1)));
    REFUSED(KEEL_ERR_ARG, "x has 1 values, but needs 40000",
            keel_vector_copy(vector_of(stream, 1, NULL), x));
}

DEVICE_TEST(dots_and_norms_hold_at_any_scale)
{
    double result;
    OK(keel_vector_dot(vector_of(stream, N, repeated(0.5, N)),
                       vector_in(stream, KEEL_F32, N, repeated(-3, N)), &result));
    CHECK(result == -1.5 * N);
    static const double scales[] = {0, 1, 1e300, 1e-300};
    for (int i = 0; i < LENGTH(scales); i++) {
        OK(keel_vector_norm(vector_of(stream, N, repeated(scales[i], N)), &result));
        CLOSE(&result, &(double){200 * scales[i]}, 1, 1e-12);
    }
    OK(keel_vector_norm(vector_of(stream, 0, NULL), &result));
    CHECK(result == 0);
    OK(keel_vector_norm(vector_of(stream, 2, (double[]){1, NAN}), &result));
    CHECK(isnan(result));
}
