/* The arithmetic that needs no device: scratch layout and occupancy. */
#include "check.h"

#ifdef TEST_CUDA
#include <cuda_occupancy.h>
#endif

TEST(scratch_layout_queries_then_carves)
{
    const size_t sizes[] = {1, 256, 257, 0};
    size_t bytes = 12345;
    void *pointers[4] = {};
    CHECK(keel_scratch_layout(NULL, &bytes, 4, sizes, pointers) == KEEL_SCRATCH_OK &&
          bytes == 1279 && !pointers[0]);
    char *base = zeroed(2048, 1), *aligned = base + 256 - (uintptr_t)base % 256;
    CHECK(keel_scratch_layout(aligned + 1, &(size_t){1278}, 4, sizes, pointers) ==
              KEEL_SCRATCH_TOO_SMALL &&
          !pointers[0]);
    CHECK(keel_scratch_layout(aligned + 1, &bytes, 4, sizes, pointers) == KEEL_SCRATCH_OK);
    static const int offsets[] = {0, 256, 512, 1024};
    for (int i = 0; i < 4; i++) CHECK(pointers[i] == aligned + 256 + offsets[i]);

    CHECK(keel_scratch_layout(NULL, &bytes, 0, NULL, NULL) == KEEL_SCRATCH_OK && bytes == 255);
    CHECK(keel_scratch_layout(NULL, &bytes, 2, (size_t[]){SIZE_MAX / 2, SIZE_MAX / 2}, NULL) ==
          KEEL_SCRATCH_OVERFLOW);
    CHECK(keel_scratch_layout(NULL, &bytes, 1, (size_t[]){SIZE_MAX - 254}, NULL) ==
              KEEL_SCRATCH_OVERFLOW &&
          bytes == 255);
}

TEST(occupancy_gives_the_published_answers)
{
    static const int cases[][4] = {{256, 32, 0, 8},     {256, 64, 0, 4},  {32, 16, 0, 32},
                                   {128, 32, 32768, 6}, {1024, 72, 0, 0}, {2048, 16, 0, 0}};
    keel_sm_limits sm;
    CHECK(!keel_sm_limits_of(910, &sm) && keel_sm_limits_of(900, &sm));
    for (int i = 0; i < LENGTH(cases); i++)
        CHECK(keel_occupancy_of(&sm, (keel_block_usage){cases[i][0], cases[i][1], cases[i][2]})
                  .blocks_per_sm == cases[i][3]);
    sm.registers_by_block = true; /* 33 x 32 x 7 = 7392 registers, rounded to 7424 */
    CHECK(keel_occupancy_of(&sm, (keel_block_usage){224, 33}).blocks_per_sm == 8);
}

TEST(occupancy_equals_the_toolkits_header)
{
#ifdef TEST_CUDA
    uint64_t random = 1;
    int architectures = 0;
    for (int version = 500; version <= 1210; version += 10) {
        keel_sm_limits sm;
        if (!keel_sm_limits_of(version, &sm)) continue;
        cudaOccDeviceProp device = {version / 100,
                                    version / 10 % 10,
                                    1024,
                                    sm.max_threads,
                                    sm.registers_per_block,
                                    65536,
                                    32,
                                    48 << 10,
                                    (size_t)sm.shared_bytes,
                                    1,
                                    (size_t)sm.shared_bytes_per_block,
                                    (size_t)sm.shared_reserved};
        cudaOccDeviceState state = {CACHE_PREFER_NONE, SHAREDMEM_CARVEOUT_DEFAULT};
        for (int i = 0; i < 4000; i++) {
            keel_block_usage block = {1 + (int)random_below(&random, 1100),
                                      (int)random_below(&random, i % 2 ? 70 : 260),
                                      i % 3 ? (int64_t)exp(random_between(&random, 5, 12.5)) : 0,
                                      1 + (int)random_below(&random, i % 5 ? 1 : 16)};
            cudaOccFuncAttributes kernel = {1024,
                                            block.registers,
                                            0,
                                            PARTITIONED_GC_OFF,
                                            FUNC_SHMEM_LIMIT_OPTIN,
                                            (size_t)sm.shared_bytes_per_block,
                                            block.barriers};
            cudaOccResult theirs = {};
            int grid, best;
            cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(
                &theirs, &device, &kernel, &state, block.threads, (size_t)block.shared_bytes);
            if (error == CUDA_OCC_ERROR_UNKNOWN_DEVICE) break; /* an older toolkit */
            architectures += i == 0;
            keel_occupancy ours = keel_occupancy_of(&sm, block);
            if (error || ours.blocks_per_sm != theirs.activeBlocksPerMultiprocessor ||
                (block.threads <= 1024 && block.barriers == 1 &&
                 ours.limited_by != (int)theirs.limitingFactors))
                FAIL("sm_%d, %d threads, %d registers, %d bytes, %d barriers: %d blocks (%d), not "
                     "%d (%u)",
                     version / 10, block.threads, block.registers, (int)block.shared_bytes,
                     block.barriers, ours.blocks_per_sm, ours.limited_by,
                     theirs.activeBlocksPerMultiprocessor, theirs.limitingFactors);
            kernel.maxThreadsPerBlock = block.threads;
            CHECK(cudaOccMaxPotentialOccupancyBlockSize(&grid, &best, &device, &kernel, &state,
                                                        NULL, (size_t)block.shared_bytes) ==
                  CUDA_OCC_SUCCESS);
            CHECK(keel_best_block_size(&sm, block) == best);
        }
    }
    CHECK(architectures >= 15);
#else
    SKIP("this build has no CUDA toolkit");
#endif
}
