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

/* Items that repay a CPU thread: of a few operations, and of a small block's worth. */
enum { KEEL__LIGHT = 4096, KEEL__MEDIUM = 512 };

#endif
