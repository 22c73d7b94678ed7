/* Dense factorisations, by cuSOLVER or LAPACK: factor once, solve often. */
#ifndef KEEL_FACTOR_H
#define KEEL_FACTOR_H

#include <keel/dense.h>

KEEL_BEGIN_DECLS

typedef enum keel_factorisation {
    KEEL_CHOLESKY = 1, /**< of a positive definite matrix, whose lower triangle alone is read */
    /** The same for an f64 matrix, in f32. Solves wait, and refine to the accuracy of f64. Where
     * f32 is not enough, it turns into KEEL_CHOLESKY until the next update. */
    KEEL_MIXED_CHOLESKY,
    KEEL_LU, /**< of a square matrix; turns into KEEL_QR if pivoting fails to keep it stable */
    KEEL_QR, /**< of any matrix of full rank: least squares if tall, least norm if wide */
    /** Of any matrix, at ten times the cost or more: the shortest least-squares solution. Singular
     * values below max(rows, cols) epsilon times the largest count as 0. */
    KEEL_SVD
} keel_factorisation;

typedef struct keel_factor keel_factor;

/** Factor a copy of A, on its stream and in its precision. Waits.
 *  @return KEEL_ERR_NUMERIC if A is not finite, not positive definite (naming the minor), or
 * singular or rank-deficient within rounding, whatever the units of its rows and columns */
KEEL_API keel_status keel_factor_create(keel_factorisation method, keel_view a, keel_factor **out);
KEEL_API void keel_factor_destroy(keel_factor *f);

/** Factor another matrix of the same shape, in the same memory. After a failure, solves are
 * refused. */
KEEL_API keel_status keel_factor_update(keel_factor *f, keel_view a);

/** Solve A X = B for any number of columns. X may be B. */
KEEL_API keel_status keel_factor_solve(keel_factor *f, keel_view b, keel_view x);

typedef struct keel_factor_info {
    keel_factorisation method; /**< the one now in use */
    int refinements;           /**< in the last solve */
    int64_t rank;
    int64_t reserved[4];
} keel_factor_info;

KEEL_API keel_factor_info keel_factor_get_info(const keel_factor *f);

KEEL_END_DECLS
#endif
