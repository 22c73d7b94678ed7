/* The Fortran interface is the one that every BLAS and LAPACK has. */
#include "core/dense_table.h"
#include "cpu/cpu.h"

#include <omp.h>
#include <pthread.h>

typedef const char *letter;
typedef const int *integer;
typedef const void *input;

#ifndef KEEL__BLAS_PREFIX
#define KEEL__BLAS_PREFIX
#endif
#define JOIN(a, b) a##b
#define JOIN_EXPANDED(a, b) JOIN(a, b)
#define SYMBOL(name) JOIN_EXPANDED(KEEL__BLAS_PREFIX, name)

/* Each letter's length follows the other arguments. */
#define IN_BOTH_PRECISIONS(name, ...)                                                              \
    void SYMBOL(s##name##_)(__VA_ARGS__), SYMBOL(d##name##_)(__VA_ARGS__)
IN_BOTH_PRECISIONS(gemm, letter, letter, integer, integer, integer, input, input, integer, input,
                   integer, input, void *, integer, size_t, size_t);
IN_BOTH_PRECISIONS(gemv, letter, integer, integer, input, input, integer, input, integer, input,
                   void *, integer, size_t);
IN_BOTH_PRECISIONS(syrk, letter, letter, integer, integer, input, input, integer, input, void *,
                   integer, size_t, size_t);
IN_BOTH_PRECISIONS(trsv, letter, letter, letter, integer, input, integer, void *, integer, size_t,
                   size_t, size_t);
IN_BOTH_PRECISIONS(trsm, letter, letter, letter, letter, integer, integer, input, input, integer,
                   void *, integer, size_t, size_t, size_t, size_t);
IN_BOTH_PRECISIONS(potrf, letter, integer, void *, integer, int *, size_t);
IN_BOTH_PRECISIONS(getrf, integer, integer, void *, integer, int *, int *);
IN_BOTH_PRECISIONS(getrs, letter, integer, integer, input, integer, integer, void *, integer, int *,
                   size_t);
IN_BOTH_PRECISIONS(geqrf, integer, integer, void *, integer, void *, void *, integer, int *);
IN_BOTH_PRECISIONS(ormqr, letter, letter, integer, integer, integer, void *, integer, input, void *,
                   integer, void *, integer, int *, size_t, size_t);

IN_BOTH_PRECISIONS(gesdd, letter, integer, integer, void *, integer, void *, void *, integer,
                   void *, integer, void *, integer, int *, int *, size_t);

#define CALL(name, ...)                                                                            \
    (c.precision == KEEL_F32 ? SYMBOL(s##name##_) : SYMBOL(d##name##_))(__VA_ARGS__)
#define INT(value) (&(int){(int)(value)})

static letter turned(keel_view v)
{
    return v.transposed ? "T" : "N";
}

/* With a workspace of -1 elements, LAPACK only writes the best size there. */
static void call_routine(const keel__call *call, int64_t work_size)
{
    keel_view a = call->a, b = call->b, c = call->c;
    keel__scalar alpha = keel__scalar_for(c, call->alpha), beta = keel__scalar_for(c, call->beta);
    integer m = INT(c.rows), n = INT(c.cols), lda = INT(a.stride), ldc = INT(c.stride);
    letter triangle = call->upper ? "U" : "L";
    switch (call->routine) {
    case KEEL__GEMM:
        CALL(gemm, turned(a), turned(b), m, n, INT(a.cols), &alpha, a.data, lda, b.data,
             INT(b.stride), &beta, c.data, ldc, 1, 1);
        break;
    case KEEL__GEMV:
        /* Some builds multiply by a beta of 0. */
        for (int64_t i = 0; call->beta == 0 && i < c.rows; i++)
            keel__set_real(keel__reals_of(c), i * keel__row_step(c), 0);
        CALL(gemv, turned(a), INT(keel__stored_rows(a)), INT(keel__stored_cols(a)), &alpha, a.data,
             lda, b.data, INT(keel__row_step(b)), &beta, c.data, INT(keel__row_step(c)), 1);
        break;
    case KEEL__SYRK:
        CALL(syrk, triangle, turned(a), m, INT(a.cols), &alpha, a.data, lda, &beta, c.data, ldc, 1,
             1);
        break;
    case KEEL__TRSM:
        if (c.cols == 1)
            CALL(trsv, triangle, turned(a), "N", m, a.data, lda, c.data, INT(1), 1, 1, 1);
        else
            CALL(trsm, "L", triangle, turned(a), "N", m, n, &alpha, a.data, lda, c.data, ldc, 1, 1,
                 1, 1);
        break;
    case KEEL__POTRF: CALL(potrf, "L", m, c.data, ldc, call->info, 1); break;
    case KEEL__GETRF: CALL(getrf, m, n, c.data, ldc, call->pivots, call->info); break;
    case KEEL__GETRS:
        CALL(getrs, turned(a), m, n, a.data, lda, call->pivots, c.data, ldc, call->info, 1);
        break;
    case KEEL__GEQRF:
        CALL(geqrf, m, n, c.data, ldc, call->pivots, call->work, INT(work_size), call->info);
        break;
    case KEEL__GESVD:
        CALL(gesdd, "S", m, n, c.data, ldc, call->pivots, a.data, lda, b.data, INT(b.stride),
             call->work, INT(work_size), call->host_work, call->info, 1);
        break;
    case KEEL__ORMQR:
        CALL(ormqr, "L", turned(a), m, n, INT(keel__stored_cols(a)), a.data, lda, call->pivots,
             c.data, ldc, call->work, INT(work_size), call->info, 1, 1);
    }
}

/* An OpenBLAS built on OpenMP keeps to one thread inside a parallel region. One built on pthreads
 * cannot tell, and is held to one for as long as any such call lasts. */
[[gnu::weak]] int SYMBOL(openblas_get_parallel)(void), SYMBOL(openblas_get_num_threads)(void);
[[gnu::weak]] void SYMBOL(openblas_set_num_threads)(int count);

static void hold_to_one_thread(int change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int holders, threads_before;
    if (!omp_in_parallel() || !SYMBOL(openblas_get_parallel) ||
        SYMBOL(openblas_get_parallel)() != 1)
        return;
    pthread_mutex_lock(&lock);
    if (holders == 0) {
        threads_before = SYMBOL(openblas_get_num_threads)();
        SYMBOL(openblas_set_num_threads)(1);
    }
    holders += change;
    if (holders == 0) SYMBOL(openblas_set_num_threads)(threads_before);
    pthread_mutex_unlock(&lock);
}

static void run_batch(void *context, int, int64_t begin, int64_t end)
{
    const keel__call *first = context;
    keel__call call = *first;
    int64_t size = keel__real_size(call.c.precision == KEEL_F32);
    hold_to_one_thread(+1);
    for (int64_t i = begin; i < end; i++) {
        call.a.data = keel__reals_from(keel__reals_of(first->a), i * call.batch.a_step).at;
        call.b.data = keel__reals_from(keel__reals_of(first->b), i * call.batch.b_step).at;
        call.c.data = (char *)first->c.data + i * call.batch.c_step * size;
        call_routine(&call, call.work_bytes / size);
    }
    hold_to_one_thread(-1);
}

/* A batch with work for every thread is shared out whole; otherwise BLAS shares each product. */
static void run_now(const keel__queue *queue, const void *arguments)
{
    const keel__call *call = arguments;
    int64_t count = keel__max(call->batch.count, 1);
    double operations = 100 + (double)call->c.rows * (double)call->c.cols * (double)call->a.cols;
    int64_t grain = count < queue->processors ? count : 1 + (int64_t)(1e5 / operations);
    keel__cpu_share(queue, count, grain, run_batch, (void *)call);
}

static keel_status run(const keel__queue *queue, keel__handles *, const keel__call *call)
{
    return keel__cpu_submit(queue, run_now, call, sizeof *call);
}

static keel_status measure(const keel__queue *, keel__handles *, keel__call *call)
{
    if (call->routine < KEEL__GEQRF) return KEEL_OK;
    keel__scalar best = {};
    bool f32 = call->c.precision == KEEL_F32;
    keel__call query = *call;
    query.work = &best;
    query.info = INT(0);
    if (call->routine == KEEL__GESVD)
        call->host_work_bytes = 8 * call->c.cols * (int64_t)sizeof(int);
    call_routine(&query, -1);
    call->work_bytes =
        (int64_t)fmin((f32 ? best.f32 * 1.001 : best.f64) + 64, INT32_MAX) * keel__real_size(f32);
    return KEEL_OK;
}

const keel__dense_table keel__cpu_dense = {.measure = measure, .run = run};
