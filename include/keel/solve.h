/* Linear systems and linear least squares: x minimises |b - A x|^2 + |D x|^2, for a diagonal D. */
#ifndef KEEL_SOLVE_H
#define KEEL_SOLVE_H

#include <keel/reducer.h>
#include <keel/sparse.h>

KEEL_BEGIN_DECLS

typedef enum keel_method {
    /** Chooses by shape, symmetry and size, and tries another method when one fails or stalls.
     * Among several solutions it gives the shortest, or the nearest to a starting guess. */
    KEEL_METHOD_AUTO = 0,
    KEEL_METHOD_CG,          /**< on A itself, which is symmetric positive definite; no D */
    KEEL_METHOD_CGNR,        /**< CG on A^T A + D^2 */
    KEEL_METHOD_LSMR,        /**< for any matrix */
    KEEL_METHOD_SCHUR,       /**< eliminates E, and runs CG on the Schur complement */
    KEEL_METHOD_DENSE_SCHUR, /**< forms that complement, or A^T A + D^2 without an E, and factors it
                              */
    KEEL_METHOD_CHOLESKY,    /**< dense, of A itself, which is symmetric positive definite; no D */
    KEEL_METHOD_LU,          /**< dense, of a square A; no D */
    KEEL_METHOD_QR,          /**< dense, for full rank */
    KEEL_METHOD_SVD          /**< dense, for any rank */
} keel_method;

typedef enum keel_preconditioner {
    KEEL_PRECONDITIONER_AUTO = 0, /**< the strongest that applies; none for LSMR */
    KEEL_PRECONDITIONER_NONE,
    KEEL_PRECONDITIONER_JACOBI, /**< LSMR's answer is then the shortest only in scaled units */
    KEEL_PRECONDITIONER_BLOCK_JACOBI, /**< for CGNR and SCHUR: the diagonal blocks of A^T A + D^2 */
    KEEL_PRECONDITIONER_SCHUR_JACOBI, /**< for SCHUR: those of the complement */
    KEEL_PRECONDITIONER_CUSTOM        /**< for CG, CGNR and SCHUR */
} keel_preconditioner;

/** Names are those above in lower case, with hyphens: "dense-schur", "block-jacobi". */
KEEL_API const char *keel_method_name(keel_method method);
KEEL_API keel_status keel_method_parse(const char *name, keel_method *method);
KEEL_API const char *keel_preconditioner_name(keel_preconditioner preconditioner);
KEEL_API keel_status keel_preconditioner_parse(const char *name,
                                               keel_preconditioner *preconditioner);

/** The caller's own matrix. */
typedef struct keel_operator {
    int64_t rows, cols;
    /** Queues y = op(A) x on the solver's stream. Both are in f64, and last only for the call. */
    keel_status (*apply)(void *context, keel_transpose op, const keel_vector *x, keel_vector *y);
    void *context;
} keel_operator;

typedef struct keel_solver_options {
    keel_method method;
    keel_preconditioner preconditioner; /**< needs a method to be named */
    keel_operator custom; /**< positive definite, and near the inverse of what CG runs on */
    /** If the matrix is one share of the problem; the summary is then of the whole. For CGNR, LSMR
     *  and the Schur methods, with keel's own preconditioners. */
    keel_reducer reducer;
    int64_t reserved[8];
} keel_solver_options;

typedef struct keel_solve_progress {
    keel_method method;
    int64_t iterations;
    double residual; /**< what the tolerance is compared with, as the iteration has it */
    int64_t column;  /**< of B; `iterations` includes those of the columns before */
} keel_solve_progress;

/** With neither tolerance, a solve goes on until rounding stops it. */
typedef struct keel_solve_options {
    const keel_vector *d; /**< the diagonal of D, or NULL for D = 0 */
    bool from_x;          /**< x holds a starting guess */
    bool consistent; /**< A x = b has to hold, so a least-squares answer counts as not converged */
    /** On |r| / |b| for CG, and on the like for the system of CGNR or SCHUR; LSMR's atol and btol.
     */
    double tolerance;
    /** The three kinds of CG also stop when i (Q_i - Q_i-1) / Q_i is below this, with Q_i = x^T M x
     * - 2 x^T g in iteration i on the system M x = g. */
    double model_tolerance;
    int64_t min_iterations;
    int64_t max_iterations; /**< of each method; default 1000 + 100 min(rows, cols) */
    /** Called after each batch of iterations, and around a factorisation; returns false to cancel.
     */
    bool (*progress)(void *context, const keel_solve_progress *progress);
    void *progress_context;
    int64_t reserved[16];
} keel_solve_options;

typedef struct keel_solve_summary {
    keel_device device;
    keel_method method; /**< the one that gave x */
    keel_preconditioner preconditioner;
    bool converged;
    const char *reason;   /**< why it stopped; a static string */
    int64_t iterations;   /**< of all the methods tried */
    double residual_norm; /**< of b - A x, computed afresh */
    double solution_norm;
    double startup_seconds; /**< compiling or loading the main kernels */
    double seconds;         /**< all the rest */
    int64_t reserved[16];
} keel_solve_summary;

/** keel_device_for_job() for a typical solve with a matrix of this many entries. */
KEEL_API keel_device keel_device_for_solve(int64_t entries);

/** A plan and its workspace, for any number of solves. Each sees the matrix's present values, and
 * while those stay, solves without D share a dense factorisation. Only a method's first solve takes
 * more memory, apart from brief workspace for LU, QR and SVD. */
typedef struct keel_solver keel_solver;

/** A method and a preconditioner that do not go together, or not with this matrix, are refused. */
KEEL_API keel_status keel_solver_create(keel_sparse *a, const keel_solver_options *options,
                                        keel_solver **out);

/** For CG, CGNR and LSMR, with no preconditioner or the caller's. */
KEEL_API keel_status keel_solver_create_for_operator(keel_stream *stream, const keel_operator *a,
                                                     const keel_solver_options *options,
                                                     keel_solver **out);
KEEL_API void keel_solver_destroy(keel_solver *solver);

/** Waits. The vectors may have either precision.
 *  @param summary  may be NULL; filled with KEEL_OK, KEEL_ERR_CONVERGENCE and KEEL_ERR_CANCELLED
 *  @return KEEL_ERR_CONVERGENCE if a method broke down or the true residual does not confirm x,
 * which is then the last iterate; KEEL_ERR_NUMERIC if an input or x is not finite */
KEEL_API keel_status keel_solver_solve(keel_solver *solver, const keel_vector *b, keel_vector *x,
                                       const keel_solve_options *options,
                                       keel_solve_summary *summary);

/** The same for each column of B, with views on the solver's stream or on the host. The summary's
 *  iterations and norms are over all columns; the rest is of the first that failed, or the last. */
KEEL_API keel_status keel_solver_solve_view(keel_solver *solver, keel_view b, keel_view x,
                                            const keel_solve_options *options,
                                            keel_solve_summary *summary);

/** One solve, with the method's own preconditioner. */
KEEL_API keel_status keel_solve(keel_sparse *a, keel_method method, const keel_vector *b,
                                keel_vector *x, const keel_solve_options *options,
                                keel_solve_summary *summary);

KEEL_END_DECLS
#endif
