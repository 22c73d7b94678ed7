#include "bench.h"

#include <stdlib.h>

void offer_peer(result *r, const char *peer, double seconds)
{
    if (r->peer && r->peer_s <= seconds) return;
    r->peer = peer;
    r->peer_s = seconds;
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

keel_status time_work(const bench *b, keel_status (*work)(void *context), void *context,
                      double *seconds)
{
    enum { WARM_UP = 2, BATCHES = 7, FEW_BATCHES = 3 };
    const double batch_seconds = 0.005;
    double each[WARM_UP + BATCHES];
    int batches = BATCHES;
    for (int batch = 0, calls = 1; batch < WARM_UP + batches; batch++) {
        double started = keel_clock();
        for (int i = 0; i < calls; i++) KEEL_PASS(work(context));
        KEEL_PASS(keel_stream_wait(b->stream));
        each[batch] = (keel_clock() - started) / calls;
        if (batch == WARM_UP - 1 && each[batch] > 0.1) batches = FEW_BATCHES;
        if (batch < WARM_UP) calls = (int)fmin(1 + batch_seconds / each[batch], 1e6);
    }
    qsort(each + WARM_UP, (size_t)batches, sizeof *each, rising);
    *seconds = each[WARM_UP + batches / 2];
    return KEEL_OK;
}

keel_status time_peer(const bench *b, const char *peer, keel_status (*work)(void *context),
                      void *context, result *r)
{
    double seconds;
    KEEL_PASS(time_work(b, work, context, &seconds));
    offer_peer(r, peer, seconds);
    return KEEL_OK;
}

keel_status time_operations(const bench *b, const operation *operations, int count, void *context,
                            double elements, result r)
{
    for (const operation *o = operations; o < operations + count; o++) {
        if (!matches(b->only_cases, r.label) || !matches(b->only_ops, o->name)) continue;
        r.op = o->name;
        r.floor_s = o->bytes * elements / b->bandwidth;
        KEEL_PASS(time_work(b, o->work, context, &r.keel_s));
        report(b, &r);
    }
    return KEEL_OK;
}
