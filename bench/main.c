#include "bench.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel-bench [SUITE...] [OPTION...]\n"
    "       keel-bench replay TRACE [OPTION...]\n"
    "\n"
    "Times keel beside its peers and the hardware's floor. Without a SUITE it runs all:\n"
    "  runtime    a launch beside the driver's, and loading a cached kernel\n"
    "  alloc      the pool, beside cudaMalloc, cudaMallocAsync and CUB\n"
    "  transfer   pageable copies, beside the plain copy\n"
    "  sparse     plans, updates and products, beside cuSPARSE or Eigen\n"
    "  dense      products and factorisations, beside cuBLAS, cuSOLVER or BLAS\n"
    "  solve      iterations of CG, CGNR and LSMR, beside the same from cuSPARSE and cuBLAS\n"
    "  bundle     whole solves of varied scenes; on the CPU, beside Ceres\n"
    "\n"
    "  --device D    cpu, cuda:N or auto (the default: a GPU if there is one)\n"
    "  --largest N   leave out cases of a greater size\n"
    "  --case GLOB   run only the matrices, scenes or dense operations that match\n"
    "  --alone       leave out the peers that are slow to set up\n"
    "  --bal FILE    the problem for the bundle suite\n"
    "  --json        print one object a line\n";

static const struct {
    const char *name;
    keel_status (*run)(const bench *b);
} suites[] = {{"runtime", suite_runtime}, {"alloc", suite_alloc}, {"transfer", suite_transfer},
              {"sparse", suite_sparse},   {"dense", suite_dense}, {"solve", suite_solve},
              {"bundle", suite_bundle}};

void *host_array(int64_t count, size_t size)
{
    void *array = calloc((size_t)count + 1, size);
    if (!array) exit(finish(KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory")));
    return array;
}

static double or_nan(double seconds)
{
    return seconds > 0 ? seconds : NAN;
}

bool is_wanted(const bench *b, const char *label)
{
    return !b->only || fnmatch(b->only, label, FNM_EXTMATCH) == 0;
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
        printf("%-8s %-13s %-36s %10" PRId64 " %11.3f us", r->suite, r->op, r->label, r->size,
               1e6 * r->keel_s);
        if (r->peer)
            printf("  %6.2fx %s (%.3f us)", r->peer_s / r->keel_s, r->peer, 1e6 * r->peer_s);
        if (r->floor_s > 0) printf("  %.0f%% of the floor's speed", 100 * r->floor_s / r->keel_s);
        if (r->memory > 0) printf("  %.2fx the memory of its values and indices", r->memory);
        putchar('\n');
    }
    fflush(stdout);
}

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

typedef struct copy {
    keel_stream *stream;
    void *to, *from;
    int64_t bytes;
} copy;

static keel_status run_copy(void *context)
{
    const copy *c = context;
    return keel_copy(c->stream, c->to, c->from, c->bytes);
}

static keel_status measure_bandwidth(bench *b)
{
    keel_status status;
    copy c = {b->stream, .bytes = 512 << 20};
    double seconds;
    KEEL_TRY(keel_alloc(b->stream, c.bytes, &c.to));
    KEEL_TRY(keel_alloc(b->stream, c.bytes, &c.from));
    KEEL_TRY(keel_fill(b->stream, c.from, 0x5a, c.bytes));
    KEEL_TRY(time_work(b, run_copy, &c, &seconds));
    b->bandwidth = 2 * (double)c.bytes / seconds;
done:
    keel_free(b->stream, c.to);
    keel_free(b->stream, c.from);
    return status;
}

keel_status open_bench(const char *device, bench *b)
{
    device_choice choice;
    KEEL_PASS(parse_device(device, &choice));
    KEEL_PASS(keel_device_set(choose_device(choice, INFINITY))); /* for the peers */
    KEEL_PASS(keel_stream_create(keel_device_current(), &b->stream));
    return keel_device_get_properties(keel_stream_device(b->stream), &b->device);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "replay") == 0)
        return finish(command_replay(argc - 1, argv + 1));
    bench b = {.largest = INT64_MAX};
    const char *device = "auto";
    const option options[] = {{"device", .text = &device}, {"largest", .integer = &b.largest},
                              {"case", .text = &b.only},   {"bal", .text = &b.bal},
                              {"alone", .flag = &b.alone}, {"json", .flag = &b.json}};
    char **names =
        parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, argc});
    bool wanted[LENGTH(suites)] = {0};
    for (char **name = names; *name; name++) {
        int i = 0;
        while (i < LENGTH(suites) && strcmp(*name, suites[i].name) != 0) i++;
        if (i == LENGTH(suites)) usage_error("unknown suite \"%s\"", *name);
        wanted[i] = true;
    }

    keel_status status;
    KEEL_TRY(open_bench(device, &b));
    KEEL_TRY(measure_bandwidth(&b));
    if (!b.json)
        printf("%s (%s): a copy moves %.0f GB/s\n", b.device.id, b.device.name, b.bandwidth / 1e9);
    for (int i = 0; i < LENGTH(suites); i++)
        if (wanted[i] || !names[0]) KEEL_TRY(suites[i].run(&b));
done:
    keel_stream_destroy(b.stream);
    return finish(status);
}
