/* Turns a kernel's body into the loop that one CPU thread runs. */
#ifndef KEEL_CPU_KERNELS_ENTRY_H
#define KEEL_CPU_KERNELS_ENTRY_H

#include "core/kernel.h"

#include <string.h>

/* A file whose items are tiny may name a usual case, which gets a loop without those branches. */
#ifndef KEEL__USUAL
#define KEEL__USUAL(args, shape) false
#endif

#define KEEL__LOOP(attributes, function, name, shape_expression)                                   \
    attributes static void function(const void *args, const keel__shape *shape, int64_t begin,     \
                                    int64_t end, keel__part *shared_part)                          \
    {                                                                                              \
        /* Copies, which the body's stores cannot alias. */                                        \
        const keel__##name##_takes a = *(const keel__##name##_takes *)args;                        \
        const keel__shape fixed = shape_expression;                                                \
        keel__part part = *shared_part;                                                            \
        if (KEEL__USUAL(&a, &fixed))                                                               \
            for (int64_t i = begin; i < end; i++) name(&a, &fixed, i, &part);                      \
        else                                                                                       \
            for (int64_t i = begin; i < end; i++) name(&a, &fixed, i, &part);                      \
        *shared_part = part;                                                                       \
    }

#define KEEL__DESCRIBE(name, ...)                                                                  \
    const keel__kernel keel__##name = {__FILE__, "keel__" #name, sizeof(keel__##name##_takes),     \
                                       __VA_ARGS__};

#define KEEL__KERNEL(name, grain)                                                                  \
    KEEL__LOOP(, name##_run, name, *shape)                                                         \
    KEEL__DESCRIBE(name, false, grain, name##_run)

/* Items that touch only their own elements run in vector instructions. These have no fused
 * multiply-add, and so give the same bits on every machine. */
#define KEEL__VECTOR_LOOP(attributes, function, name, unused)                                      \
    attributes static void function(const void *args, const keel__shape *shape, int64_t begin,     \
                                    int64_t end, keel__part *part)                                 \
    {                                                                                              \
        const keel__##name##_takes a = *(const keel__##name##_takes *)args;                        \
        KEEL__INDEPENDENT                                                                          \
        for (int64_t i = begin; i < end; i++) name(&a, shape, i, part);                            \
    }

/* Several sums side by side, each of every so many items. */
enum { KEEL__WAYS = 32 };
#define KEEL__SUM_LOOP(attributes, function, name, sums)                                           \
    attributes static void function(const void *args, const keel__shape *shape, int64_t begin,     \
                                    int64_t end, keel__part *part)                                 \
    {                                                                                              \
        const keel__##name##_takes a = *(const keel__##name##_takes *)args;                        \
        double ways[sums][KEEL__WAYS] = {};                                                        \
        for (int64_t first = begin; first < end; first += KEEL__WAYS) {                            \
            const int64_t count = keel__min(KEEL__WAYS, end - first);                              \
            KEEL__INDEPENDENT                                                                      \
            for (int64_t w = 0; w < count; w++) {                                                  \
                keel__part way = {};                                                               \
                for (int k = 0; k < (sums); k++) way.sum[k] = ways[k][w];                          \
                name(&a, shape, first + w, &way);                                                  \
                for (int k = 0; k < (sums); k++) ways[k][w] = way.sum[k];                          \
            }                                                                                      \
        }                                                                                          \
        for (int k = 0; k < (sums); k++) part->sum[k] = keel__total_of_ways(ways[k]);              \
    }

KEEL_INLINE double keel__total_of_ways(double *ways)
{
    for (int half = KEEL__WAYS / 2; half > 0; half /= 2)
        for (int w = 0; w < half; w++) ways[w] += ways[w + half];
    return ways[0];
}

#ifdef __x86_64__
#define KEEL__VECTOR_LOOPS(LOOP, name, sums)                                                       \
    LOOP(, name##_plain, name, sums)                                                               \
    LOOP(__attribute__((target("avx2"))), name##_avx2, name, sums)                                 \
    static void name##_run(const void *args, const keel__shape *shape, int64_t begin, int64_t end, \
                           keel__part *part)                                                       \
    {                                                                                              \
        (__builtin_cpu_supports("avx2") ? name##_avx2 : name##_plain)(args, shape, begin, end,     \
                                                                      part);                       \
    }
#else
#define KEEL__VECTOR_LOOPS(LOOP, name, sums) LOOP(, name##_run, name, sums)
#endif

#define KEEL__VECTOR_KERNEL(name, grain)                                                           \
    KEEL__VECTOR_LOOPS(KEEL__VECTOR_LOOP, name, 0)                                                 \
    KEEL__DESCRIBE(name, false, grain, name##_run)

#define KEEL__IN_STEP_KERNEL(name, grain)                                                          \
    KEEL__VECTOR_LOOPS(KEEL__VECTOR_LOOP, name, 0)                                                 \
    KEEL__DESCRIBE(name, false, grain, name##_run, .in_step = true)

#define KEEL__SUM_KERNEL(name, grain, sums)                                                        \
    KEEL__VECTOR_LOOPS(KEEL__SUM_LOOP, name, sums)                                                 \
    KEEL__DESCRIBE_SUM(name, grain)

#define KEEL__SHAPED_SUM_KERNEL(name, grain, sums)                                                 \
    KEEL__TILE_LOOPS(name)                                                                         \
    KEEL__DESCRIBE_SUM(name, grain)

#define KEEL__DESCRIBE_SUM(name, grain)                                                            \
    static void name##_total(const void *args, const double *sum)                                  \
    {                                                                                              \
        name##_finish(args, sum);                                                                  \
    }                                                                                              \
    KEEL__DESCRIBE(name, false, grain, name##_run, name##_total)

/* Tile and team kernels have a loop for any shape. On a CPU with AVX2 they also have one for each
 * shape that their file lists, as X(name, number, initialiser...). */
#if !defined(KEEL__COMMON_SHAPES) || defined(KEEL__NO_COMMON_SHAPES)
#undef KEEL__COMMON_SHAPES
#define KEEL__COMMON_SHAPES(X, name)
#endif

KEEL_INLINE bool keel__same_shape(keel__shape a, keel__shape b)
{
    if (a.cells == 0) a.height = b.height; /* bands choose theirs one by one */
    return memcmp(&a, &b, sizeof a) == 0;
}

#ifdef __x86_64__
#define KEEL__AVX2 __attribute__((target("avx2,fma,bmi2")))
#define KEEL__SHAPED_LOOP(name, number, ...)                                                       \
    KEEL__LOOP(KEEL__AVX2, name##_##number, name, ((keel__shape){__VA_ARGS__}))
#define KEEL__TRY_SHAPE(name, number, ...)                                                         \
    if (keel__same_shape(*shape, (keel__shape){__VA_ARGS__})) loop = name##_##number;
#define KEEL__TILE_LOOPS(name)                                                                     \
    KEEL__LOOP(, name##_plain, name, *shape)                                                       \
    KEEL__LOOP(KEEL__AVX2, name##_avx2, name, *shape)                                              \
    KEEL__COMMON_SHAPES(KEEL__SHAPED_LOOP, name)                                                   \
    static void name##_run(const void *args, const keel__shape *shape, int64_t begin, int64_t end, \
                           keel__part *part)                                                       \
    {                                                                                              \
        typeof(name##_plain) *loop = name##_avx2;                                                  \
        KEEL__COMMON_SHAPES(KEEL__TRY_SHAPE, name)                                                 \
        if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||                   \
            !__builtin_cpu_supports("bmi2"))                                                       \
            loop = name##_plain;                                                                   \
        loop(args, shape, begin, end, part);                                                       \
    }
#else
#define KEEL__TILE_LOOPS(name) KEEL__LOOP(, name##_run, name, *shape)
#endif

#define KEEL__TILE_KERNEL(name)                                                                    \
    KEEL__TILE_LOOPS(name)                                                                         \
    KEEL__DESCRIBE(name, true, 32, name##_run)

#define KEEL__SCATTER_KERNEL KEEL__TILE_KERNEL

#define KEEL__TEAM_KERNEL(name)                                                                    \
    KEEL__TILE_LOOPS(name)                                                                         \
    KEEL__DESCRIBE(name, false, 0, name##_run, .in_step = true)

#define KEEL__RESIDENT_KERNEL(name)                                                                \
    KEEL__TILE_LOOPS(name)                                                                         \
    static const keel__kernel name##_resident = {__FILE__, "keel__" #name "_resident",             \
                                                 .fills_shared = true};                            \
    KEEL__DESCRIBE(name, true, 32, name##_run, NULL, &name##_resident)

/* A model is a function pointer among the arguments. */
#define KEEL__MODEL(args) (args)->model

KEEL_INLINE double keel__real_if(bool wanted, const void *at, bool f32, int i)
{
    return wanted ? keel__real_at(at, f32, i) : 0;
}

KEEL_INLINE void keel__prefetch(uintptr_t address)
{
    __builtin_prefetch((const void *)address, 0, 2);
}

KEEL_INLINE void keel__atomic_min(uint32_t *least, uint32_t value)
{
    uint32_t seen = __atomic_load_n(least, __ATOMIC_RELAXED);
    while (value < seen) {
        if (__atomic_compare_exchange_n(least, &seen, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    }
}

KEEL_INLINE void keel__atomic_max(uint64_t *most, uint64_t value)
{
    uint64_t seen = __atomic_load_n(most, __ATOMIC_RELAXED);
    while (value > seen) {
        if (__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            break;
    }
}

KEEL_INLINE void keel__atomic_or(uint32_t *bits, uint32_t value)
{
    __atomic_fetch_or(bits, value, __ATOMIC_RELAXED);
}

KEEL_INLINE void keel__add_real(double *to, double value, bool contended)
{
    if (!contended) {
        *to += value;
        return;
    }
#pragma omp atomic
    *to += value;
}

KEEL_INLINE void keel__add_integer(int64_t *to, int64_t value, bool contended)
{
    if (contended)
        __atomic_fetch_add(to, value, __ATOMIC_RELAXED);
    else
        *to += value;
}

KEEL_INLINE uint64_t keel__bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Compilers make this one instruction where there is one. The built-in is otherwise a call. */
KEEL_INLINE int keel__count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return (int)(((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24);
}

KEEL_INLINE int keel__lowest_bit(uint32_t bits)
{
    return __builtin_ctz(bits);
}

/* A team is the `size` consecutive items that share one sum. On the CPU its size is 1. */
enum { KEEL__LARGEST_TEAM = 1 };

/* Runs the statement with `most` a constant: the height at hand. */
#define KEEL__AT_HEIGHT(most, value, ...)                                                          \
    case value: {                                                                                  \
        const int most = value;                                                                    \
        __VA_ARGS__;                                                                               \
    } break;
#define KEEL__WITH_HEIGHT(most, shape, height_here, ...)                                           \
    switch (height_here) {                                                                         \
        KEEL__AT_HEIGHT(most, 1, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 2, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 3, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 4, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 5, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 6, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 7, __VA_ARGS__)                                                      \
        KEEL__AT_HEIGHT(most, 8, __VA_ARGS__)                                                      \
    default: break;                                                                                \
    }

KEEL_INLINE double keel__team_sum(double value, int size)
{
    return value;
}

#endif
