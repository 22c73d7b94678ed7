/* What the simulated driver's files share. One lock guards it all. */
#ifndef KEEL_TESTS_SIM_STATE_H
#define KEEL_TESTS_SIM_STATE_H

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include "sim.h"

#include <stdlib.h>
#include <string.h>

#define EXPORTED [[gnu::visibility("default")]] /* for what cuda.h does not declare */

struct CUctx_st {
    int sm;
    size_t memory;
    bool modern; /* has pools and virtual memory */
    size_t used;
    int retained;
    bool prohibited;
    unsigned peers_enabled;
};

extern struct CUctx_st devices[SIM_DEVICES];
extern sim_counts counts;

CUresult begin_call(const char *name, bool needs_context);
void end_call(const CUresult *begun);
CUcontext current_context(void);
void violate(const char *what);

/* The first line of each function: takes the lock until it returns, and may fail the call. */
#define ENTER(needs_context)                                                                       \
    [[gnu::cleanup(end_call)]] const CUresult begun = begin_call(__func__, needs_context);         \
    if (begun != CUDA_SUCCESS) return begun

/* A function that only does this. */
#define CALL(name, parameters, needs_context, ...)                                                 \
    CUresult name parameters                                                                       \
    {                                                                                              \
        ENTER(needs_context);                                                                      \
        __VA_ARGS__;                                                                               \
        return CUDA_SUCCESS;                                                                       \
    }

/* A copy, a fill (no `from`), or something to do once the work before it is done. */
typedef struct operation {
    char *to;
    const char *from;
    size_t bytes;
    int value;
    void (*then)(void *);
    void *argument;
} operation;

CUresult enqueue(CUstream stream, operation op);
CUresult wait_for_stream(CUstream stream);

bool in_use(const char *memory, size_t bytes);

/* Fails, and spoils the captures, if one of them forbids this thread a call such as cuMemAlloc. */
CUresult unsafe_call(void);

/* Whether a device can reach all of these bytes. */
bool is_allocated(const char *memory, size_t bytes);

#endif
