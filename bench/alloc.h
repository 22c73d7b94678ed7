/* An allocator under test, and the peers that need nvcc. */
#ifndef KEEL_BENCH_ALLOC_H
#define KEEL_BENCH_ALLOC_H

#include "bench.h"

KEEL_BEGIN_DECLS

typedef struct allocator {
    const char *name;
    keel_status (*alloc)(keel_stream *stream, int64_t bytes, void **out);
    keel_status (*free)(keel_stream *stream, void *memory);
} allocator;

enum { GPU_PEERS = 3 };
extern const allocator gpu_peers[GPU_PEERS];

/* Gives the peers their best settings; then has them release what they cached. */
keel_status gpu_peers_start(keel_device device);
void gpu_peers_stop(keel_device device);

KEEL_END_DECLS
#endif
