/* A^T B C over many B. Each device has a few lanes, and a caller has one to itself for one B. */
#include "dense/offload.h"

enum { GPU_LANES = 8, LANES_IN_TURN = 3 }; /* the second for matrices whose copies take turns */

typedef struct lane {
    keel_stream *stream; /* made at its first use */
    bool taken;
} lane;

typedef struct station {
    keel__arrays arrays;
    keel_view a, c;
    int lane_count, busy;
    lane *lanes;
} station;

struct keel_sandwich {
    bool has_a;
    int station_count;
    station *stations;
    pthread_mutex_t lock, turn;
    pthread_cond_t lane_freed;
};

static bool on_cpu(const station *at)
{
    return at->arrays.stream->queue.device == KEEL_CPU;
}

static keel_status open_station(station *at, keel_device device, const keel_view *a, keel_view c)
{
    KEEL_PASS(keel_stream_create(device, &at->arrays.stream));
    int count = on_cpu(at) ? at->arrays.stream->queue.processors : GPU_LANES;
    KEEL_PASS(KEEL__HOST_NEW(at->lanes, count));
    at->lane_count = count;
    if (a) {
        KEEL_PASS(keel__new_view(&at->arrays, *a, &at->a));
        KEEL_PASS(keel_view_copy(*a, at->a));
    }
    KEEL_PASS(keel__new_view(&at->arrays, c, &at->c));
    KEEL_PASS(keel_view_copy(c, at->c));
    return keel_stream_wait(at->arrays.stream);
}

keel_status keel_sandwich_create(const keel_device *devices, int device_count, const keel_view *a,
                                 keel_view c, keel_sandwich **out)
{
    KEEL__CLEAR_OUT(out);
    KEEL__REQUIRE(devices && device_count > 0, "a sandwich needs a device");
    keel_view both[] = {c, a ? *a : c};
    KEEL_PASS(keel__host_view_check(&both[0], "C"));
    KEEL_PASS(keel__host_view_check(&both[1], "A"));
    KEEL_PASS(keel__blas_check(both, 2));
    keel_status status;
    keel_sandwich *s = NULL;
    KEEL_PASS(KEEL__HOST_NEW(s, 1));
    *s = (keel_sandwich){a != NULL, .lock = PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
                         PTHREAD_COND_INITIALIZER};
    KEEL_TRY(KEEL__HOST_NEW(s->stations, device_count));
    s->station_count = device_count;
    for (int i = 0; i < device_count; i++)
        KEEL_TRY(open_station(&s->stations[i], devices[i], a, c));
    *out = s;
    s = NULL;
done:
    keel_sandwich_destroy(s);
    return status;
}

void keel_sandwich_destroy(keel_sandwich *s)
{
    if (!s) return;
    for (station *at = s->stations; at < s->stations + s->station_count; at++) {
        for (int i = 0; i < at->lane_count; i++) keel_stream_destroy(at->lanes[i].stream);
        keel__arrays_release(&at->arrays);
        keel_stream_destroy(at->arrays.stream);
        free(at->lanes);
    }
    free(s->stations);
    free(s);
}

static int lanes_for(const station *at, keel_view b)
{
    return !on_cpu(at) && keel__takes_turns(b) ? LANES_IN_TURN : at->lane_count;
}

/* The least busy GPU with a lane free, or else the CPU. */
static station *choose_station(const keel_sandwich *s, keel_view b)
{
    station *best = NULL;
    for (station *at = s->stations; at < s->stations + s->station_count; at++)
        if (at->busy < lanes_for(at, b) && (!best || on_cpu(at) < on_cpu(best) ||
                                            (on_cpu(at) == on_cpu(best) && at->busy < best->busy)))
            best = at;
    return best;
}

/* result = A^T B C, in the order that takes fewer operations, with all on one stream. */
static keel_status multiply(const keel_sandwich *s, const station *at, keel__arrays *temporary,
                            keel_view b, keel_view result)
{
    keel_view a = keel_view_transpose(at->a), c = at->c,
              half = {NULL, c.precision, NULL, b.rows, c.cols};
    a.stream = c.stream = b.stream;
    if (!s->has_a) return keel_gemm(1, b, c, 0, result);
    bool left_first = (double)a.rows * (double)b.cols * (double)(b.rows + c.cols) <
                      (double)b.rows * (double)c.cols * (double)(b.cols + a.rows);
    if (left_first) half.rows = a.rows, half.cols = b.cols;
    KEEL_PASS(keel__new_view(temporary, half, &half));
    KEEL_PASS(left_first ? keel_gemm(1, a, b, 0, half) : keel_gemm(1, b, c, 0, half));
    return left_first ? keel_gemm(1, half, c, 0, result) : keel_gemm(1, a, half, 0, result);
}

static keel_status apply_in(keel_sandwich *s, const station *at, lane *l, keel_view b,
                            keel_view result)
{
    if (!l->stream) KEEL_PASS(keel_stream_create(at->arrays.stream->queue.device, &l->stream));
    keel_status status;
    keel__arrays temporary = {l->stream};
    keel_view there = b, product;
    there.stream = l->stream;
    KEEL_TRY(keel__new_view(&temporary, result, &product));
    if (!on_cpu(at)) {
        KEEL_TRY(keel__new_view(&temporary, b, &there));
        KEEL_TRY(keel__copy_in_turn(&s->turn, b, there));
    }
    KEEL_TRY(multiply(s, at, &temporary, there, product));
    KEEL_TRY(on_cpu(at) ? keel_view_copy(product, result)
                        : keel__copy_in_turn(&s->turn, product, result));
done:
    keel__arrays_release(&temporary);
    return status;
}

static keel_status check_pair(const keel_sandwich *s, keel_view *b, keel_view *result)
{
    KEEL_PASS(keel__host_view_check(b, "B"));
    KEEL_PASS(keel__host_view_check(result, "the result"));
    keel_view a = s->has_a ? s->stations->a : (keel_view){.rows = b->rows, b->rows},
              c = s->stations->c;
    KEEL__REQUIRE(b->rows == a.rows && b->cols == c.rows && result->rows == a.cols &&
                      result->cols == c.cols,
                  "the shapes do not match: A%s is " KEEL__SHAPE_FORMAT ", B " KEEL__SHAPE_FORMAT
                  ", C " KEEL__SHAPE_FORMAT " and the result " KEEL__SHAPE_FORMAT,
                  s->has_a ? "" : ", the identity,", a.rows, a.cols, b->rows, b->cols, c.rows,
                  c.cols, result->rows, result->cols);
    return keel__blas_check((keel_view[]){c, *b, *result}, 3);
}

keel_status keel_sandwich_apply(keel_sandwich *s, keel_view b, keel_view result)
{
    KEEL__NOT_NULL(s);
    KEEL_PASS(check_pair(s, &b, &result));
    station *at;
    pthread_mutex_lock(&s->lock);
    while (!(at = choose_station(s, b))) pthread_cond_wait(&s->lane_freed, &s->lock);
    lane *l = at->lanes;
    while (l->taken) l++;
    l->taken = true;
    at->busy++;
    pthread_mutex_unlock(&s->lock);

    keel_status status = apply_in(s, at, l, b, result);

    pthread_mutex_lock(&s->lock);
    l->taken = false;
    at->busy--;
    pthread_cond_broadcast(&s->lane_freed);
    pthread_mutex_unlock(&s->lock);
    return status;
}

typedef struct all {
    keel_sandwich *s;
    const keel_view *b, *results;
} all;

static keel_status apply_one(void *context, int, int64_t i)
{
    const all *of = context;
    return keel_sandwich_apply(of->s, of->b[i], of->results[i]);
}

keel_status keel_sandwich_apply_all(keel_sandwich *s, int64_t count, const keel_view *b,
                                    const keel_view *results)
{
    KEEL__NOT_NULL(s);
    KEEL__REQUIRE(count == 0 || (count > 0 && b && results),
                  "the count is %" PRId64 ", or an array is NULL", count);
    if (count == 0) return KEEL_OK;
    for (int64_t i = 0; i < count; i++) {
        keel_view pair[] = {b[i], results[i]};
        KEEL_PASS(check_pair(s, &pair[0], &pair[1]));
    }
    /* The CPU's BLAS has threads of its own. */
    int workers = 0;
    for (const station *at = s->stations; at < s->stations + s->station_count; at++)
        workers += on_cpu(at) ? 1 : lanes_for(at, *b);
    return keel__work_through(count, workers, apply_one, &(all){s, b, results});
}
