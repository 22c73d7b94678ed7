#include "dense/offload.h"

typedef struct shift {
    keel__piece_function *work;
    void *context;
    int64_t pieces;
    _Atomic int64_t next;
    atomic_int workers;
    _Atomic keel_status status;
    keel__kept_error error;
} shift;

static void *work_shift(void *argument)
{
    shift *s = argument;
    int worker = s->workers++;
    for (int64_t piece; s->status == KEEL_OK && (piece = s->next++) < s->pieces;) {
        keel_status status = s->work(s->context, worker, piece), none = KEEL_OK;
        if (status != KEEL_OK && atomic_compare_exchange_strong(&s->status, &none, status))
            keel__error_keep(&s->error);
    }
    return NULL;
}

keel_status keel__work_through(int64_t pieces, int workers, keel__piece_function *work,
                               void *context)
{
    shift s = {work, context, pieces};
    pthread_t threads[KEEL__MOST_WORKERS];
    int started = 0;
    while (started + 1 < keel__min(keel__min(workers, pieces), KEEL__MOST_WORKERS) &&
           keel__thread_start(&threads[started], work_shift, &s))
        started++;
    work_shift(&s);
    while (started > 0) pthread_join(threads[--started], NULL);
    if (s.status != KEEL_OK) keel__error_restore(&s.error);
    return s.status;
}

keel_status keel__host_view_check(keel_view *v, const char *name)
{
    KEEL__REQUIRE(!v->stream, "%s has a stream, but must be a view of host memory", name);
    return keel__view_check(v, name);
}

bool keel__takes_turns(keel_view v)
{
    return v.rows * v.cols * keel__real_size(v.precision == KEEL_F32) >= 4 << 20;
}

keel_status keel__copy_in_turn(pthread_mutex_t *turn, keel_view from, keel_view to)
{
    if (!keel__takes_turns(from)) return keel_view_copy(from, to);
    KEEL_PASS(
        keel_stream_wait(from.stream ? from.stream : to.stream)); /* not while others queue up */
    pthread_mutex_lock(turn);
    keel_status status = keel_view_copy(from, to);
    pthread_mutex_unlock(turn);
    return status;
}
