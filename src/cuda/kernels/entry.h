/* Turns a kernel's body into a CUDA kernel. The compiler defines KEEL__SHAPE as an initialiser. */
#ifndef KEEL_CUDA_KERNELS_ENTRY_H
#define KEEL_CUDA_KERNELS_ENTRY_H

#include "core/kernel.h"

#define KEEL__ALL_LANES 0xffffffffu
enum { KEEL__BLOCK_WARPS = KEEL__BLOCK_THREADS / 32 };

static constexpr keel__shape keel__own_shape = KEEL__SHAPE;

/* A tile kernel is fastest with all its loads in flight, so it may use many registers. */
static constexpr int keel__row_values =
    keel__own_shape.height * (keel__own_shape.width[0] + keel__own_shape.width[1] +
                              keel__own_shape.width[2] + keel__own_shape.width[3]);
#define KEEL__TILE_BOUNDS __launch_bounds__(KEEL__BLOCK_THREADS, keel__row_values <= 32 ? 4 : 2)
#define KEEL__BOUNDS __launch_bounds__(KEEL__BLOCK_THREADS)

/* A kernel may be started while the one before still runs (see cuda/launch.c), and waits here. It
 * lets the next one start if it leaves room on every SM; else that would crowd onto the first to be
 * free. */
KEEL_INLINE void keel__await_earlier_kernel(bool leaves_room)
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    if (leaves_room) asm volatile("griddepcontrol.launch_dependents;");
#endif
}

#define KEEL__BEGIN(name, bounds) KEEL__BEGIN_AS(keel__##name, name, bounds)
#define KEEL__BEGIN_AS(symbol, name, bounds)                                                       \
    extern "C" __global__ void bounds symbol(const keel__range range,                              \
                                             const keel__##name##_takes a)                         \
    {                                                                                              \
        keel__await_earlier_kernel(range.leaves_room);                                             \
        if (range.skip && *range.skip) return;                                                     \
        keel__part part = {(int)blockIdx.x, {}, NULL, range.bounding};

#define KEEL__GRID_LOOP(name, first)                                                               \
    for (int64_t i = (int64_t)blockIdx.x * KEEL__BLOCK_THREADS + threadIdx.x; i < range.count;     \
         i += (int64_t)gridDim.x * KEEL__BLOCK_THREADS)                                            \
        name(&a, &keel__own_shape, (first) + i, &part);

#define KEEL__KERNEL(name, grain)                                                                  \
    KEEL__BEGIN(name, KEEL__BOUNDS)                                                                \
    KEEL__GRID_LOOP(name, 0)                                                                       \
    }

#define KEEL__VECTOR_KERNEL KEEL__KERNEL
#define KEEL__IN_STEP_KERNEL KEEL__KERNEL

/* Left to itself, the compiler saves registers by waiting for one load before it starts the next.
 */
#define KEEL__TEAM_KERNEL(name)                                                                    \
    KEEL__BEGIN(name, __launch_bounds__(KEEL__BLOCK_THREADS, __CUDA_ARCH__ < 800           ? 6     \
                                                             : keel__own_shape.height == 1 ? 12    \
                                                                                           : 7))   \
    int64_t i = (int64_t)blockIdx.x * KEEL__BLOCK_THREADS + threadIdx.x;                           \
    if (i < range.count) name(&a, &keel__own_shape, i, &part);                                     \
    }

#define KEEL__SUM_KERNEL(name, grain, sums)                                                        \
    KEEL__BEGIN(name, KEEL__BOUNDS)                                                                \
    KEEL__GRID_LOOP(name, range.first)                                                             \
    if (keel__grid_sum(part.sum, sums, range.scratch) && keel__takes_totals(&range, part.sum))     \
        name##_finish(&a, part.sum);                                                               \
    }

#define KEEL__SHAPED_SUM_KERNEL KEEL__SUM_KERNEL

/* One tile for each warp, and no loop, whose invariants would cost registers. */
#define KEEL__TILES_OF(block, name)                                                                \
    int64_t i = (int64_t)(block) * KEEL__BLOCK_WARPS + threadIdx.x / 32;                           \
    if (i < range.count) name(&a, &keel__own_shape, i, &part);

#define KEEL__TILE_KERNEL(name)                                                                    \
    KEEL__BEGIN(name, KEEL__TILE_BOUNDS)                                                           \
    KEEL__TILES_OF(blockIdx.x, name)                                                               \
    }

/* Neighbouring tiles often add to the same few sums, as the frames of a video do, and would queue
 * there. So those that run together are taken from strands that lie far apart. */
enum { KEEL__STRANDS = 256, KEEL__RESIDENT_WARPS_IN_A_STRAND = 4 };

KEEL_INLINE uint32_t keel__block_in_strands(void)
{
    uint32_t length = gridDim.x / KEEL__STRANDS, step = blockIdx.x / KEEL__STRANDS;
    return step < length ? blockIdx.x % KEEL__STRANDS * length + step : blockIdx.x;
}

/* The index picks a copy of the sums, and so must vary along a strand as well as across them. */
#define KEEL__SCATTER_KERNEL(name)                                                                 \
    KEEL__BEGIN(name, KEEL__TILE_BOUNDS)                                                           \
    part.index += (int)(blockIdx.x / KEEL__STRANDS);                                               \
    KEEL__TILES_OF(keel__block_in_strands(), name)                                                 \
    }

KEEL_INLINE void keel__atomic_add(double *to, double value)
{
#if __CUDA_ARCH__ >= 600
    atomicAdd(to, value);
#else
    unsigned long long *bits = (unsigned long long *)to, seen = *bits, expected;
    do {
        expected = seen;
        seen = atomicCAS(bits, seen, __double_as_longlong(__longlong_as_double(seen) + value));
    } while (seen != expected);
#endif
}

/* Each warp's exchange, then a resident kernel's sums. */
extern __shared__ double keel__shared[];

KEEL_INLINE double *keel__resident_sums(void)
{
    return keel__shared + KEEL__RESIDENT_THREADS / 32 * keel__exchange_size(&keel__own_shape);
}

/* Zeroes the block's copies of the sums, and gives the one that this warp adds to. */
KEEL_INLINE double *keel__resident_open(int size)
{
    double *sums = keel__resident_sums();
    int copies = keel__resident_copies(size);
    for (int j = threadIdx.x; j < size * copies; j += KEEL__RESIDENT_THREADS) sums[j] = 0;
    __syncthreads();
    return sums + threadIdx.x / 32 % copies * size;
}

KEEL_INLINE void keel__resident_close(const keel__sums *to)
{
    int size = (int)to->size, copies = keel__resident_copies(size);
    __syncthreads();
    for (int j = threadIdx.x; j < size; j += KEEL__RESIDENT_THREADS) {
        double sum = 0;
        for (int c = 0; c < copies; c++) sum += keel__resident_sums()[c * size + j];
        if (sum != 0) keel__atomic_add(to->values + blockIdx.x % to->copies * to->size + j, sum);
    }
}

/* In the second form one block stays on each SM, and adds up in shared memory. That spares the L2
 * cache nearly all the atomic additions, which it cannot take as fast as the matrix is read. */
#define KEEL__RESIDENT_KERNEL(name)                                                                \
    KEEL__SCATTER_KERNEL(name)                                                                     \
    KEEL__BEGIN_AS(keel__##name##_resident, name, __launch_bounds__(KEEL__RESIDENT_THREADS, 1))    \
    part.resident = keel__resident_open((int)range.f_sums.size);                                   \
    __builtin_assume(part.resident != NULL);                                                       \
    const uint32_t warps = KEEL__RESIDENT_WARPS_IN_A_STRAND, warp = threadIdx.x / 32,              \
                   strands = KEEL__RESIDENT_THREADS / 32 / warps * gridDim.x,                      \
                   length = ((uint32_t)range.count + strands - 1) / strands,                       \
                   first = (warp / warps * gridDim.x + blockIdx.x) * length,                       \
                   end = min((uint32_t)range.count, first + length);                               \
    for (uint32_t i = first + warp % warps; i < end; i += warps)                                   \
        name(&a, &keel__own_shape, i, &part);                                                      \
    keel__resident_close(&range.f_sums);                                                           \
    }

#ifdef KEEL__MODEL_NAME
#define KEEL__MODEL(args) keel__user::KEEL__MODEL_NAME
#endif

/* Element i, or 0. Written out, since the compiler would branch, and wait there for the load. */
KEEL_INLINE double keel__real_if(bool wanted, const void *at, bool f32, int i)
{
    float single = 0;
    double value = 0;
    if (f32)
        asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.f32 %0, [%1];}"
            : "+f"(single)
            : "l"((const float *)at + i), "r"((int)wanted));
    else
        asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.nc.f64 %0, [%1];}"
            : "+d"(value)
            : "l"((const double *)at + i), "r"((int)wanted));
    return f32 ? single : value;
}

/* A GPU has other warps to run meanwhile. */
KEEL_INLINE void keel__prefetch(uintptr_t address) {}

KEEL_INLINE void keel__atomic_min(uint32_t *least, uint32_t value)
{
    if (value < *(volatile uint32_t *)least) atomicMin(least, value);
}

KEEL_INLINE void keel__atomic_max(uint64_t *most, uint64_t value)
{
    if (value > *(volatile uint64_t *)most) atomicMax((unsigned long long *)most, value);
}

KEEL_INLINE void keel__atomic_or(uint32_t *bits, uint32_t value)
{
    atomicOr(bits, value);
}

/* On a GPU every copy of an array of sums is contended. */
KEEL_INLINE void keel__add_real(double *to, double value, bool contended)
{
    keel__atomic_add(to, value);
}

KEEL_INLINE void keel__add_integer(int64_t *to, int64_t value, bool contended)
{
    atomicAdd((unsigned long long *)to, (unsigned long long)value);
}

KEEL_INLINE uint64_t keel__bits_of(double value)
{
    return (uint64_t)__double_as_longlong(value);
}

KEEL_INLINE int keel__count_bits(uint32_t bits)
{
    return __popc(bits);
}

KEEL_INLINE int keel__lowest_bit(uint32_t bits)
{
    return __ffs((int)bits) - 1;
}

/* A team is the `size` consecutive items that share one sum: a power of two. All the teams of a
 * warp must sum together. */
enum { KEEL__LARGEST_TEAM = 32 };

/* A team holds a band in `most` registers for each strip, and skips the rows that it lacks. */
#define KEEL__WITH_HEIGHT(most, shape, height_here, ...)                                           \
    if (const int most = (shape)->height; true) __VA_ARGS__

KEEL_INLINE double keel__team_sum(double value, int size)
{
    KEEL_UNROLL
    for (int step = 16; step > 0; step /= 2)
        if (step < size) value += __shfl_xor_sync(KEEL__ALL_LANES, value, step);
    return value;
}

/* Leaves the block's totals in its first thread. */
KEEL_INLINE void keel__block_sum(double *sum, int n)
{
    __shared__ double of_warp[KEEL__BLOCK_WARPS][KEEL__MAX_SUMS];
    KEEL_UNROLL
    for (int k = 0; k < n; k++) {
        sum[k] = keel__team_sum(sum[k], 32);
        if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32][k] = sum[k];
    }
    __syncthreads();
    if (threadIdx.x != 0) return;
    KEEL_UNROLL
    for (int k = 0; k < n; k++)
        for (int w = 1; w < KEEL__BLOCK_WARPS; w++) sum[k] += of_warp[w][k];
}

/* True in one thread, which then holds the grid's totals. The last block to arrive adds up the
 * others' in a fixed order, so the result is the same from run to run. */
KEEL_INLINE bool keel__grid_sum(double *sum, int n, keel__scratch *scratch)
{
    keel__block_sum(sum, n);
    if (gridDim.x == 1) return threadIdx.x == 0;

    bool last = false;
    if (threadIdx.x == 0) {
        KEEL_UNROLL
        for (int k = 0; k < n; k++) scratch->sum[blockIdx.x][k] = sum[k];
        __threadfence();
        last = atomicInc(&scratch->arrived, gridDim.x - 1) == gridDim.x - 1;
        __threadfence();
    }
    if (!__syncthreads_or(last)) return false;

    KEEL_UNROLL
    for (int k = 0; k < n; k++) sum[k] = 0;
    for (uint32_t b = threadIdx.x; b < gridDim.x; b += KEEL__BLOCK_THREADS) {
        KEEL_UNROLL
        for (int k = 0; k < n; k++) sum[k] += __ldcg(&scratch->sum[b][k]);
    }
    keel__block_sum(sum, n);
    return threadIdx.x == 0;
}

#endif
