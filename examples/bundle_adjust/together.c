/* The processes of bundle_adjust_mpi: their start, their threads and their devices. */
#include "ranks.h"
#include "spread.h"

#include <keel/mpi.h>
#include <omp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

static int rank;
static keel_mpi *team;

static void finalise(void)
{
    MPI_Finalize();
}

/* Ranks that may run on the same cores would each start a thread for every one. */
static void share_cores(void)
{
    MPI_Comm machine;
    cpu_set_t own, other;
    int count, sharing = 0;
    CPU_ZERO(&own);
    sched_getaffinity(0, sizeof own, &own);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
    MPI_Comm_size(machine, &count);
    for (int r = 0; r < count; r++) {
        other = own;
        MPI_Bcast(&other, sizeof other, MPI_BYTE, r, machine);
        sharing += CPU_EQUAL(&own, &other);
    }
    MPI_Comm_free(&machine);
    if (!getenv("OMP_NUM_THREADS"))
        omp_set_num_threads(CPU_COUNT(&own) > sharing && sharing > 0 ? CPU_COUNT(&own) / sharing
                                                                     : 1);
}

int ranks_start(void)
{
    int provided, count;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    atexit(finalise);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    share_cores();
    /* The descriptors stay, for whatever MPI itself has to say. */
    FILE *nowhere = rank > 0 ? fopen("/dev/null", "we") : NULL;
    if (nowhere) stdout = stderr = nowhere;
    return count;
}

keel_status ranks_agree(keel_status status)
{
    return keel_mpi_agree(MPI_COMM_WORLD, status);
}

keel_status ranks_first(keel_status (*work)(const void *context), const void *context)
{
    return ranks_agree(rank == 0 ? work(context) : KEEL_OK);
}

keel_status ranks_open(device_choice choice, bool any_gpu, double bytes_moved, keel_stream **stream,
                       keel_reducer *reducer)
{
    keel_device device = choice.device;
    if (any_gpu) KEEL_PASS(keel_mpi_gpu(MPI_COMM_WORLD, &device));
    if (choice.automatic) {
        int repays = keel_job_repays_gpu(bytes_moved);
        MPI_Allreduce(MPI_IN_PLACE, &repays, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
        int version;
        if (!repays || keel_mpi_gpu(MPI_COMM_WORLD, &device) != KEEL_OK ||
            ranks_agree(keel_device_ptx_version(device, &version)) != KEEL_OK)
            device = KEEL_CPU;
    }
    KEEL_PASS(ranks_agree(keel_stream_create(device, stream)));
    KEEL_PASS(keel_mpi_create(MPI_COMM_WORLD, *stream, KEEL_TRANSPORT_AUTO, &team));
    *reducer = keel_mpi_reducer(team);
    return KEEL_OK;
}

void ranks_close(void)
{
    keel_mpi_destroy(team);
    spread_release();
}
