#include "commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel occupancy --arch 90 [OPTION...]\n"
    "\n"
    "How many blocks of a kernel fit on one SM, what limits them, and the best block size.\n"
    "Needs no GPU.\n"
    "\n"
    "  --arch A         50 to 121; also written sm_90 or 9.0\n"
    "  --threads N      in a block; default the best block size\n"
    "  --registers N    for each thread; default 0, which sets no limit\n"
    "  --shared BYTES   for each block, opted in; default 0\n"
    "  --barriers N     default 1\n"
    "  --json           print the answer as JSON\n";

int parse_architecture(const char *text)
{
    char *end;
    long number = strtol(text + (strncmp(text, "sm_", 3) == 0 ? 3 : 0), &end, 10);
    if (number > 0 && number < 100 && end[0] == '.' && end[1] >= '0' && end[1] <= '9') {
        number = 10 * number + end[1] - '0';
        end += 2;
    }
    keel_sm_limits limits;
    if (*end || number < 0 || number > 1000 || !keel_sm_limits_of(10 * (int)number, &limits))
        usage_error("\"%s\" is not an architecture that keel knows, from sm_50 to sm_121", text);
    return 10 * (int)number;
}

/* Past any limit, and within an int. */
static int capped(int64_t value)
{
    return value < 1 << 20 ? (int)value : 1 << 20;
}

keel_status command_occupancy(int argc, char **argv)
{
    static const char *const limit_names[] = {"warps", "registers", "shared", "blocks", "barriers"};
    const char *architecture = NULL;
    int64_t threads = -1, registers = 0, shared = 0, barriers = 1;
    bool json = false;
    const option options[] = {
        {"arch", .text = &architecture},      {"threads", .integer = &threads},
        {"registers", .integer = &registers}, {"shared", .integer = &shared},
        {"barriers", .integer = &barriers},   {"json", .flag = &json}};
    parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, 0});
    if (!architecture) usage_error("--arch is missing");
    if (threads == 0) usage_error("--threads must be at least 1");

    keel_sm_limits sm;
    keel_sm_limits_of(parse_architecture(architecture), &sm);
    keel_block_usage block = {sm.max_threads_per_block, capped(registers), shared,
                              capped(barriers)};
    int best = keel_best_block_size(&sm, block);
    block.threads = threads > 0 ? capped(threads) : best ? best : sm.warp_threads;
    keel_occupancy occupancy = keel_occupancy_of(&sm, block);
    int warps = occupancy.blocks_per_sm * ((block.threads + sm.warp_threads - 1) / sm.warp_threads);

    char limits[64] = "";
    for (int i = 0, length = 0; i < LENGTH(limit_names); i++)
        if (occupancy.limited_by >> i & 1)
            length += snprintf(limits + length, sizeof limits - (size_t)length, "%s%s",
                               length ? ", " : "", limit_names[i]);
    if (json) {
        json_open(NULL, '{');
        json_integer("threads", block.threads);
        json_integer("blocks_per_sm", occupancy.blocks_per_sm);
        json_text("limited_by", limits);
        json_real("occupancy", (double)warps / sm.max_warps);
        json_integer("best_block_size", best);
        json_close('}');
    } else {
        printf("%d blocks of %d threads on an SM (%d of %d warps), limited by %s\nbest block size: "
               "%d\n",
               occupancy.blocks_per_sm, block.threads, warps, sm.max_warps, limits, best);
    }
    return KEEL_OK;
}
