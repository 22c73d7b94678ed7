/* Sums from GPU to GPU. NCCL is opened at run time, like CUDA's own libraries. */
#include "ranks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { NCCL_SUM = 0, NCCL_DOUBLE = 8 };

typedef struct unique_id {
    char bytes[128];
} unique_id;

static struct {
    int (*GetUniqueId)(unique_id *id);
    int (*CommInitRank)(void **communicator, int count, unique_id id, int rank);
    int (*AllReduce)(const void *from, void *to, size_t count, int type, int operation,
                     void *communicator, void *stream);
    int (*CommGetAsyncError)(void *communicator, int *error);
    int (*CommAbort)(void *communicator);
    const char *(*GetErrorString)(int error);
    bool present;
} nccl;

static bool bind_function(void *library, const char *name, void *pointer)
{
    void *address = dlsym(library, name);
    memcpy(pointer, &address, sizeof address);
    return address;
}

static void open_library(void)
{
    void *library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
#define BIND(name) bind_function(library, "nccl" #name, &nccl.name)
    nccl.present = library && BIND(GetUniqueId) && BIND(CommInitRank) && BIND(AllReduce) &&
                   BIND(CommGetAsyncError) && BIND(CommAbort) && BIND(GetErrorString);
}

bool keel__nccl_present(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_library);
    return nccl.present;
}

static keel_status check(int error, const char *call)
{
    return error == 0 ? KEEL_OK
                      : KEEL_FAIL(KEEL_ERR_BACKEND, "NCCL failed in %s: %s (%d)", call,
                                  nccl.GetErrorString(error), error);
}
#define NCCL(name, ...) check(nccl.name(__VA_ARGS__), "nccl" #name)

struct keel__nccl {
    void *communicator;
    keel_stream *stream;
    keel_event *last_sum;
};

static keel_status prepare(keel__nccl *n, keel_stream *stream, keel_scope *scope, unique_id *id)
{
    if (!n) return KEEL_FAIL(KEEL_ERR_MEMORY, "keel_mpi_create: out of host memory");
    n->stream = stream;
    KEEL_PASS(keel_scope_stream(scope, stream));
    KEEL_PASS(keel_event_create(keel_stream_device(stream), false, &n->last_sum));
    return id ? NCCL(GetUniqueId, id) : KEEL_OK;
}

keel_status keel__nccl_create(MPI_Comm ranks, keel_stream *stream, keel__nccl **out)
{
    keel_status status;
    int rank = 0, count = 0;
    unique_id id = {};
    KEEL_SCOPE(scope);
    KEEL_PASS(keel__mpi_place(ranks, &rank, &count));
    keel__nccl *n = calloc(1, sizeof *n);
    KEEL_TRY(keel_mpi_agree(ranks, prepare(n, stream, &scope, rank == 0 ? &id : NULL)));
    KEEL_TRY(KEEL__MPI(Bcast, &id, sizeof id, MPI_BYTE, 0, ranks));
    KEEL_TRY(keel_mpi_agree(ranks, NCCL(CommInitRank, &n->communicator, count, id, rank)));
    *out = n;
    n = NULL;
done:
    keel__nccl_destroy(n);
    return status;
}

keel_status keel__nccl_sum(keel__nccl *n, double *values, int64_t count)
{
    KEEL_SCOPE(scope);
    KEEL_PASS(keel_scope_stream(&scope, n->stream));
    KEEL_PASS(NCCL(AllReduce, values, values, (size_t)count, NCCL_DOUBLE, NCCL_SUM, n->communicator,
                   keel_stream_native(n->stream)));
    return keel_event_record(n->last_sum, n->stream);
}

keel_status keel__nccl_busy(keel__nccl *n, bool *busy)
{
    int error = 0;
    bool done = true;
    KEEL_PASS(NCCL(CommGetAsyncError, n->communicator, &error));
    KEEL_PASS(check(error, "a sum"));
    KEEL_PASS(keel_event_done(n->last_sum, &done));
    *busy = !done;
    return KEEL_OK;
}

void keel__nccl_destroy(keel__nccl *n)
{
    if (!n) return;
    if (n->communicator) nccl.CommAbort(n->communicator);
    keel_event_destroy(n->last_sum);
    free(n);
}
