/* The first include of a kernel file: the macros and primitives of the back end that compiles it.
 */
#ifndef KEEL_CORE_ENTRY_H
#define KEEL_CORE_ENTRY_H

#ifdef __CUDACC_RTC__
#include "cuda/kernels/entry.h"
#else
#include "cpu/kernels/entry.h"
#endif

/* for (int i = 0; i < n; i++), unrolled on a GPU. */
#define KEEL__UNROLLED(i, n)                                                                       \
    KEEL_UNROLL                                                                                    \
    for (int i = 0; i < (n); i++)

/* For a loop of loads whose length is not known, so that a GPU has several in flight; and for a
 * loop that sees to that itself. */
#ifdef __CUDACC_RTC__
#define KEEL__UNROLL_BY_8 _Pragma("unroll 8")
#define KEEL__ROLLED _Pragma("unroll 1")
#else
#define KEEL__ROLLED
#define KEEL__UNROLL_BY_8
#endif

/* For a loop in which no pass touches what another writes. */
#if defined __CUDACC_RTC__ || defined __clang__
#define KEEL__INDEPENDENT
#else
#define KEEL__INDEPENDENT _Pragma("GCC ivdep")
#endif

/* Starts a function for rare cases, of which the CPU needs no vectorised copies. */
#ifdef __CUDACC_RTC__
#define KEEL__SELDOM KEEL_INLINE
#else
#define KEEL__SELDOM [[gnu::cold, gnu::noinline]] static
#endif

/* Items that repay a CPU thread: of a few operations, and of a small block's worth. */
enum { KEEL__LIGHT = 4096, KEEL__MEDIUM = 512 };

/* keel__count_below() and keel__range_of(), for a kernel's one search, whose value does not fall
 * from item to item. A CPU thread walks on from where it last ended, if that is near. */
KEEL_INLINE int64_t keel__next_count_below(keel__offsets a, int64_t count, int64_t value,
                                           keel__part *part)
{
    enum { NEAR = 64 };
    if (KEEL__LARGEST_TEAM > 1) return keel__count_below(a, count, value);
    for (int step = 0; part->cursor < count && keel__offset(a, part->cursor) < value; step++)
        part->cursor = step < NEAR ? part->cursor + 1 : keel__count_below(a, count, value);
    return part->cursor;
}

KEEL_INLINE int64_t keel__next_range_of(keel__offsets start, int64_t count, int64_t value,
                                        keel__part *part)
{
    if (KEEL__LARGEST_TEAM > 1) return keel__range_of(start, count, value);
    return keel__next_count_below(start, count, value + 1, part) - 1;
}

#endif
