/* What a tile's lanes do together, on a GPU. core/lanes.h gives the contracts. */
#ifndef KEEL_CUDA_KERNELS_LANES_H
#define KEEL_CUDA_KERNELS_LANES_H

/* Written out: NVRTC keeps a tile in registers only if each cell's loops have constant bounds from
 * the start, and not just once a loop over cells has been unrolled. */
#define KEEL__AT_CELL(k, value, shape, ...)                                                        \
    if (const int k = value; k < (shape)->cells) __VA_ARGS__;
#define KEEL__EACH_CELL(k, shape, ...)                                                             \
    KEEL__AT_CELL(k, 0, shape, __VA_ARGS__)                                                        \
    KEEL__AT_CELL(k, 1, shape, __VA_ARGS__)                                                        \
    KEEL__AT_CELL(k, 2, shape, __VA_ARGS__)                                                        \
    KEEL__AT_CELL(k, 3, shape, __VA_ARGS__)

KEEL_INLINE int keel__lane(int l)
{
    return threadIdx.x % 32;
}

/* Values are read once, so they stay out of the L1 cache, which the vectors need. */
#if __CUDA_ARCH__ >= 700
#define KEEL__STREAMING_LOAD "ld.global.nc.L1::no_allocate"
#else
#define KEEL__STREAMING_LOAD "ld.global.nc"
#endif

KEEL_INLINE const keel__lanes *keel__lanes_load(const void *values, int64_t tile, int n, bool f32,
                                                keel__lanes *buffer)
{
    int64_t first = tile * n * KEEL__TILE + keel__lane(0);
    KEEL__UNROLLED (j, n) {
        if (f32) {
            float value;
            asm(KEEL__STREAMING_LOAD ".f32 %0, [%1];"
                : "=f"(value)
                : "l"((const float *)values + first + j * KEEL__TILE));
            buffer[j].at[0] = value;
        } else {
            asm(KEEL__STREAMING_LOAD ".f64 %0, [%1];"
                : "=d"(buffer[j].at[0])
                : "l"((const double *)values + first + j * KEEL__TILE));
        }
    }
    return buffer;
}

KEEL_INLINE void keel__lanes_gather(keel__lanes *out, const void *from, bool f32,
                                    const keel__indices *index, int n)
{
    if (index->at[0] < 0) {
        KEEL__UNROLLED (j, n) out[j].at[0] = 0;
    } else {
        KEEL__UNROLLED (j, n) out[j].at[0] = keel__real_at(from, f32, (int64_t)index->at[0] + j);
    }
}

#define KEEL__EACH_RUN(l, first) if (const int l = 0; (first).at[0] == keel__lane(0))

/* If each lane added to its own block, every instruction would touch 32 memory sectors. So values
 * change lanes in shared memory, and adjacent lanes go to adjacent addresses. An odd pitch avoids
 * bank conflicts. */
KEEL_INLINE double *keel__warp_exchange(void)
{
    return keel__shared + threadIdx.x / 32 * keel__exchange_size(&keel__own_shape);
}

KEEL_INLINE void keel__lanes_add(keel__adder to, const keel__indices *index,
                                 const keel__lanes *values, int n)
{
    double *exchange = keel__warp_exchange();
    const int lane = keel__lane(0), most = keel__widest(&keel__own_shape);
    /* A block that all rows share would take 32 additions in a queue. Padding holds zeros. */
    int32_t shared = __shfl_sync(KEEL__ALL_LANES, index->at[0], 0);
    if (__all_sync(KEEL__ALL_LANES, index->at[0] == shared || index->at[0] < 0)) {
        KEEL__UNROLLED (j, n) {
            double sum = keel__team_sum(values[j].at[0], KEEL__TILE);
            if (lane == 0 && shared >= 0) keel__add(to, (int64_t)shared + j, sum);
        }
        return;
    }
    KEEL_UNROLL
    for (int first = 0; first < n; first += most) {
        int count = min(n - first, most), pitch = count | 1;
        KEEL__UNROLLED (j, most) {
            if (j < count) exchange[lane * pitch + j] = values[first + j].at[0];
        }
        __syncwarp();
        KEEL__UNROLLED (k, most) {
            if (k >= count) continue;
            int owner = (k * KEEL__TILE + lane) / count, j = (k * KEEL__TILE + lane) % count;
            int32_t block = __shfl_sync(KEEL__ALL_LANES, index->at[0], owner);
            if (block >= 0) keel__add(to, (int64_t)block + first + j, exchange[owner * pitch + j]);
        }
        __syncwarp();
    }
}

KEEL_INLINE keel__indices keel__lanes_total_runs(keel__lanes *values, const keel__indices *index,
                                                 int n)
{
    int lane = keel__lane(0);
    int32_t previous = __shfl_up_sync(KEEL__ALL_LANES, index->at[0], 1);
    uint32_t starts = __ballot_sync(KEEL__ALL_LANES, lane == 0 || previous != index->at[0]);
    uint32_t up_to_here = KEEL__ALL_LANES >> (31 - lane), later = starts & ~up_to_here;
    int end = later ? keel__lowest_bit(later) : KEEL__TILE;
    KEEL_UNROLL
    for (int step = 1; step < KEEL__TILE; step *= 2) {
        KEEL__UNROLLED (j, n) {
            double other = __shfl_down_sync(KEEL__ALL_LANES, values[j].at[0], step);
            if (lane + step < end) values[j].at[0] += other;
        }
    }
    keel__indices first = {{31 - __clz((int)(starts & up_to_here))}};
    return first;
}

KEEL_INLINE void keel__lanes_spread(keel__lanes *values, const keel__indices *from, int n)
{
    KEEL__UNROLLED (j, n)
        values[j].at[0] = __shfl_sync(KEEL__ALL_LANES, values[j].at[0], from->at[0]);
}

#endif
