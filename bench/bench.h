/* What the suites of keel-bench share. */
#ifndef KEEL_BENCH_BENCH_H
#define KEEL_BENCH_BENCH_H

#include "program.h"

KEEL_BEGIN_DECLS

typedef struct bench {
    keel_stream *stream;
    keel_device_properties device;
    bool json;
    bool alone;                        /* peers that take long to set up are left out */
    const char *only_cases, *only_ops; /* NULL, or patterns for what to run */
    const char *bal;  /* NULL, or a file for the bundle suite in place of its scenes */
    int64_t largest;  /* cases of a greater size are left out */
    double scale;     /* of the generated inputs, in bytes */
    double bandwidth; /* bytes read and written a second, by a large copy on the device */
} bench;

/* Times are in seconds; 0 where there is none. */
typedef struct result {
    const char *suite, *op, *label;
    int64_t size;
    double keel_s;
    const char *peer;
    double peer_s, floor_s;
    double memory; /* over that of the values and their indices */
} result;

bool matches(const char *pattern, const char *name); /* NULL matches all */
void report(const bench *b, const result *r);

/* Keeps the faster of the result's peer and this one. */
void offer_peer(result *r, const char *peer, double seconds);

/* The time of one call of `work`, which queues on the bench's stream: after a warm-up, the median
 * of several batches, each timed on the host up to the end of a wait. */
keel_status time_work(const bench *b, keel_status (*work)(void *context), void *context,
                      double *seconds);

/* Times a peer's work, and offers that to the result. */
keel_status time_peer(const bench *b, const char *peer, keel_status (*work)(void *context),
                      void *context, result *r);

/* A call that has a floor and no peer. Lists of them are written as X(name, bytes, call), where the
 * call may use `f`, a pointer to the file's own `fixture`. */
typedef struct operation {
    const char *name;
    double bytes; /* that it must read and write, for each element */
    keel_status (*work)(void *context);
} operation;

#define DEFINE_OPERATION(name, bytes, ...)                                                         \
    static keel_status run_##name(void *context)                                                   \
    {                                                                                              \
        fixture *f = context;                                                                      \
        return __VA_ARGS__;                                                                        \
    }
#define LIST_OPERATION(name, bytes, ...) {#name, bytes, run_##name},

/* Times and reports those that are wanted. */
keel_status time_operations(const bench *b, const operation *operations, int count, void *context,
                            double elements, result r);

/* The time of the plain copy of this pageable memory to the device. */
keel_status time_plain_upload(const bench *b, const void *host, int64_t bytes, double *seconds);

keel_status time_launches(const bench *b);

/* calloc that ends the program if it fails. */
void *host_array(int64_t count, size_t size);

/* Sets the stream and the device, from the value of --device. */
keel_status open_bench(const char *device, bench *b);

keel_status suite_alloc(const bench *b);
keel_status suite_arrays(const bench *b);
keel_status suite_bundle(const bench *b);
keel_status suite_solve(const bench *b);
keel_status suite_dense(const bench *b);
keel_status suite_runtime(const bench *b);
keel_status suite_sparse(const bench *b);
keel_status suite_transfer(const bench *b);
keel_status suite_upkeep(const bench *b);
keel_status command_replay(int argc, char **argv);

KEEL_END_DECLS
#endif
