/* Threads that help with copies. They start on demand, and sleep in between. */
#ifndef KEEL_MEMORY_CREW_H
#define KEEL_MEMORY_CREW_H

enum { KEEL__LARGEST_CREW = 14 };

/* As many of the wanted members as this thread's affinity mask has room for. */
int keel__crew_size(int wanted);

/* Runs work(context, 0) on this thread, and work(context, i) for 0 < i < `wanted` on each helper
 * that wakes before that returns. None may, as while another thread has the crew, so each must be
 * able to do the whole job. `wanted` comes from keel__crew_size(). */
void keel__crew_run(int wanted, void (*work)(void *context, int member), void *context);

#endif
