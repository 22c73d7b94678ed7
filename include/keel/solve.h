/* Linear systems and linear least squares. */
#ifndef KEEL_SOLVE_H
#define KEEL_SOLVE_H

#include <keel/sparse.h>

KEEL_BEGIN_DECLS

typedef enum keel_method {
    KEEL_METHOD_AUTO = 0, /**< CG where it applies and gives the answer, else LSMR */
    KEEL_METHOD_CG,       /**< Jacobi-preconditioned, for symmetric positive definite matrices */
    KEEL_METHOD_LSMR      /**< for any matrix */
} keel_method;

/** "auto", "cg" or "lsmr". */
KEEL_API const char *keel_method_name(keel_method method);
KEEL_API keel_status keel_method_parse(const char *name, keel_method *method);

typedef struct keel_solve_options {
    keel_method method;
    int64_t max_iterations; /**< of each method; default 1000 + 100 min(rows, cols) */
    double tolerance;       /**< relative; default 1e-14 */
    int64_t reserved[16];
} keel_solve_options;

typedef struct keel_solve_summary {
    keel_device device;
    keel_method method; /**< the one that gave x */
    bool converged;
    int64_t iterations;
    double residual_norm; /**< of b - A x, computed afresh */
    double solution_norm;
    double startup_seconds; /**< compiling or loading kernels */
    double seconds;         /**< all the rest */
    int64_t reserved[16];
} keel_solve_summary;

/** Find the x that minimises |b - A x|, and among several the shortest. Waits.
 *  @param summary  may be NULL; filled with KEEL_OK and with KEEL_ERR_CONVERGENCE
 *  @return KEEL_ERR_CONVERGENCE if the true residual does not confirm x, which is then the last
 *          iterate; KEEL_ERR_NUMERIC if A, b or x is not finite */
KEEL_API keel_status keel_solve(keel_sparse *a, const keel_vector *b, keel_vector *x,
                                const keel_solve_options *options, keel_solve_summary *summary);

KEEL_END_DECLS
#endif
