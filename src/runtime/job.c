#include "runtime/runtime.h"

const keel__shape keel__no_shape = {};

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

void keel__want_launch(keel__wanted *wanted, keel__launch launch)
{
    for (const keel__launch *l = wanted->launches; l < wanted->launches + wanted->count; l++)
        if (l->kernel == launch.kernel && l->model.text == launch.model.text &&
            l->model.name == launch.model.name &&
            memcmp(l->shape, launch.shape, sizeof *l->shape) == 0)
            return;
    if (wanted->count == KEEL__MOST_PREPARED) return;
    launch.shape = memcpy(&wanted->shapes[wanted->count], launch.shape, sizeof *launch.shape);
    wanted->launches[wanted->count++] = launch;
}

void keel__want(keel__wanted *wanted, const keel__kernel *kernel, const keel__shape *shape)
{
    keel__want_launch(wanted, (keel__launch){kernel, shape});
}

keel_status keel__prepare(const keel__wanted *wanted)
{
    keel_stream *stream = wanted->stream;
    return stream->backend->launches->prepare(&stream->queue, wanted->launches, wanted->count);
}
