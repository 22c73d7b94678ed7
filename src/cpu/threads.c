/* Shares work among OpenMP's threads, while that pays.
 *
 * They meet by spinning. When other programs want the cores, each meeting waits for the scheduler,
 * and a solve can take a hundred times as long as on one thread. So each caller keeps a balance of
 * the time that its team saved and lost, and when that runs out it does short work alone for a
 * while. The parts stay the same, and so do the results. */
#include "cpu/cpu.h"

#include <omp.h>

/* In seconds. A scheduler's turn takes more than a stall. */
static constexpr double STALL = 5e-4;
static constexpr double SHORT_WORK = 2e-3;
static constexpr double MOST_CREDIT = 0.015;

/* The team is tried again after so many times its last stall. */
enum { PATIENCE = 30 };

static thread_local double lost, alone_until, last_met;

void keel__cpu_account(double saved)
{
    if (saved < 0 && saved > -STALL) return;
    lost = fmax(lost - saved, 0);
    if (lost <= MOST_CREDIT) return;
    lost = MOST_CREDIT;
    alone_until = keel_clock() + PATIENCE * fmin(-saved, MOST_CREDIT);
}

/* OpenMP's threads do not survive a fork, and a child that waits for them hangs. */
static bool forked;

static void note_fork(void)
{
    forked = true;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

int keel__cpu_share(const keel__queue *queue, int64_t count, int64_t grain,
                    void (*work)(void *context, int part, int64_t begin, int64_t end),
                    void *context)
{
    int parts = forked || omp_in_parallel() ? 1 : (int)keel__min(queue->processors, count / grain);
    if (parts <= 1) {
        work(context, 0, 0, count);
        return 1;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);

    int done = 0;
    double now = keel_clock(), until = fmin(alone_until, now + SHORT_WORK), busy = 0;
    for (; done < parts && (now < until || done == parts - 1); done++) {
        work(context, done, keel__part_start(count, done, parts),
             keel__part_start(count, done + 1, parts));
        now = keel_clock();
    }
    if (done == parts) return parts;

    /* The team is always whole: OpenMP ends and restarts threads when its size changes. */
#pragma omp parallel for schedule(static, 1) num_threads(queue->processors) reduction(+ : busy)
    for (int p = done; p < parts; p++) {
        double start = keel_clock();
        work(context, p, keel__part_start(count, p, parts), keel__part_start(count, p + 1, parts));
        busy += keel_clock() - start;
    }
    bool was_awake = now - last_met < SHORT_WORK; /* starting or waking is no sign of a crowd */
    last_met = keel_clock();
    if (was_awake) keel__cpu_account(busy - (last_met - now));
    return parts;
}
