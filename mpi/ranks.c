/* What ranks settle among themselves: errors, GPUs and shares. */
#include "ranks.h"

#include <inttypes.h>
#include <stdlib.h>

keel_status keel__mpi_check(int code, const char *call)
{
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    if (code == MPI_SUCCESS) return KEEL_OK;
    MPI_Error_string(code, text, &length);
    return KEEL_FAIL(KEEL_ERR_BACKEND, "%s failed: %s", call, text);
}

keel_status keel__mpi_place(MPI_Comm ranks, int *rank, int *count)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (!started || ended || ranks == MPI_COMM_NULL)
        return KEEL_FAIL(KEEL_ERR_ARG, "MPI is not running, or the communicator is null");
    KEEL_PASS(KEEL__MPI(Comm_rank, ranks, rank));
    return KEEL__MPI(Comm_size, ranks, count);
}

static keel_status hear_failure(MPI_Comm ranks, int from, keel_status own)
{
    struct {
        keel_status status;
        char message[2048];
    } failure = {own};
    snprintf(failure.message, sizeof failure.message, "%s", keel_last_error());
    KEEL_PASS(KEEL__MPI(Bcast, &failure, sizeof failure, MPI_BYTE, from, ranks));
    return KEEL_FAIL(failure.status, "rank %d: %s", from, failure.message);
}

/* One reduction finds the least of each. The complement's least gives a number's greatest. */
keel_status keel__mpi_agree(MPI_Comm ranks, keel_status status, uint64_t token, bool *any_busy)
{
    enum { FAILED, CANCELLED, TOKEN, NOT_TOKEN, IDLE, NUMBERS };
    int rank = 0, count = 0;
    KEEL_PASS(keel__mpi_place(ranks, &rank, &count));
    int64_t least[NUMBERS] = {status != KEEL_OK && status != KEEL_ERR_CANCELLED ? rank : count,
                              status == KEEL_ERR_CANCELLED ? rank : count, (int64_t)token,
                              ~(int64_t)token, !*any_busy};
    KEEL_PASS(KEEL__MPI(Allreduce, MPI_IN_PLACE, least, NUMBERS, MPI_INT64_T, MPI_MIN, ranks));
    *any_busy = !least[IDLE];
    for (int kind = FAILED; kind <= CANCELLED; kind++)
        if (least[kind] < count) return hear_failure(ranks, (int)least[kind], status);
    if (least[TOKEN] == ~least[NOT_TOKEN]) return KEEL_OK;

    uint64_t first = token;
    KEEL_PASS(KEEL__MPI(Bcast, &first, 1, MPI_UINT64_T, 0, ranks));
    int differing = token != first ? rank : count;
    KEEL_PASS(KEEL__MPI(Allreduce, MPI_IN_PLACE, &differing, 1, MPI_INT, MPI_MIN, ranks));
    return KEEL_FAIL(KEEL_ERR_ARG,
                     "rank %d: it is out of step with rank 0; all ranks need the same shared "
                     "columns, options and kind of device",
                     differing);
}

keel_status keel_mpi_agree(MPI_Comm ranks, keel_status status)
{
    return keel__mpi_agree(ranks, status, 0, &(bool){false});
}

keel_status keel_mpi_gpu(MPI_Comm ranks, keel_device *device)
{
    int rank, count, place = 0;
    MPI_Comm machine;
    KEEL_PASS(keel__mpi_place(ranks, &rank, &count));
    KEEL_PASS(KEEL__MPI(Comm_split_type, ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
    MPI_Comm_rank(machine, &place);
    MPI_Comm_free(&machine);
    keel_status status = keel_device_validate(0);
    if (!device) status = KEEL_FAIL(KEEL_ERR_ARG, "keel_mpi_gpu: device is NULL");
    if (status == KEEL_OK) *device = place % keel_cuda_count();
    return keel_mpi_agree(ranks, status);
}

typedef struct histogram {
    int64_t blocks, width, bins;
    int64_t *cells;
} histogram;

static keel_status count_cells(histogram *h, int64_t count, const int32_t *block,
                               const int32_t *cells)
{
    h->cells = calloc((size_t)h->bins + 1, sizeof *h->cells);
    if (!h->cells) return KEEL_FAIL(KEEL_ERR_MEMORY, "keel_mpi_balance: out of host memory");
    for (int64_t i = 0; i < count; i++) {
        if (block[i] < 0 || block[i] >= h->blocks || (cells && cells[i] < 0))
            return KEEL_FAIL(KEEL_ERR_ARG,
                             "row block %" PRId64 " has %d cells and is in block %d, of %" PRId64,
                             i, cells ? cells[i] : 1, block[i], h->blocks);
        h->cells[block[i] / h->width] += cells ? cells[i] : 1;
    }
    return KEEL_OK;
}

/* A bin goes to the rank in whose share its middle lies. */
static void cut(const histogram *h, int ranks, int64_t *bounds)
{
    double all = 0, before = 0;
    int next = 1;
    for (int64_t bin = 0; bin < h->bins; bin++) all += (double)h->cells[bin];
    bounds[0] = 0;
    for (int64_t bin = 0; bin < h->bins; before += (double)h->cells[bin++]) {
        double middle =
            all > 0 ? (before + (double)h->cells[bin] / 2) / all : (double)bin / (double)h->bins;
        while (next < ranks && middle * ranks >= next) bounds[next++] = bin * h->width;
    }
    while (next <= ranks) bounds[next++] = h->blocks;
}

keel_status keel_mpi_balance(MPI_Comm ranks, int64_t blocks, int64_t count, const int32_t *block,
                             const int32_t *cells, int64_t *bounds)
{
    int rank, rank_count = 1;
    KEEL_PASS(keel__mpi_place(ranks, &rank, &rank_count));
    bool valid =
        blocks >= 0 && blocks <= INT32_MAX && count >= 0 && (block || count == 0) && bounds;
    /* Bins of several blocks keep the message small, and are still a small part of a share. */
    histogram h = {blocks, 1 + blocks / (65536 + 512L * rank_count)};
    h.bins = valid ? (blocks + h.width - 1) / h.width : 0;
    keel_status status, own = KEEL_ERR_ARG;
    if (valid)
        own = count_cells(&h, count, block, cells);
    else
        keel_set_error("keel_mpi_balance: a count is out of range, or an array is NULL");
    KEEL_TRY(keel__mpi_agree(ranks, own, (uint64_t)blocks, &(bool){false}));
    KEEL_TRY(own);
    KEEL_TRY(KEEL__MPI(Allreduce, MPI_IN_PLACE, h.cells, (int)h.bins, MPI_INT64_T, MPI_SUM, ranks));
    cut(&h, rank_count, bounds);
done:
    free(h.cells);
    return status;
}
