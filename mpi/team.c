/* A keel_reducer over MPI. */
#include "ranks.h"

#include <stdlib.h>
#include <string.h>

enum { CHUNK = 1 << 19 }; /* doubles in one message */

struct keel_mpi {
    MPI_Comm ranks;
    int rank, count;
    keel_stream *stream;
    keel_transport transport;
    double *staging;  /* pinned; for MPI from a GPU */
    keel__nccl *nccl; /* NULL after a failure has ended it */
};

static keel_status first_of(keel_status status, keel_status next)
{
    return status != KEEL_OK ? status : next;
}

/* A rank whose GPU has failed still takes its part in each message. */
static keel_status sum_by_mpi(const keel_mpi *t, double *values, int64_t count)
{
    keel_status status = KEEL_OK;
    for (int64_t at = 0; at < count; at += CHUNK) {
        int size = count - at < CHUNK ? (int)(count - at) : CHUNK;
        int64_t bytes = size * (int64_t)sizeof *values;
        bool copies = t->staging && status == KEEL_OK;
        if (copies) status = keel_download(t->stream, t->staging, values + at, bytes);
        status = first_of(status,
                          KEEL__MPI(Allreduce, MPI_IN_PLACE, t->staging ? t->staging : values + at,
                                    size, MPI_DOUBLE, MPI_SUM, t->ranks));
        if (copies && status == KEEL_OK)
            status = keel_copy(t->stream, values + at, t->staging, bytes);
    }
    return status;
}

static keel_status sum(void *context, keel_stream *stream, double *values, int64_t count)
{
    const keel_mpi *t = context;
    keel_status status = KEEL_OK;
    if (t->transport == KEEL_TRANSPORT_MPI)
        status = sum_by_mpi(t, values, count);
    else if (t->nccl)
        status = keel__nccl_sum(t->nccl, values, count);
    else
        return KEEL_FAIL(KEEL_ERR_BACKEND, "an earlier failure ended NCCL; make a new keel_mpi");
    if (stream == t->stream) return status;
    return KEEL_FAIL(KEEL_ERR_ARG, "the solve is on another stream than its keel_mpi");
}

/* A GPU would wait for ever for a rank that has failed. So the ranks keep asking each other until
 * all of NCCL's sums are done, and end those that a failure leaves open. */
static keel_status agree(void *context, keel_status status, uint64_t token)
{
    keel_mpi *t = context;
    bool busy;
    do {
        busy = false;
        keel_status polled = t->nccl ? keel__nccl_busy(t->nccl, &busy) : KEEL_OK;
        busy |= polled != KEEL_OK;
        status = keel__mpi_agree(t->ranks, first_of(status, polled), token, &busy);
    } while (busy && status == KEEL_OK);
    if (busy) {
        keel__nccl_destroy(t->nccl);
        t->nccl = NULL;
    }
    return status;
}

/* Ordinals say nothing, since each rank may see other GPUs. */
static keel_status check_gpus_are_distinct(const keel_mpi *t, const keel_device_properties *own)
{
    MPI_Comm machine;
    int place = 0, count = 0;
    keel_status status = KEEL_OK;
    KEEL_PASS(
        KEEL__MPI(Comm_split_type, t->ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    MPI_Comm_rank(machine, &place);
    MPI_Comm_size(machine, &count);
    for (int other = 0; other < count; other++) {
        unsigned char uuid[sizeof own->uuid];
        MPI_Bcast(memcpy(uuid, own->uuid, sizeof uuid), sizeof uuid, MPI_BYTE, other, machine);
        if (other != place && memcmp(uuid, own->uuid, sizeof uuid) == 0)
            status = KEEL_FAIL(KEEL_ERR_UNAVAILABLE,
                               "NCCL needs a GPU for each rank, but %s is shared", own->id);
    }
    MPI_Comm_free(&machine);
    return status;
}

static keel_status check_nccl_is_possible(const keel_mpi *t, const keel_device_properties *own)
{
    keel_status status = check_gpus_are_distinct(t, own);
    if (keel_stream_device(t->stream) == KEEL_CPU)
        status = KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "NCCL needs a GPU, and this rank is on the CPU");
    else if (status == KEEL_OK && !keel__nccl_present())
        status = KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "libnccl.so.2 is not on the loader's path");
    return keel_mpi_agree(t->ranks, status);
}

static keel_status open_transport(keel_mpi *t, const keel_device_properties *own)
{
    if (t->transport == KEEL_TRANSPORT_AUTO && t->count == 1) t->transport = KEEL_TRANSPORT_NONE;
    if (t->transport == KEEL_TRANSPORT_NONE) return KEEL_OK;
    if (t->transport != KEEL_TRANSPORT_MPI) {
        keel_status possible = check_nccl_is_possible(t, own);
        if (t->transport == KEEL_TRANSPORT_NCCL) KEEL_PASS(possible);
        t->transport = possible == KEEL_OK ? KEEL_TRANSPORT_NCCL : KEEL_TRANSPORT_MPI;
    }
    if (t->transport == KEEL_TRANSPORT_NCCL)
        return keel__nccl_create(t->ranks, t->stream, &t->nccl);
    return keel_mpi_agree(t->ranks, keel_stream_device(t->stream) == KEEL_CPU
                                        ? KEEL_OK
                                        : keel_alloc_pinned(t->stream, CHUNK * sizeof *t->staging,
                                                            (void **)&t->staging));
}

static keel_status check_arguments(const keel_mpi *made, keel_mpi **out,
                                   keel_device_properties *own)
{
    if (!made->stream || !out) return KEEL_FAIL(KEEL_ERR_ARG, "the stream or `out` is NULL");
    if ((unsigned)made->transport > KEEL_TRANSPORT_NONE ||
        (made->transport == KEEL_TRANSPORT_NONE && made->count > 1))
        return KEEL_FAIL(KEEL_ERR_ARG, "%d is not a transport for %d ranks", made->transport,
                         made->count);
    KEEL_PASS(keel_device_get_properties(keel_stream_device(made->stream), own));
    *out = malloc(sizeof **out);
    if (!*out) return KEEL_FAIL(KEEL_ERR_MEMORY, "keel_mpi_create: out of host memory");
    **out = *made;
    return KEEL_OK;
}

keel_status keel_mpi_create(MPI_Comm ranks, keel_stream *stream, keel_transport transport,
                            keel_mpi **out)
{
    keel_mpi made = {MPI_COMM_NULL, .stream = stream, transport}, *t = NULL;
    keel_device_properties own = {};
    if (out) *out = NULL;
    KEEL_PASS(keel__mpi_place(ranks, &made.rank, &made.count));
    keel_status status, checked = check_arguments(&made, out ? &t : NULL, &own);
    KEEL_TRY(keel__mpi_agree(ranks, checked, transport, &(bool){false}));
    KEEL_TRY(checked);
    KEEL_TRY(KEEL__MPI(Comm_dup, ranks, &t->ranks));
    KEEL_TRY(open_transport(t, &own));
    *out = t;
    t = NULL;
done:
    keel_mpi_destroy(t);
    return status;
}

void keel_mpi_destroy(keel_mpi *team)
{
    if (!team) return;
    keel__nccl_destroy(team->nccl);
    if (team->staging) keel_free(team->stream, team->staging);
    if (team->ranks != MPI_COMM_NULL) MPI_Comm_free(&team->ranks);
    free(team);
}

keel_reducer keel_mpi_reducer(keel_mpi *team)
{
    if (team->transport == KEEL_TRANSPORT_NONE) return (keel_reducer){};
    return (keel_reducer){sum,        agree,       team,
                          team->rank, team->count, team->transport == KEEL_TRANSPORT_NCCL};
}

keel_transport keel_mpi_transport(const keel_mpi *team)
{
    return team->transport;
}
