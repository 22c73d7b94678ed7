/* One problem on many GPUs or machines: the library keel_mpi. <keel/reducer.h> says what each rank
 * holds. Every call here that takes a communicator, and the destroy, is collective. */
#ifndef KEEL_MPI_H
#define KEEL_MPI_H

#include <keel/reducer.h>
#include <mpi.h>

KEEL_BEGIN_DECLS

/** Gives every rank the status of the first that failed, and its message after "rank N: ". Pass it
 *  the result of each step that may fail on one rank alone, before the next collective one. */
KEEL_API keel_status keel_mpi_agree(MPI_Comm ranks, keel_status status);

/** The GPU for this rank's place on its machine; ranks take the GPUs in turn.
 *  @return KEEL_ERR_UNAVAILABLE on all ranks if one has none */
KEEL_API keel_status keel_mpi_gpu(MPI_Comm ranks, keel_device *device);

/** Divide `blocks` eliminated blocks among the ranks, so that each gets about as many cells. Each
 *  rank describes the row blocks that it happens to hold.
 *  @param block   the eliminated block of each of `count` row blocks; without an E, any position
 *  @param cells   in each of them, or NULL if all have as many
 *  @param bounds  one more than there are ranks: rank r gets the blocks from bounds[r] up to
 * bounds[r + 1] */
KEEL_API keel_status keel_mpi_balance(MPI_Comm ranks, int64_t blocks, int64_t count,
                                      const int32_t *block, const int32_t *cells, int64_t *bounds);

typedef enum keel_transport {
    /** NCCL if every rank has it and a GPU of its own, else MPI; for a single rank, nothing. */
    KEEL_TRANSPORT_AUTO = 0,
    KEEL_TRANSPORT_MPI, /**< from a GPU, through pinned memory */
    KEEL_TRANSPORT_NCCL,
    KEEL_TRANSPORT_NONE
} keel_transport;

/** The ranks that share problems, each with its stream. One solve at a time may use it. */
typedef struct keel_mpi keel_mpi;

/** @param transport  the same on all ranks */
KEEL_API keel_status keel_mpi_create(MPI_Comm ranks, keel_stream *stream, keel_transport transport,
                                     keel_mpi **out);

/** Call it before MPI_Finalize(). */
KEEL_API void keel_mpi_destroy(keel_mpi *team);

/** For the options of solvers on that stream. */
KEEL_API keel_reducer keel_mpi_reducer(keel_mpi *team);

/** The one that was chosen. */
KEEL_API keel_transport keel_mpi_transport(const keel_mpi *team);

KEEL_END_DECLS
#endif
