/* What the files of keel_mpi share. */
#ifndef KEEL_MPI_RANKS_H
#define KEEL_MPI_RANKS_H

#include <keel.h>
#include <keel/mpi.h>

/* Only a communicator whose errors return gets this far. */
#define KEEL__MPI(name, ...) keel__mpi_check(MPI_##name(__VA_ARGS__), "MPI_" #name)
keel_status keel__mpi_check(int code, const char *call);

keel_status keel__mpi_place(MPI_Comm ranks, int *rank, int *count);

/* keel_reducer's `agree`. *any_busy becomes whether any rank was. */
keel_status keel__mpi_agree(MPI_Comm ranks, keel_status status, uint64_t token, bool *any_busy);

/* nccl.c */

typedef struct keel__nccl keel__nccl;

/* Whether this process has the library. */
bool keel__nccl_present(void);

/* Collective. */
keel_status keel__nccl_create(MPI_Comm ranks, keel_stream *stream, keel__nccl **out);
keel_status keel__nccl_sum(keel__nccl *n, double *values, int64_t count);

/* Whether sums are still under way. Fails if one of them has. */
keel_status keel__nccl_busy(keel__nccl *n, bool *busy);

/* Ends the sums that are under way, so that the stream can go on. */
void keel__nccl_destroy(keel__nccl *n);

#endif
