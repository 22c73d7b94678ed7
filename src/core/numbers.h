/* Arrays whose element type is chosen at run time, for host code and kernels. */
#ifndef KEEL_CORE_NUMBERS_H
#define KEEL_CORE_NUMBERS_H

#include "core/integers.h"

/* Doubles or floats. */
typedef struct keel__reals {
    void *at;
    bool f32;
} keel__reals;

KEEL_INLINE keel__reals keel__doubles(const double *at)
{
    keel__reals reals = {(void *)at, false};
    return reals;
}

KEEL_INLINE int64_t keel__real_size(bool f32)
{
    return f32 ? 4 : 8;
}

/* The same array, from element i on. NULL stays NULL. */
KEEL_INLINE keel__reals keel__reals_from(keel__reals a, int64_t i)
{
    if (a.at) a.at = (char *)a.at + i * keel__real_size(a.f32);
    return a;
}

/* For hot loops, in which the precision is a constant of the kernel. */
KEEL_INLINE double keel__real_at(const void *at, bool f32, int64_t i)
{
    return f32 ? ((const float *)at)[i] : ((const double *)at)[i];
}

KEEL_INLINE void keel__set_real_at(void *at, bool f32, int64_t i, double value)
{
    if (f32)
        ((float *)at)[i] = (float)value;
    else
        ((double *)at)[i] = value;
}

KEEL_INLINE double keel__real(keel__reals a, int64_t i)
{
    return keel__real_at(a.at, a.f32, i);
}

KEEL_INLINE void keel__set_real(keel__reals a, int64_t i, double value)
{
    keel__set_real_at(a.at, a.f32, i, value);
}

/* scale a_i, where a scale of 0 ignores what the array holds. */
KEEL_INLINE double keel__scaled(double scale, keel__reals a, int64_t i)
{
    return scale == 0 ? 0 : scale * keel__real(a, i);
}

/* Integers of 32 or 64 bits. */
typedef struct keel__offsets {
    void *at;
    bool wide;
} keel__offsets;

KEEL_INLINE keel__offsets keel__narrow(const int32_t *at)
{
    keel__offsets offsets = {(void *)at, false};
    return offsets;
}

KEEL_INLINE int64_t keel__offset(keel__offsets a, int64_t i)
{
    return a.wide ? ((const int64_t *)a.at)[i] : ((const int32_t *)a.at)[i];
}

KEEL_INLINE void keel__set_offset(keel__offsets a, int64_t i, int64_t value)
{
    if (a.wide)
        ((int64_t *)a.at)[i] = value;
    else
        ((int32_t *)a.at)[i] = (int32_t)value;
}

/* How many of the first `count` offsets, which never fall, are below `value`. */
KEEL_INLINE int64_t keel__count_below(keel__offsets a, int64_t count, int64_t value)
{
    int64_t low = 0, high = count;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (keel__offset(a, middle) < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The i with start_i <= value < start_i+1, given the starts of `count` ranges and their end. */
KEEL_INLINE int64_t keel__range_of(keel__offsets start, int64_t count, int64_t value)
{
    /* Ranges of one length are common. */
    int64_t guess =
        (int64_t)(((double)value + 0.5) / (double)keel__offset(start, count) * (double)count);
    if (guess < count && keel__offset(start, guess) <= value &&
        value < keel__offset(start, guess + 1))
        return guess;
    return keel__count_below(start, count, value + 1) - 1;
}

#endif
