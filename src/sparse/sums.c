/* Sums over F's columns: the one place where rows meet, within a device and across shares. */
#include "sparse/matrix.h"

keel_status keel__sums_create(keel__arrays *arrays, int64_t size, keel__sums *sums)
{
    const keel_stream *stream = arrays->stream;
    sums->size = size;
    sums->copies =
        stream->backend->launches->sum_copies(&stream->queue, size * (int64_t)sizeof(double));
    return KEEL__NEW_FILLED(arrays, sums->values, size * sums->copies, 0);
}

keel_status keel__reduce(const keel__job *job, double *values, int64_t count)
{
    if (!job->reducer) return KEEL_OK;
    return job->reducer->sum(job->reducer->context, job->stream, values, count);
}

keel_status keel__sums_reduce(const keel__job *job, const keel__sums *sums)
{
    if (!job->reducer) return KEEL_OK;
    keel__fold_args into_first_copy = {.sums = *sums, .alpha = 1, .y = sums->values};
    KEEL_PASS(KEEL__RUN(job, fold, &keel__no_shape, sums->size, &into_first_copy));
    return keel__reduce(job, sums->values, sums->size);
}
