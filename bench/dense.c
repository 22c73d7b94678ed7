/* The dense suite, in f64. A peer's time counts only once its result equals keel's. */
#include "dense.h"

#include "matrices.h"

#include <stdlib.h>

typedef enum routine { GEMM, GEMM_HOST, SANDWICH, CHOLESKY, QR, BLOCK_GEMM } routine;

typedef struct dense_case {
    routine op;
    int m, n, k, count;
} dense_case;

typedef struct operands {
    dense_case is;
    const bench *b;
    keel_view a, b_values, c; /* all of a batch, side by side */
    keel_view *each_b, *each_c;
    keel_factor *factor;
    keel_sandwich *sandwich;
    keel_kernel *kernel;
} operands;

static const char block_gemm_source[] =
    "#include <keel/device/gemm.h>\n"
    "extern \"C\" __global__ void __launch_bounds__(THREADS) products(const double *a, const "
    "double *b, double *c)\n"
    "{\n"
    "    int64_t at = (int64_t)blockIdx.x * N * N;\n"
    "    __builtin_assume(blockDim.x == THREADS && blockDim.y == 1 && blockDim.z == 1);\n"
    "    keel_block_dgemm(false, false, N, N, N, 1, a + at, N, b + at, N, 0, c + at, N);\n"
    "}\n";

static unsigned threads_for(int n)
{
    return n <= 8 ? 32 : n <= 32 ? 64 : 256;
}

static keel_status run(void *context)
{
    operands *o = context;
    switch (o->is.op) {
    case GEMM: return keel_gemm(1, o->a, o->b_values, 0, o->c);
    case GEMM_HOST: return keel_gemm_host(o->b->stream, 1, o->a, o->b_values, 0, o->c);
    case SANDWICH: return keel_sandwich_apply_all(o->sandwich, o->is.count, o->each_b, o->each_c);
    case BLOCK_GEMM:
        return keel_kernel_launch(o->kernel, o->b->stream,
                                  &(keel_launch){{(unsigned)o->is.count}, {threads_for(o->is.n)}},
                                  (void *[]){&o->a.data, &o->b_values.data, &o->c.data});
    default:
        KEEL_PASS(keel_factor_update(o->factor, o->a));
        return keel_factor_solve(o->factor, o->b_values, o->c);
    }
}

static keel_status prepare(operands *o)
{
    keel_device device = keel_stream_device(o->b->stream);
    int64_t n = o->is.n;
    if (o->is.op == CHOLESKY || o->is.op == QR)
        return keel_factor_create(o->is.op == QR ? KEEL_QR : KEEL_CHOLESKY, o->a, &o->factor);
    if (o->is.op == BLOCK_GEMM) {
        char size[16], threads[16];
        snprintf(size, sizeof size, "%d", o->is.n);
        snprintf(threads, sizeof threads, "%u", threads_for(o->is.n));
        const keel_define defines[] = {{"N", size}, {"THREADS", threads}};
        return keel_kernel_compile(
            device, &(keel_kernel_source){block_gemm_source, "products", defines, 2}, &o->kernel);
    }
    if (o->is.op != SANDWICH) return KEEL_OK;
    o->each_b = host_array(2L * o->is.count, sizeof *o->each_b);
    o->each_c = o->each_b + o->is.count;
    for (int i = 0; i < o->is.count; i++) {
        o->each_b[i] = keel_view_cols(o->b_values, i * n, n);
        o->each_c[i] = keel_view_cols(o->c, i * n, n);
    }
    return keel_sandwich_create(&device, 1, &o->a, o->a, &o->sandwich);
}

typedef struct storage {
    uint64_t seed;
    double *host;
    keel_matrix *matrix;
} storage;

/* Random, with `diagonal` added to the diagonal. */
static keel_status make(const operands *o, int64_t rows, int64_t cols, double diagonal, storage *s,
                        keel_view *v)
{
    s->host = random_array(rows * cols, -1, 1, s->seed);
    for (int64_t i = 0; diagonal > 0 && i < rows; i++) s->host[i * rows + i] += diagonal;
    *v = keel_column_major(NULL, KEEL_F64, s->host, rows, cols, rows);
    if (o->is.op == GEMM_HOST || o->is.op == SANDWICH) return KEEL_OK;
    KEEL_PASS(keel_matrix_from_view(o->b->stream, *v, &s->matrix));
    *v = keel_matrix_view(s->matrix);
    return KEEL_OK;
}

static keel_status time_case(const bench *b, dense_case is, dense_peer *peer)
{
    static const char *const names[] = {"gemm",     "gemm_host", "sandwich_host",
                                        "cholesky", "qr",        "block_gemm"};
    bool solves = is.op == CHOLESKY || is.op == QR;
    char label[64];
    snprintf(label, sizeof label, is.count > 1 ? "%d x %d x %d, %d of them" : "%d x %d x %d", is.m,
             is.k, is.n, is.count);
    result r = {"dense", names[is.op], label, is.m};
    if (!matches(b->only_cases, label) || !matches(b->only_ops, r.op)) return KEEL_OK;
    keel_status status;
    operands o = {is, b};
    storage stored[] = {{1}, {2}, {3}, {4}};
    keel_view theirs;
    double norm, error;
    KEEL_TRY(make(&o, is.m, (int64_t)is.k * (is.op == BLOCK_GEMM ? is.count : 1),
                  is.op == CHOLESKY ? is.m : 0, &stored[0], &o.a));
    KEEL_TRY(make(&o, solves ? is.m : is.k, (int64_t)is.n * is.count, 0, &stored[1], &o.b_values));
    KEEL_TRY(make(&o, solves ? is.k : is.m, (int64_t)is.n * is.count, 0, &stored[2], &o.c));
    KEEL_TRY(make(&o, o.c.rows, o.c.cols, 0, &stored[3], &theirs));
    KEEL_TRY(prepare(&o));
    KEEL_TRY(time_work(b, run, &o, &r.keel_s));
    KEEL_TRY(peer(
        &(dense_job){b, is.m, is.n, is.k, is.count, o.a.data, o.b_values.data, theirs.data}, &r));
    KEEL_TRY(keel_view_norm(theirs, KEEL_NORM_MAX, &norm));
    KEEL_TRY(keel_axpy(-1, o.c, theirs));
    KEEL_TRY(keel_view_norm(theirs, KEEL_NORM_MAX, &error));
    if (!(error <= 1e-9 * norm))
        KEEL_TRY(
            KEEL_FAIL(KEEL_ERR_NUMERIC, "%s differs from %s's by %g", r.op, r.peer, error / norm));
    if (is.op == BLOCK_GEMM) r.floor_s = 24.0 * is.n * is.n * is.count / b->bandwidth;
    report(b, &r);
done:
    keel_factor_destroy(o.factor);
    keel_sandwich_destroy(o.sandwich);
    keel_kernel_destroy(o.kernel);
    free(o.each_b);
    for (int i = 0; i < LENGTH(stored); i++) {
        keel_matrix_destroy(stored[i].matrix);
        free(stored[i].host);
    }
    return status;
}

/* A batch gets longer, and a single matrix larger. */
static dense_case scaled(dense_case c, double scale)
{
    double side = c.count > 1 ? 1 : sqrt(scale);
    return (dense_case){c.op, (int)(c.m * side), c.n > 1 ? (int)(c.n * side) : 1, (int)(c.k * side),
                        c.count > 1 ? (int)(c.count * scale) : 1};
}

keel_status suite_dense(const bench *b)
{
    static const dense_case cases[] = {{GEMM, 256, 256, 256, 1},
                                       {GEMM, 1024, 1024, 1024, 1},
                                       {GEMM, 4096, 4096, 4096, 1},
                                       {GEMM, 1501, 777, 2033, 1},
                                       {GEMM, 50000, 200, 200, 1},
                                       {GEMM, 200, 50000, 200, 1},
                                       {GEMM_HOST, 64, 64, 64, 1},
                                       {GEMM_HOST, 256, 256, 256, 1},
                                       {GEMM_HOST, 1024, 1024, 1024, 1},
                                       {GEMM_HOST, 4096, 4096, 4096, 1},
                                       {GEMM_HOST, 8192, 8192, 8192, 1},
                                       {GEMM_HOST, 5001, 3777, 4133, 1},
                                       {GEMM_HOST, 50000, 400, 400, 1},
                                       {GEMM_HOST, 400, 50000, 400, 1},
                                       {GEMM_HOST, 400, 400, 50000, 1},
                                       {SANDWICH, 100, 100, 100, 1000},
                                       {SANDWICH, 300, 300, 300, 300},
                                       {SANDWICH, 700, 700, 700, 100},
                                       {SANDWICH, 2000, 2000, 2000, 16},
                                       {CHOLESKY, 256, 1, 256, 1},
                                       {CHOLESKY, 1024, 1, 1024, 1},
                                       {CHOLESKY, 3000, 1, 3000, 1},
                                       {CHOLESKY, 4096, 1, 4096, 1},
                                       {CHOLESKY, 7777, 1, 7777, 1},
                                       {QR, 256, 1, 256, 1},
                                       {QR, 1024, 1, 1024, 1},
                                       {QR, 4096, 1, 4096, 1},
                                       {QR, 50001, 1, 201, 1},
                                       {BLOCK_GEMM, 4, 4, 4, 200000},
                                       {BLOCK_GEMM, 8, 8, 8, 100000},
                                       {BLOCK_GEMM, 16, 16, 16, 40000},
                                       {BLOCK_GEMM, 32, 32, 32, 10000},
                                       {BLOCK_GEMM, 64, 64, 64, 2500}};
    const dense_peers *peers = &blas_peers;
    bool on_gpu = b->device.sm_version > 0;
#ifdef BENCH_CUDA
    if (on_gpu) peers = &cuda_peers;
#endif
    if (on_gpu && peers == &blas_peers)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "keel-bench was built without cuBLAS and cuSOLVER");
    dense_peer *of[] = {peers->gemm,     peers->gemm_host, peers->sandwich,
                        peers->cholesky, peers->qr,        on_gpu ? peers->gemm : NULL};
    for (int i = 0; i < LENGTH(cases); i++) {
        dense_case c = scaled(cases[i], b->scale);
        if (of[c.op] && c.m <= b->largest && c.n <= b->largest && c.k <= b->largest &&
            (on_gpu || cases[i].k < 4096))
            KEEL_PASS(time_case(b, c, of[c.op]));
    }
    return KEEL_OK;
}
