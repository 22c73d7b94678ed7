/* Small symmetric and triangular matrices, stored as their lower triangle, row by row. */
#ifndef KEEL_DEVICE_TRIANGLE_H
#define KEEL_DEVICE_TRIANGLE_H

#include <keel/device/base.h>

/** The number of values in a triangle of n rows, which is also where row n starts. */
KEEL_INLINE int keel_triangle_size(int n)
{
    return n * (n + 1) / 2;
}

/** Replace the symmetric A by T = inverse(L), where A = L L^T, so that inverse(A) = T^T T.
 *  @return false if A is not positive definite; T then holds a NaN or an infinity */
KEEL_INLINE bool keel_triangle_invert_factor(double *a, int n)
{
    bool definite = true;
    KEEL_UNROLL
    for (int i = 0; i < n; i++) {
        double *row = a + keel_triangle_size(i);
        /* Row i of L is T a_i, with T the inverse so far; each term needs only earlier a_ik. */
        double pivot = row[i];
        KEEL_UNROLL
        for (int j = i - 1; j >= 0; j--) {
            double l = 0;
            KEEL_UNROLL
            for (int k = 0; k <= j; k++) l += a[keel_triangle_size(j) + k] * row[k];
            row[j] = l;
            pivot -= l * l;
        }
        definite = definite && pivot > 0;
        row[i] = 1 / sqrt(pivot);
        /* Row i of T is -l^T T / l_ii. */
        KEEL_UNROLL
        for (int j = 0; j < i; j++) {
            double t = 0;
            KEEL_UNROLL
            for (int k = j; k < i; k++) t += row[k] * a[keel_triangle_size(k) + j];
            row[j] = -t * row[i];
        }
    }
    return definite;
}

/** x = T^T T x, with T from keel_triangle_invert_factor(). */
KEEL_INLINE void keel_triangle_solve(const double *t, int n, double *x)
{
    KEEL_UNROLL
    for (int i = n - 1; i >= 0; i--) {
        double sum = 0;
        KEEL_UNROLL
        for (int j = 0; j <= i; j++) sum += t[keel_triangle_size(i) + j] * x[j];
        x[i] = sum;
    }
    KEEL_UNROLL
    for (int j = 0; j < n; j++) {
        double sum = 0;
        KEEL_UNROLL
        for (int i = j; i < n; i++) sum += t[keel_triangle_size(i) + j] * x[i];
        x[j] = sum;
    }
}

#endif
