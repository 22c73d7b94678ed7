#include "bench.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel-bench [SUITE...] [OPTION...]\n"
    "       keel-bench replay TRACE [OPTION...]\n"
    "\n"
    "Times keel beside its peers and the hardware's floor. Without a SUITE it runs all:\n"
    "  runtime    calls that move no data; a launch beside the driver's\n"
    "  alloc      the pool, beside cudaMalloc, cudaMallocAsync and CUB\n"
    "  transfer   pageable copies, beside the plain copy\n"
    "  arrays     vectors, views and copies within the device, beside the floor\n"
    "  upkeep     making sparse matrices, and all else but their products, beside the floor\n"
    "  sparse     plans, updates and products, beside cuSPARSE or Eigen\n"
    "  dense      products and factorisations, beside cuBLAS, cuSOLVER or BLAS\n"
    "  solve      iterations of CG, CGNR and LSMR, beside the same from cuSPARSE and cuBLAS\n"
    "  bundle     whole solves of varied scenes; on the CPU, beside Ceres\n"
    "\n"
    "  --device D    cpu, cuda:N or auto (the default: a GPU if there is one)\n"
    "  --largest N   leave out cases of a greater size\n"
    "  --scale S     make matrices, scenes and arrays S times as large\n"
    "  --case GLOB   run only the matrices, scenes or shapes that match\n"
    "  --op GLOB     the same for the operations of runtime, arrays, upkeep, sparse and dense\n"
    "  --alone       leave out the peers that are slow to set up\n"
    "  --bal FILE    the problem for the bundle suite\n"
    "  --json        print one object a line\n";

static const struct {
    const char *name;
    keel_status (*run)(const bench *b);
} suites[] = {{"runtime", suite_runtime}, {"alloc", suite_alloc},   {"transfer", suite_transfer},
              {"arrays", suite_arrays},   {"upkeep", suite_upkeep}, {"sparse", suite_sparse},
              {"dense", suite_dense},     {"solve", suite_solve},   {"bundle", suite_bundle}};

void *host_array(int64_t count, size_t size)
{
    void *array = calloc((size_t)count + 1, size);
    if (!array) exit(finish(KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory")));
    return array;
}

bool matches(const char *pattern, const char *name)
{
    return !pattern || fnmatch(pattern, name, FNM_EXTMATCH) == 0;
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
    bench b = {.largest = INT64_MAX, .scale = 1};
    const char *device = "auto";
    const option options[] = {{"device", .text = &device}, {"largest", .integer = &b.largest},
                              {"scale", .real = &b.scale}, {"case", .text = &b.only_cases},
                              {"op", .text = &b.only_ops}, {"bal", .text = &b.bal},
                              {"alone", .flag = &b.alone}, {"json", .flag = &b.json}};
    char **names =
        parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, argc});
    if (b.scale < 1 || b.scale > 20) usage_error("--scale takes 1 to 20");
    bool wanted[LENGTH(suites)] = {};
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
