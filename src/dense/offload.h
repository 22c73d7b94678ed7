/* What the products of host matrices share. Each worker thread takes a piece up, has it multiplied
 * and brings it down, on a stream of its own, so that those stages overlap among the workers. */
#ifndef KEEL_DENSE_OFFLOAD_H
#define KEEL_DENSE_OFFLOAD_H

#include "dense/view.h"

#include <keel/offload.h>
#include <pthread.h>

enum { KEEL__MOST_WORKERS = 64 };

typedef keel_status keel__piece_function(void *context, int worker, int64_t piece);

/* Deals the pieces out to up to `workers` threads, this one among them. Stops at the first failure,
 * and returns it with its message. */
keel_status keel__work_through(int64_t pieces, int workers, keel__piece_function *work,
                               void *context);

keel_status keel__host_view_check(keel_view *v, const char *name);

/* Whether copies of this view take all the copying threads, and so had better take turns. */
bool keel__takes_turns(keel_view v);

/* An upload or a download, in its turn if it is large. */
keel_status keel__copy_in_turn(pthread_mutex_t *turn, keel_view from, keel_view to);

/* keel_gemm_host() on checked views, in tiles also if the stream is the CPU's. */
keel_status keel__gemm_in_tiles(keel_stream *stream, double alpha, keel_view a, keel_view b,
                                double beta, keel_view c);

#endif
