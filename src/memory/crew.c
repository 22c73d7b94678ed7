#include "memory/crew.h"

#include "core/common.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum { MOST_HELPERS = 15 };

static struct {
    pthread_mutex_t hired, lock;
    pthread_cond_t wake;
    pthread_t threads[MOST_HELPERS];
    int helpers;
    cpu_set_t cpus;

    void (*work)(void *context);
    void *context;
    alignas(64) atomic_int vacancies;
    alignas(64) atomic_int working;
} crew = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* Copies come in bursts, and waking takes about as long as a small one: so spin a little first. */
static void await_vacancy(void)
{
    for (double until = keel_clock() + 2e-4; keel_clock() < until; sched_yield())
        if (crew.vacancies > 0) return;
    pthread_mutex_lock(&crew.lock);
    while (crew.vacancies <= 0) pthread_cond_wait(&crew.wake, &crew.lock);
    pthread_mutex_unlock(&crew.lock);
}

static void *help(void *unused)
{
    for (;;) {
        await_vacancy();
        crew.working++; /* first, so that a dismissal cannot miss this thread */
        if (crew.vacancies-- > 0) crew.work(crew.context);
        crew.working--;
    }
    return unused;
}

/* Puts the helpers on this thread's processors. Returns how many may come. */
static int muster(int wanted)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 0;
    wanted = (int)keel__min(keel__min(wanted, MOST_HELPERS), CPU_COUNT(&cpus) - 1);
    if (wanted == 0) return 0;
    if (!CPU_EQUAL(&cpus, &crew.cpus))
        for (int i = 0; i < crew.helpers; i++)
            pthread_setaffinity_np(crew.threads[i], sizeof cpus, &cpus);
    crew.cpus = cpus;
    while (crew.helpers < wanted && keel__thread_start(&crew.threads[crew.helpers], help, NULL))
        pthread_setname_np(crew.threads[crew.helpers++], "keel-copy");
    return (int)keel__min(crew.helpers, wanted);
}

int keel__crew_hire(int wanted, void (*work)(void *context), void *context)
{
    if (wanted < 1 || pthread_mutex_trylock(&crew.hired) != 0) return 0;
    int helpers = muster(wanted);
    if (helpers == 0) {
        pthread_mutex_unlock(&crew.hired);
        return 0;
    }
    crew.work = work;
    crew.context = context;
    pthread_mutex_lock(&crew.lock);
    crew.vacancies = helpers;
    pthread_mutex_unlock(&crew.lock);
    for (int i = 0; i < helpers; i++) pthread_cond_signal(&crew.wake);
    return helpers;
}

void keel__crew_dismiss(void)
{
    crew.vacancies = 0;
    while (crew.working > 0) sched_yield();
    pthread_mutex_unlock(&crew.hired);
}
