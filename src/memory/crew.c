#include "memory/crew.h"

#include "core/common.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

static struct {
    pthread_mutex_t hired, lock;
    pthread_cond_t wake;
    pthread_t threads[KEEL__LARGEST_CREW];
    int helpers;
    cpu_set_t cpus;

    void (*work)(void *context, int member);
    void *context;
    atomic_int vacancies;
    atomic_int working;
    int members;
} crew = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};

/* Copies come in bursts, and waking takes about as long as a small one. */
static void linger(void)
{
    for (double until = keel_clock() + 2e-4; crew.vacancies == 0 && keel_clock() < until;)
        sched_yield();
}

static void *help(void *unused)
{
    for (;; linger()) {
        pthread_mutex_lock(&crew.lock);
        while (crew.vacancies == 0) pthread_cond_wait(&crew.wake, &crew.lock);
        crew.vacancies--;
        crew.working++;
        int member = crew.members++;
        pthread_mutex_unlock(&crew.lock);
        crew.work(crew.context, member);
        crew.working--;
    }
    return unused;
}

int keel__crew_size(int wanted)
{
    cpu_set_t cpus;
    if (wanted < 2 || sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 1;
    return (int)keel__min(keel__min(wanted, KEEL__LARGEST_CREW), CPU_COUNT(&cpus));
}

/* Puts the helpers on this thread's processors. Returns how many may join. */
static int muster(int helpers)
{
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0) return 0;
    if (!CPU_EQUAL(&cpus, &crew.cpus))
        for (int i = 0; i < crew.helpers; i++)
            pthread_setaffinity_np(crew.threads[i], sizeof cpus, &cpus);
    crew.cpus = cpus;

    if (crew.helpers >= helpers) return helpers;
    sigset_t all, before; /* signals belong to the application's threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (crew.helpers < helpers &&
           pthread_create(&crew.threads[crew.helpers], NULL, help, NULL) == 0)
        pthread_setname_np(crew.threads[crew.helpers++], "keel-copy");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return crew.helpers;
}

void keel__crew_run(int wanted, void (*work)(void *context, int member), void *context)
{
    if (wanted < 2 || pthread_mutex_trylock(&crew.hired) != 0) {
        work(context, 0);
        return;
    }
    int helpers = muster(wanted - 1);
    pthread_mutex_lock(&crew.lock);
    crew.work = work;
    crew.context = context;
    crew.members = 1;
    crew.vacancies = helpers;
    pthread_mutex_unlock(&crew.lock);
    pthread_cond_broadcast(&crew.wake);

    work(context, 0);

    pthread_mutex_lock(&crew.lock);
    crew.vacancies = 0;
    pthread_mutex_unlock(&crew.lock);
    while (crew.working > 0) sched_yield();
    pthread_mutex_unlock(&crew.hired);
}
