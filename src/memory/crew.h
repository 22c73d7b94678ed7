/* Threads that help with copies. They start on demand, and sleep in between. */
#ifndef KEEL_MEMORY_CREW_H
#define KEEL_MEMORY_CREW_H

/* Has up to `wanted` helpers call work(context), as far as this thread's affinity mask leaves room
 * for them beside it. Returns how many may come: 0 while another thread has the crew. None need
 * come in time, so the caller must be able to do the whole job. */
int keel__crew_hire(int wanted, void (*work)(void *context), void *context);

/* Waits for those that came. Call it only if some were hired. */
void keel__crew_dismiss(void);

#endif
