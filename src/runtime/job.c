#include "runtime/runtime.h"

const keel__shape keel__no_shape = {0};

keel_status keel__run(const keel__job *job, keel__launch launch)
{
    if (launch.range.count == 0 && !launch.kernel->finish) return KEEL_OK;
    launch.range.skip = job->skip;
    launch.range.bounding = job->bounding;
    launch.range.scratch = job->scratch;
    if (job->failure && *job->failure != KEEL_OK) return KEEL_OK;
    keel_status status = job->stream->backend->launches->launch(&job->stream->queue, &launch);
    if (!job->failure) return status;
    *job->failure = status;
    return KEEL_OK;
}

keel_status keel__prepare(keel_stream *stream, const keel__kernel *kernel, const keel__shape *shape)
{
    return stream->backend->launches->prepare(&stream->queue,
                                              &(keel__launch){.kernel = kernel, .shape = shape});
}
