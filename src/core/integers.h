/* Integer arithmetic for host code and kernels. */
#ifndef KEEL_CORE_INTEGERS_H
#define KEEL_CORE_INTEGERS_H

#include <keel/device/base.h>

KEEL_INLINE int64_t keel__min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

KEEL_INLINE int64_t keel__max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

KEEL_INLINE int64_t keel__divide_up(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

/* For an a that is not negative. A GPU divides 32 bits several times faster. */
KEEL_INLINE int64_t keel__quotient(int64_t a, int64_t b)
{
    return (a | b) >> 32 ? a / b : (int64_t)((uint32_t)a / (uint32_t)b);
}

/* Where part `part` of `parts` near-equal parts of [0, count) begins. */
KEEL_INLINE int64_t keel__part_start(int64_t count, int64_t part, int64_t parts)
{
    return count / parts * part + keel__min(part, count % parts);
}

#endif
