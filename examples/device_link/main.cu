/* Multiplies matrices inside a kernel that another kernel launches, and checks the result. The
 * product comes from keel's device library, and the launch from cudadevrt. Exits with 77 if no GPU
 * suits. */
#include <keel.h>
#include <keel/device/gemm.h>
#include <math.h>

enum { M = 37, N = 21, K = 50, LEAST_SM_VERSION = 750, SKIPPED = 77 };

__global__ void multiply(const double *a, const double *b, double *c)
{
    keel_block_dgemm(false, false, M, N, K, 1, a, M, b, K, 0, c, M);
}

__global__ void launch(const double *a, const double *b, double *c)
{
    multiply<<<1, 128>>>(a, b, c);
}

static keel_status multiply_on(keel_stream *stream, const keel_view *host)
{
    keel_status status;
    keel_matrix *matrices[3] = {NULL, NULL, NULL};
    double *data[3];
    for (int i = 0; i < 3; i++) {
        KEEL_TRY(keel_matrix_from_view(stream, host[i], &matrices[i]));
        data[i] = (double *)keel_matrix_view(matrices[i]).data;
    }
    launch<<<1, 1, 0, (cudaStream_t)keel_stream_native(stream)>>>(data[0], data[1], data[2]);
    KEEL_TRY(KEEL_CHECK_CUDA(cudaGetLastError()));
    KEEL_TRY(keel_view_copy(keel_matrix_view(matrices[2]), host[2]));
done:
    for (int i = 0; i < 3; i++) keel_matrix_destroy(matrices[i]);
    return status;
}

static keel_status check(keel_device device)
{
    static double a[M * K], b[K * N], c[M * N];
    for (int i = 0; i < M * K; i++) a[i] = sin(i);
    for (int i = 0; i < K * N; i++) b[i] = cos(i);
    const keel_view host[] = {keel_column_major(NULL, KEEL_F64, a, M, K, M),
                              keel_column_major(NULL, KEEL_F64, b, K, N, K),
                              keel_column_major(NULL, KEEL_F64, c, M, N, M)};
    keel_stream *stream;
    KEEL_PASS(keel_device_set(device));
    KEEL_PASS(keel_stream_default(device, &stream));
    KEEL_PASS(multiply_on(stream, host));

    for (int i = 0; i < M * N; i++) {
        double expected = 0;
        for (int l = 0; l < K; l++) expected += a[i % M + l * M] * b[l + i / M * K];
        if (!(fabs(c[i] - expected) < 1e-12))
            return KEEL_FAIL(KEEL_ERR_NUMERIC, "element %d is %g, not %g", i, c[i], expected);
    }
    return KEEL_OK;
}

int main()
{
    keel_device device;
    if (keel_device_choose(LEAST_SM_VERSION, 0, &device) != KEEL_OK) {
        printf("skipped: %s\n", keel_last_error());
        return SKIPPED;
    }
    if (check(device) != KEEL_OK) {
        fprintf(stderr, "%s\n", keel_last_error());
        return 1;
    }
    printf("a %d by %d product is right on cuda:%d\n", M, N, device);
    return 0;
}
