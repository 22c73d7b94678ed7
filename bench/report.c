#include "bench.h"

#include <inttypes.h>
#include <stdio.h>

static double or_nan(double seconds)
{
    return seconds > 0 ? seconds : NAN;
}

void report(const bench *b, const result *r)
{
    if (b->json) {
        json_open(NULL, '{');
        json_text("suite", r->suite);
        json_text("op", r->op);
        json_text("case", r->label);
        json_integer("size", r->size);
        json_text("device", b->device.id);
        json_real("keel_s", r->keel_s);
        json_text("peer", r->peer);
        json_real("peer_s", or_nan(r->peer_s));
        json_real("floor_s", or_nan(r->floor_s));
        if (r->memory > 0) json_real("memory_ratio", r->memory);
        json_close('}');
    } else {
        printf("%-8s %-14s %-36s %10" PRId64 " %11.3f us", r->suite, r->op, r->label, r->size,
               1e6 * r->keel_s);
        if (r->peer)
            printf("  %6.2fx %s (%.3f us)", r->peer_s / r->keel_s, r->peer, 1e6 * r->peer_s);
        if (r->floor_s > 0) printf("  %.0f%% of the floor's speed", 100 * r->floor_s / r->keel_s);
        if (r->memory > 0) printf("  %.2fx the memory of its values and indices", r->memory);
        putchar('\n');
    }
    fflush(stdout);
}
