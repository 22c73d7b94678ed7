/* Seeded random numbers that are the same on every machine, for examples, tests and benchmarks. */
#ifndef KEEL_CLI_RANDOM_H
#define KEEL_CLI_RANDOM_H

#include <math.h>
#include <stdint.h>

/* SplitMix64. The state is the seed. */
static inline uint64_t random_bits(uint64_t *state)
{
    uint64_t z = *state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

static inline int64_t random_below(uint64_t *state, int64_t limit)
{
    return (int64_t)(random_bits(state) % (uint64_t)limit);
}

/* Never `low` itself. */
static inline double random_between(uint64_t *state, double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)((random_bits(state) >> 11) + 1);
}

static inline double random_normal(uint64_t *state, double deviation)
{
    double radius = sqrt(-2 * log(random_between(state, 0, 1)));
    return deviation * radius * cos(random_between(state, 0, 2 * M_PI));
}

#endif
