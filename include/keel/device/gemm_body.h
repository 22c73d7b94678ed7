/* Private: gemm.h includes this once for each precision. */

/* A thread takes `size` by `size` elements of C, spread out so that its neighbours take adjacent
 * ones. Past an edge it reads the last row or column again. */
static __device__ __forceinline__ void KEEL__GEMM_BY(int size, bool transpose_a, bool transpose_b,
                                                     int m, int n, int k, KEEL__REAL alpha,
                                                     const KEEL__REAL *a, int lda,
                                                     const KEEL__REAL *b, int ldb, KEEL__REAL beta,
                                                     KEEL__REAL *c, int ldc)
{
    const int down = (m + size - 1) / size, across = (n + size - 1) / size;
    const int64_t a_row = transpose_a ? lda : 1, a_col = transpose_a ? 1 : lda;
    const int64_t b_row = transpose_b ? ldb : 1, b_col = transpose_b ? 1 : ldb;
    for (int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
         t < down * across; t += blockDim.x * blockDim.y * blockDim.z) {
        const int i = t % down, j = t / down;
        const KEEL__REAL *rows[4], *cols[4];
        KEEL__REAL sum[4][4] = {{0}};
        KEEL_UNROLL
        for (int p = 0; p < size; p++) {
            rows[p] = a + min(i + p * down, m - 1) * a_row;
            cols[p] = b + min(j + p * across, n - 1) * b_col;
        }
#pragma unroll 4
        for (int l = 0; l < k; l++) {
            KEEL_UNROLL
            for (int p = 0; p < size; p++) {
                KEEL_UNROLL
                for (int q = 0; q < size; q++) sum[p][q] += rows[p][l * a_col] * cols[q][l * b_row];
            }
        }
        KEEL_UNROLL
        for (int p = 0; p < size; p++) {
            KEEL_UNROLL
            for (int q = 0; q < size; q++) {
                if (i + p * down >= m || j + q * across >= n) continue;
                KEEL__REAL *to = c + i + p * down + (int64_t)(j + q * across) * ldc;
                *to = beta == 0 ? alpha * sum[p][q] : alpha * sum[p][q] + beta * *to;
            }
        }
    }
}

KEEL__BLOCK_GEMM(KEEL__GEMM, KEEL__REAL)
{
    const int64_t each = (int64_t)m * n / (blockDim.x * blockDim.y * blockDim.z);
    if (each >= 16)
        KEEL__GEMM_BY(4, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    else if (each >= 2)
        KEEL__GEMM_BY(2, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    else
        KEEL__GEMM_BY(1, transpose_a, transpose_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
    __syncthreads();
}

#undef KEEL__REAL
#undef KEEL__GEMM
#undef KEEL__GEMM_BY
