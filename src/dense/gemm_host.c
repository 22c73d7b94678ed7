/* A product of host matrices, tile of C by tile of C. A is the smaller operand. If it fits, it
 * stays on the device, and B and C pass by in panels. Otherwise each tile takes both operands in
 * chunks. */
#include "dense/offload.h"

enum { WORKERS = 3, PANEL_BYTES = 16 << 20, SMALLEST_SIDE = 64 };

typedef struct worker {
    keel_stream *stream; /* for its copies */
    keel_view a, b, c;   /* its buffers */
} worker;

typedef struct product {
    keel__arrays arrays; /* on the stream that multiplies */
    double alpha, beta;
    keel_view a, b, c;
    bool a_stays;
    int64_t m, n, k; /* of a tile and a chunk */
    int worker_count;
    worker workers[WORKERS];
    pthread_mutex_t turn;
} product;

static int64_t tile_count(const product *p)
{
    return keel__divide_up(p->c.rows, p->m) * keel__divide_up(p->c.cols, p->n);
}

/* Divides a length evenly into parts of at most `most`, in whole multiples of what cuBLAS likes. */
static int64_t part_of(int64_t length, int64_t most)
{
    int64_t even = keel__divide_up(length, keel__divide_up(length, keel__max(most, SMALLEST_SIDE)));
    return keel__min(length, keel__divide_up(even, SMALLEST_SIDE) * SMALLEST_SIDE);
}

static void choose_tiles(product *p)
{
    int64_t elements = PANEL_BYTES / keel__real_size(p->a.precision == KEEL_F32);
    p->m = p->c.rows, p->n = p->c.cols, p->k = p->a.cols;
    p->a_stays = p->k <= 4 * p->n;
    if (p->a_stays)
        p->n = part_of(p->n, keel__max(512, elements / keel__max(p->m, p->k)));
    else
        p->k = part_of(p->k, keel__max(512, elements / p->n));
}

/* False if they are as small as they get. */
static bool shrink_tiles(product *p)
{
    if (p->a_stays) {
        p->a_stays = false;
        p->n = p->c.cols;
        p->k = part_of(p->k, 4096);
        return true;
    }
    int64_t *longest = p->n >= p->m ? &p->n : &p->m;
    if (2 * p->k > *longest && p->k > SMALLEST_SIDE) longest = &p->k;
    if (*longest <= SMALLEST_SIDE) return false;
    *longest = part_of(*longest, *longest / 2);
    return true;
}

static keel_status allocate(product *p)
{
    p->worker_count = (int)keel__min(WORKERS, tile_count(p));
    for (worker *w = p->workers; w < p->workers + p->worker_count; w++) {
        w->a = p->workers->a;
        if (w == p->workers || !p->a_stays)
            KEEL_PASS(keel__new_view(&p->arrays, keel_view_block(p->a, 0, 0, p->m, p->k), &w->a));
        KEEL_PASS(keel__new_view(&p->arrays, keel_view_block(p->b, 0, 0, p->k, p->n), &w->b));
        KEEL_PASS(keel__new_view(&p->arrays, keel_view_block(p->c, 0, 0, p->m, p->n), &w->c));
    }
    return KEEL_OK;
}

/* The pool knows best what fits, under its limit and beside other users. */
static keel_status fit_tiles(product *p)
{
    keel__kept_error error;
    keel__error_keep(&error);
    for (choose_tiles(p);; keel__error_restore(&error)) {
        keel_status status = allocate(p);
        if (status != KEEL_ERR_MEMORY || !shrink_tiles(p)) return status;
        keel__arrays_release(&p->arrays);
    }
}

/* The start of a buffer, packed in the shape of a host view. */
static keel_view packed_like(keel_view host, keel_view buffer, keel_stream *stream)
{
    return (keel_view){stream,    host.precision,          buffer.data,    host.rows,
                       host.cols, keel__stored_rows(host), host.transposed};
}

static keel_status multiply_tile(void *context, int number, int64_t tile)
{
    product *p = context;
    const worker *w = &p->workers[number];
    keel_stream *main = p->arrays.stream;
    int64_t down = keel__divide_up(p->c.rows, p->m), i = tile % down * p->m, j = tile / down * p->n;
    keel_view c =
        keel_view_block(p->c, i, j, keel__min(p->m, p->c.rows - i), keel__min(p->n, p->c.cols - j));
    if (p->beta != 0) KEEL_PASS(keel__copy_in_turn(&p->turn, c, packed_like(c, w->c, w->stream)));
    for (int64_t l = 0; l < p->a.cols; l += p->k) {
        keel_view a = keel_view_block(p->a, i, l, c.rows, keel__min(p->k, p->a.cols - l)),
                  b = keel_view_block(p->b, l, j, a.cols, c.cols);
        if (!p->a_stays)
            KEEL_PASS(keel__copy_in_turn(&p->turn, a, packed_like(a, w->a, w->stream)));
        KEEL_PASS(keel__copy_in_turn(&p->turn, b, packed_like(b, w->b, w->stream)));
        KEEL_PASS(keel__stream_follow(main, w->stream));
        KEEL_PASS(keel_gemm(p->alpha, packed_like(a, w->a, main), packed_like(b, w->b, main),
                            l == 0 ? p->beta : 1, packed_like(c, w->c, main)));
        KEEL_PASS(keel__stream_follow(w->stream, main));
    }
    return keel__copy_in_turn(&p->turn, packed_like(c, w->c, w->stream), c);
}

keel_status keel__gemm_in_tiles(keel_stream *stream, double alpha, keel_view a, keel_view b,
                                double beta, keel_view c)
{
    if (c.rows > c.cols) {
        keel_view first = keel_view_transpose(b);
        b = keel_view_transpose(a), a = first, c = keel_view_transpose(c);
    }
    keel_status status;
    product p = {{stream}, alpha, beta, a, b, c, .turn = PTHREAD_MUTEX_INITIALIZER};
    KEEL_TRY(fit_tiles(&p));
    p.workers->stream = stream;
    for (worker *w = p.workers; p.worker_count > 1 && w < p.workers + p.worker_count; w++) {
        KEEL_TRY(keel_stream_create(stream->queue.device, &w->stream));
        KEEL_TRY(keel__stream_follow(w->stream, stream));
    }
    if (p.a_stays) KEEL_TRY(keel_view_copy(a, p.workers->a));
    KEEL_TRY(keel__work_through(tile_count(&p), p.worker_count, multiply_tile, &p));
done:
    for (const worker *w = p.workers; w < p.workers + WORKERS; w++) {
        if (!w->stream || w->stream == stream) continue;
        if (status != KEEL_OK) keel__stream_follow(stream, w->stream); /* it may still be copying */
        keel_stream_destroy(w->stream);
    }
    keel__arrays_release(&p.arrays);
    return status;
}

keel_status keel_gemm_host(keel_stream *stream, double alpha, keel_view a, keel_view b, double beta,
                           keel_view c)
{
    KEEL__NOT_NULL(stream);
    KEEL_PASS(keel__host_view_check(&a, "A"));
    KEEL_PASS(keel__host_view_check(&b, "B"));
    KEEL_PASS(keel__host_view_check(&c, "C"));
    KEEL_PASS(keel__product_check(a, b, c));
    KEEL_PASS(keel__not_capturing(stream, __func__));
    if (stream->queue.device == KEEL_CPU || keel__is_empty(a) || keel__is_empty(b))
        return keel_gemm(alpha, a, b, beta, c);
    void *handle; /* made before the tiles take the memory */
    KEEL_PASS(keel_stream_blas(stream, &handle));
    return keel__gemm_in_tiles(stream, alpha, a, b, beta, c);
}
