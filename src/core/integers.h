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

/* Where part `part` of `parts` near-equal parts of [0, count) begins. */
KEEL_INLINE int64_t keel__part_start(int64_t count, int64_t part, int64_t parts)
{
    return count / parts * part + keel__min(part, count % parts);
}

#endif
