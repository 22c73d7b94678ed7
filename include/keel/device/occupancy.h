/* How many thread blocks fit on an SM. Needs no GPU, and runs on one too. */
#ifndef KEEL_DEVICE_OCCUPANCY_H
#define KEEL_DEVICE_OCCUPANCY_H

#include <keel/device/base.h>

/** What one SM holds. */
typedef struct keel_sm_limits {
    int warp_threads, max_warps, max_threads, max_blocks, max_threads_per_block;
    int registers, registers_per_block, registers_per_thread;
    bool registers_by_block; /**< allocated for a whole block; false on sm_50 and later */
    int register_unit;       /**< a warp's registers are rounded up to this */
    int warp_unit;           /**< the parts that the register file is split into */
    int shared_bytes, shared_bytes_per_block; /**< the latter once opted in */
    int shared_unit, shared_reserved;         /**< in bytes, for each block */
    int shared_banks, shared_bank_bytes;
    int barriers; /**< 0 where they set no limit */
} keel_sm_limits;

/** What one block needs. A resource of 0 sets no limit. */
typedef struct keel_block_usage {
    int threads;
    int registers;        /**< for each thread */
    int64_t shared_bytes; /**< static and dynamic */
    int barriers;         /**< 1 for a kernel that calls __syncthreads() */
} keel_block_usage;

typedef enum keel_limit {
    KEEL_LIMIT_WARPS = 1,
    KEEL_LIMIT_REGISTERS = 2,
    KEEL_LIMIT_SHARED = 4,
    KEEL_LIMIT_BLOCKS = 8,
    KEEL_LIMIT_BARRIERS = 16
} keel_limit;

typedef struct keel_occupancy {
    int blocks_per_sm; /**< 0 if the block cannot be launched */
    int limited_by;    /**< every keel_limit that allows no more */
} keel_occupancy;

/** The published limits of an architecture, such as 900 for sm_90. For a GPU at hand, prefer its
 *  keel_device_properties, which come from the driver.
 *  @return false if the architecture is not known; `out` then holds those of the newest */
KEEL_INLINE bool keel_sm_limits_of(int sm_version, keel_sm_limits *out)
{
    /* version, threads, blocks, KiB of shared memory, KiB for one block, barriers */
    const short table[][6] = {{500, 2048, 32, 64, 48, 0},     {520, 2048, 32, 96, 48, 0},
                              {530, 2048, 32, 64, 48, 0},     {600, 2048, 32, 64, 48, 0},
                              {610, 2048, 32, 96, 48, 0},     {620, 2048, 32, 64, 48, 0},
                              {700, 2048, 32, 96, 96, 0},     {720, 2048, 32, 96, 96, 0},
                              {750, 1024, 16, 64, 64, 0},     {800, 2048, 32, 164, 163, 0},
                              {860, 1536, 16, 100, 99, 0},    {870, 1536, 16, 164, 163, 0},
                              {880, 1536, 16, 100, 99, 0},    {890, 1536, 24, 100, 99, 0},
                              {900, 2048, 32, 228, 227, 64},  {1000, 2048, 32, 228, 227, 64},
                              {1010, 1536, 24, 228, 227, 24}, {1030, 2048, 32, 228, 227, 64},
                              {1100, 1536, 24, 228, 227, 24}, {1200, 1536, 24, 100, 99, 24},
                              {1210, 1536, 24, 100, 99, 24}};
    unsigned i = 0;
    while (i + 1 < sizeof table / sizeof *table && table[i][0] != sm_version) i++;
    const short *row = table[i];

    out->warp_threads = out->shared_banks = 32;
    out->max_threads = row[1];
    out->max_warps = row[1] / 32;
    out->max_blocks = row[2];
    out->max_threads_per_block = 1024;
    out->registers = 65536;
    out->registers_per_block = row[0] == 530 || row[0] == 620 ? 32768 : 65536;
    out->registers_per_thread = row[0] < 700 ? 255 : 256;
    out->registers_by_block = false;
    out->register_unit = 256;
    out->warp_unit = row[0] == 600 ? 2 : 4;
    out->shared_bytes = 1024 * row[3];
    out->shared_bytes_per_block = 1024 * row[4];
    out->shared_unit = row[0] < 800 ? 256 : 128;
    out->shared_reserved = row[0] < 800 ? 0 : 1024;
    out->shared_bank_bytes = 4;
    out->barriers = row[5];
    return row[0] == sm_version;
}

KEEL_INLINE int keel__round_up(int value, int unit)
{
    return (value + unit - 1) / unit * unit;
}

KEEL_INLINE int keel__blocks_by_registers(const keel_sm_limits *sm, int registers, int warps)
{
    if (registers > sm->registers_per_thread) return 0;
    if (sm->registers_by_block)
        return sm->registers /
               keel__round_up(registers * sm->warp_threads * warps, sm->register_unit);
    /* A launch is checked as if there were four parts, also on sm_60, which has two. */
    int of_warp = keel__round_up(registers * sm->warp_threads, sm->register_unit);
    if (of_warp * keel__round_up(warps, 4) > sm->registers_per_block) return 0;
    return sm->warp_unit * (sm->registers / sm->warp_unit / of_warp) / warps;
}

KEEL_INLINE keel_occupancy keel_occupancy_of(const keel_sm_limits *sm, keel_block_usage block)
{
    keel_occupancy result = {0, KEEL_LIMIT_WARPS};
    if (block.threads < 1 || block.threads > sm->max_threads_per_block) return result;

    const int unlimited = 1 << 30,
              warps = (block.threads + sm->warp_threads - 1) / sm->warp_threads;
    int allowed[] = {sm->max_warps / warps, unlimited, unlimited, sm->max_blocks, unlimited};
    if (block.registers > 0) allowed[1] = keel__blocks_by_registers(sm, block.registers, warps);
    if (block.shared_bytes < 0 || block.shared_bytes > sm->shared_bytes_per_block)
        allowed[2] = 0;
    else if (block.shared_bytes + sm->shared_reserved > 0)
        allowed[2] = sm->shared_bytes /
                     keel__round_up((int)block.shared_bytes + sm->shared_reserved, sm->shared_unit);
    if (block.barriers > 0 && sm->barriers > 0) allowed[4] = sm->barriers / block.barriers;

    result.blocks_per_sm = unlimited;
    for (int i = 0; i < 5; i++) {
        if (allowed[i] > result.blocks_per_sm) continue;
        result.limited_by = 1 << i | (allowed[i] == result.blocks_per_sm ? result.limited_by : 0);
        result.blocks_per_sm = allowed[i];
    }
    return result;
}

/** The largest block, of at most `block.threads` threads, that keeps the most threads on an SM;
 *  0 if none can be launched. */
KEEL_INLINE int keel_best_block_size(const keel_sm_limits *sm, keel_block_usage block)
{
    int best = 0, most = 0;
    if (block.threads > sm->max_threads_per_block) block.threads = sm->max_threads_per_block;
    for (; block.threads > 0;
         block.threads = (block.threads - 1) / sm->warp_threads * sm->warp_threads) {
        int resident = keel_occupancy_of(sm, block).blocks_per_sm * block.threads;
        if (resident <= most) continue;
        most = resident;
        best = block.threads;
    }
    return best;
}

#endif
