/* Joins solves that each hold a share of one problem. <keel/mpi.h> makes a reducer for MPI.
 *
 * A share has some of the rows, the eliminated blocks E that those use and no other share does, and
 * a copy of all the other columns F. Vectors over columns are split alike, and their F parts must
 * be equal. A share may be empty. All shares make the same calls with the same options, on the same
 * kind of device. If one fails or cancels, all return the same status and message. */
#ifndef KEEL_REDUCER_H
#define KEEL_REDUCER_H

#include <keel/runtime.h>

KEEL_BEGIN_DECLS

/** All zeros means that there are no other shares. */
typedef struct keel_reducer {
    /** Replace `values`, in device memory and ordered on `stream`, by their sum over all shares.
     *  Every share must get the same bits. One that fails must not leave the others waiting. */
    keel_status (*sum)(void *context, keel_stream *stream, double *values, int64_t count);

    /** Wait for all shares. Give each the status and message of the first whose `status` is an
     * error, or else KEEL_ERR_CANCELLED; else KEEL_ERR_ARG if their tokens differ; else KEEL_OK. */
    keel_status (*agree)(void *context, keel_status status, uint64_t token);

    void *context;
    int share, shares; /**< this one's number, from 0, and their count */
    /** `sum` only queues, and so `agree` is called before keel waits for the stream. */
    bool asynchronous;
    int64_t reserved[4];
} keel_reducer;

KEEL_END_DECLS
#endif
