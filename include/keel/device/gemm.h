/* GEMM inside a kernel, for small matrices: C = alpha op(A) op(B) + beta C, with BLAS' arguments.
 *
 * All threads of a block call it together, whatever the block's shape, and it ends with a barrier.
 * The matrices are column-major, in global or shared memory. With beta = 0, C may hold anything.
 *
 * By default the functions are inline, under NVRTC and nvcc. With KEEL_DEVICE_LINKED, which the
 * CMake target keel::device defines, they come from that library by separable compilation. */
#ifndef KEEL_DEVICE_GEMM_H
#define KEEL_DEVICE_GEMM_H

#include <keel/device/base.h>

#ifdef KEEL_DEVICE_LINKED
#define KEEL__BLOCK_FUNCTION extern "C" __device__
#else
#define KEEL__BLOCK_FUNCTION static __device__ __forceinline__
#endif

#define KEEL__BLOCK_GEMM(name, real)                                                               \
    KEEL__BLOCK_FUNCTION void name(bool transpose_a, bool transpose_b, int m, int n, int k,        \
                                   real alpha, const real *a, int lda, const real *b, int ldb,     \
                                   real beta, real *c, int ldc)

KEEL__BLOCK_GEMM(keel_block_dgemm, double);
KEEL__BLOCK_GEMM(keel_block_sgemm, float);

#if !defined(KEEL_DEVICE_LINKED) || defined(KEEL__DEVICE_LIBRARY)
#define KEEL__REAL double
#define KEEL__GEMM keel_block_dgemm
#define KEEL__GEMM_BY keel__block_dgemm_by
#include <keel/device/gemm_body.h>
#define KEEL__REAL float
#define KEEL__GEMM keel_block_sgemm
#define KEEL__GEMM_BY keel__block_sgemm_by
#include <keel/device/gemm_body.h>
#endif

#endif
