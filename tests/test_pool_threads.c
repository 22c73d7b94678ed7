/* Threads, each with a stream, allocate, hand blocks to each other, and trim. On real devices
 * kernels write and verify patterns; on the simulated driver, fills stand in, and it checks their
 * order. */
#include "check.h"

#include <pthread.h>

KEEL_RANGE_KERNEL(write_pattern, (int64_t *words; int64_t seed;), args->words[i] = args->seed + i;)
KEEL_RANGE_KERNEL(verify_pattern, (const int64_t *words; int64_t seed; int *wrong;),
                  if (args->words[i] != args->seed + i) *args->wrong = 1;)

enum { THREADS = 6, SLOTS = 12, ROUNDS = 400 };

typedef struct parcel {
    int64_t *words, count, seed;
    keel_event *ready;
} parcel;

typedef struct team {
    keel_device device;
    int *wrong;
    pthread_mutex_t lock;
    parcel mailbox;
} team;

typedef struct member {
    team *team;
    uint64_t random;
    keel_stream *own, *stream; /* the same, or the second borrows the first */
    parcel held[SLOTS];
    char failure[256];
} member;

static keel_status use(const member *m, const parcel *p, bool write)
{
    if (simulation_fault) return keel_fill(m->stream, p->words, 0, p->count * 8);
    if (write)
        return keel_for_each(m->stream, &write_pattern, p->count,
                             &(write_pattern_args){p->words, p->seed});
    return keel_for_each(m->stream, &verify_pattern, p->count,
                         &(verify_pattern_args){p->words, p->seed, m->team->wrong});
}

static keel_status open_stream(member *m)
{
    KEEL_PASS(keel_stream_create(m->team->device, &m->own));
    m->stream = m->own;
    if (m->team->device == KEEL_CPU || random_below(&m->random, 3)) return KEEL_OK;
    return keel_stream_borrow(m->team->device, keel_stream_native(m->own), &m->stream);
}

static keel_status discard(member *m, parcel *p)
{
    if (!p->words) return KEEL_OK;
    KEEL_PASS(use(m, p, false));
    KEEL_PASS(keel_free(m->stream, p->words));
    p->words = NULL;
    return KEEL_OK;
}

static keel_status close_stream(member *m)
{
    for (int i = 0; i < SLOTS; i++) KEEL_PASS(discard(m, &m->held[i]));
    if (m->stream != m->own) keel_stream_destroy(m->stream);
    keel_stream_destroy(m->own);
    return KEEL_OK;
}

/* Swaps the parcel with the one in the mailbox. A block that passes through is ordered by events
 * all the way to the stream that frees it. */
static keel_status swap(member *m, parcel *p)
{
    KEEL_PASS(keel_event_create(m->team->device, false, &p->ready));
    KEEL_PASS(keel_event_record(p->ready, m->stream));
    pthread_mutex_lock(&m->team->lock);
    parcel received = m->team->mailbox;
    m->team->mailbox = *p;
    pthread_mutex_unlock(&m->team->lock);
    *p = received;
    if (p->ready) KEEL_PASS(keel_stream_wait_event(m->stream, p->ready));
    keel_event_destroy(p->ready);
    return KEEL_OK;
}

static keel_status play(member *m)
{
    KEEL_PASS(open_stream(m));
    for (int round = 0; round < ROUNDS; round++) {
        parcel *p = &m->held[random_below(&m->random, SLOTS)];
        int64_t choice = random_below(&m->random, 200);
        if (choice < 40) KEEL_PASS(swap(m, p));
        if (choice == 40) KEEL_PASS(keel_pool_trim(m->team->device));
        if (choice == 41 || choice == 42) {
            KEEL_PASS(close_stream(m));
            KEEL_PASS(open_stream(m));
        }
        KEEL_PASS(discard(m, p));
        p->count = (int64_t)exp(random_between(&m->random, 0, 12.5));
        p->seed = random_below(&m->random, 1 << 30);
        KEEL_PASS(keel_alloc(m->stream, p->count * 8, (void **)&p->words));
        KEEL_PASS(use(m, p, true));
    }
    parcel last = {};
    KEEL_PASS(swap(m, &last));
    KEEL_PASS(discard(m, &last));
    return close_stream(m);
}

static void *run_member(void *context)
{
    member *m = context;
    if (play(m) != KEEL_OK) snprintf(m->failure, sizeof m->failure, "%s", keel_last_error());
    return NULL;
}

DEVICE_TEST(pool_is_right_under_many_threads_and_streams)
{
    for (keel_pool_source source = KEEL_POOL_SLABS; source <= KEEL_POOL_DRIVER; source++) {
        release_deferred();
        if (!use_pool(keel_stream_device(stream), source, 0)) continue;
        team t = {keel_stream_device(stream), device_copy(stream, NULL, sizeof(int)),
                  PTHREAD_MUTEX_INITIALIZER};
        member *members = zeroed(THREADS, sizeof *members);
        pthread_t threads[THREADS];
        OK(keel_stream_wait(stream));
        for (int i = 0; i < THREADS; i++) {
            members[i] = (member){&t, (uint64_t)i};
            CHECK(pthread_create(&threads[i], NULL, run_member, &members[i]) == 0);
        }
        for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
        keel_event_destroy(t.mailbox.ready);
        for (int i = 0; i < THREADS; i++)
            if (members[i].failure[0]) FAIL("%s", members[i].failure);
        OK(keel_device_wait(t.device));
        check_bytes(stream, t.wrong, sizeof(int), 0);
    }
}
