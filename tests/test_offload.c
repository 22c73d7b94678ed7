/* Products of matrices in host memory. */
#include "dense/offload.h"
#include "reference.h"

static keel_view random_view(keel_precision precision, int64_t rows, int64_t cols, uint64_t *random)
{
    return view_of(NULL, precision, random_below(random, 2), dense_random(rows, cols, random));
}

/* Against the CPU's plain product, which test_dense.c checks. */
static void check_host_product(keel_stream *stream, const int64_t *size, keel_precision precision,
                               double beta, uint64_t *random)
{
    keel_view a = random_view(precision, size[0], size[2], random),
              b = random_view(precision, size[2], size[1], random),
              c = random_view(precision, size[0], size[1], random),
              expected = view_of(NULL, precision, false, dense_from(c));
    if (beta == 0)
        OK(keel_view_copy(host_view((dense){c.rows, c.cols, repeated(NAN, c.rows * c.cols)}), c));
    OK(keel_gemm(2, a, b, beta, expected));
    bool in_tiles = keel_stream_device(stream) == KEEL_CPU && size[0] * size[1] * size[2] > 0;
    OK((in_tiles ? keel__gemm_in_tiles : keel_gemm_host)(stream, 2, a, b, beta, c));
    CLOSE(dense_from(c).at, dense_from(expected).at, c.rows * c.cols,
          precision == KEEL_F32 ? 1e-5 : 1e-13);
}

DEVICE_TEST(host_products_of_any_shape)
{
    static const int64_t sizes[][3] = {{0, 3, 2},       {3, 2, 0},        {1, 1, 1},
                                       {33, 70, 19},    {40001, 70, 110}, {90, 50003, 60},
                                       {30, 45, 100003}};
    uint64_t random = 1;
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        release_deferred();
        check_host_product(stream, sizes[i / 2], (keel_precision)(i % 3 == 0), i % 2 * -0.5,
                           &random);
    }
}

DEVICE_TEST(host_products_larger_than_the_devices_memory)
{
    uint64_t random = 2;
    CHECK(use_pool(keel_stream_device(stream), KEEL_POOL_DEBUG, 3 << 20));
    for (int i = 0; i < 2; i++)
        check_host_product(stream, (int64_t[]){901, 777, 1030}, KEEL_F64, i, &random);
}

static void release_sandwich(void *s)
{
    keel_sandwich_destroy(s);
}

static keel_sandwich *sandwich_on(keel_stream *stream, const keel_view *a, keel_view c)
{
    const keel_device devices[] = {keel_stream_device(stream), KEEL_CPU,
                                   keel_stream_device(stream)};
    keel_sandwich *s;
    OK(keel_sandwich_create(devices, LENGTH(devices), a, c, &s));
    defer(release_sandwich, s);
    return s;
}

DEVICE_TEST(sandwiches_are_shared_among_devices)
{
    enum { COUNT = 40 };
    uint64_t random = 3;
    for (int round = 0; round < 4; round++) {
        keel_precision precision = (keel_precision)(round / 2);
        keel_view a = random_view(precision, 30, round % 2 ? 5 : 50, &random),
                  c = random_view(precision, 40, 20, &random), b[COUNT], results[COUNT];
        for (int i = 0; i < COUNT; i++) {
            b[i] = random_view(precision, 30, 40, &random);
            results[i] = random_view(precision, a.cols, 20, &random);
        }
        keel_sandwich *s = sandwich_on(stream, &a, c);
        OK(keel_sandwich_apply_all(s, COUNT, b, results));
        for (int i = 0; i < COUNT; i++)
            CLOSE(dense_from(results[i]).at,
                  dense_product(dense_product(dense_transpose(dense_from(a)), dense_from(b[i])),
                                dense_from(c))
                      .at,
                  a.cols * 20, precision == KEEL_F32 ? 1e-5 : 1e-13);

        dense before = dense_from(b[0]);
        results[0] = keel_view_block(b[0], 0, 0, keel__min(a.cols, 30), 20);
        b[COUNT - 1].rows--;
        REFUSED(KEEL_ERR_ARG, ", C 40 by 20 and the result",
                keel_sandwich_apply_all(s, COUNT, b, results));
        CLOSE(dense_from(b[0]).at, before.at, 1200, 0);
    }
}

typedef struct caller {
    keel_sandwich *s;
    keel_view *b;
} caller;

static keel_status apply_in_place(void *context, int, int64_t i)
{
    const caller *c = context;
    return keel_sandwich_apply(c->s, c->b[i], c->b[i]);
}

DEVICE_TEST(many_threads_overwrite_their_matrices_with_b_times_c)
{
    enum { COUNT = 90, THREADS = 24, N = 48 };
    uint64_t random = 4;
    keel_view c = random_view(KEEL_F64, N, N, &random), b[COUNT];
    dense expected[COUNT];
    for (int i = 0; i < COUNT; i++) {
        b[i] = random_view(KEEL_F64, i < 4 ? 12000 : random_below(&random, 100), N, &random);
        expected[i] = dense_product(dense_from(b[i]), dense_from(c));
    }
    caller shared = {sandwich_on(stream, NULL, c), b};
    OK(keel__work_through(COUNT, THREADS, apply_in_place, &shared));
    for (int i = 0; i < COUNT; i++)
        CLOSE(dense_from(b[i]).at, expected[i].at, b[i].rows * N, 1e-13);
    b[COUNT / 2].cols--;
    REFUSED(KEEL_ERR_ARG, "the shapes do not match",
            keel__work_through(COUNT, THREADS, apply_in_place, &shared));
}
