/* A stand-in libcuda.so.1, for the paths that one healthy GPU never takes. It runs no kernels.
 *
 *   device  capability  memory    pools and virtual memory  reaches
 *   0       9.0         512 MiB   yes                       1
 *   1       5.0         384 MiB   no                        none
 *   2       12.0        1024 MiB  yes                       none
 *
 * Work stays queued until something waits for it. Two queued accesses to the same bytes, one a
 * write, that no event or wait has ordered are a violation; so are the use of freed memory or of a
 * destroyed stream, and a call that spoils a capture.
 *
 * Variables: SIM_INIT_ERROR (cuInit's result), SIM_VERSION, SIM_ABORT_ON_INIT. */
#ifndef KEEL_TESTS_SIM_H
#define KEEL_TESTS_SIM_H

#include <cuda.h>

#pragma GCC visibility push(default)

enum { SIM_DEVICES = 3 };

/* The call of this name (any, if NULL) after `skip` more of them fails, once. */
void sim_fail(const char *name, long skip, CUresult result);
/* Cancels that. Returns whether the call has failed. */
bool sim_failed(void);

void sim_prohibit(int device); /* it refuses a context */
void sim_shut_down(void);      /* as at exit */

typedef struct sim_counts {
    long calls, streams, events, allocations, pending, peer_copies;
    bool initialised, has_context[SIM_DEVICES];
} sim_counts;

sim_counts sim_count(void);

/* The first since the last call, or NULL. */
const char *sim_violation(void);

#pragma GCC visibility pop
#endif
