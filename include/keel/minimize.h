/* Nonlinear least squares: Levenberg-Marquardt with Schur elimination. */
#ifndef KEEL_MINIMIZE_H
#define KEEL_MINIMIZE_H

#include <keel/solve.h>

KEEL_BEGIN_DECLS

/** Evaluates one residual block. Called from many threads at once.
 *  @param data        the block's constants, such as a measurement
 *  @param parameters  one parameter block for each cell
 *  @param jacobian    NULL, or where the derivatives go: cell after cell, each row-major. Under an
 * update rule they are by the step, at a step of 0. */
typedef void keel_model_function(const double *data, const double *const *parameters,
                                 double *residual, double *jacobian);

/** One function, in the two forms that the back ends need. A back end ignores the other's. */
typedef struct keel_model {
    keel_model_function *function; /**< for the CPU */
    const char *source; /**< for GPUs: its C source, which may include <keel/device/...> */
    const char *name;   /**< its name in `source` */
} keel_model;

/** Moves one stored block by a step, such as a quaternion by a small rotation. */
typedef void keel_update_function(const double *block, const double *step, double *moved);

/** Like a keel_model. All zeros means that a step is added. */
typedef struct keel_update {
    keel_update_function *function;
    const char *source, *name;
} keel_update;

/** Marks a whole block as constant. */
enum { KEEL_ALL_CONSTANT = 0xffff };

typedef struct keel_parameters {
    /** The width is that of a step. Sets may come in any order. If none is marked for elimination,
     * keel marks the largest ones that allow it. */
    keel_column_set columns;
    double *values; /**< on the host: the start, and after the solve the result */
    /** NULL, or on the host for each block: bit j holds component j of its steps at 0. */
    const uint16_t *constant;
    int stored_width; /**< values in a block, if not the width; needs an update rule */
    keel_update update;
    int64_t reserved[4];
} keel_parameters;

/** A residual block of squared length s costs rho(s) / 2. With the scale c, Huber's rho is s up to
 * c^2 and 2 c sqrt(s) - c^2 beyond, and Cauchy's is c^2 log(1 + s / c^2). */
typedef enum keel_loss { KEEL_LOSS_SQUARED = 0, KEEL_LOSS_HUBER, KEEL_LOSS_CAUCHY } keel_loss;

typedef struct keel_residuals {
    keel_row_group rows; /**< `set` counts in the problem's parameters */
    keel_model model;
    int data_size;      /**< constants for each residual block */
    const double *data; /**< on the host */
    keel_loss loss;
    double loss_scale; /**< default 1 */
    int64_t reserved[4];
} keel_residuals;

typedef struct keel_problem {
    int parameters_count, residuals_count;
    const keel_parameters *parameters;
    const keel_residuals *residuals;
} keel_problem;

/** Cost is half the sum of the squared residuals, or of their losses, evaluated in f64. */
typedef struct keel_step {
    int index; /**< 0 is the starting point */
    bool accepted;
    double cost;    /**< the lowest so far */
    double damping; /**< relative to the diagonal of J^T J */
    int64_t linear_iterations;
    double seconds; /**< since the call began, less its start-up */
} keel_step;

typedef struct keel_minimize_options {
    int max_steps;          /**< rejected ones too; default 200 */
    double cost_tolerance;  /**< stop at a smaller relative fall in cost; default 1e-6 */
    double step_tolerance;  /**< stop at a smaller relative step; default 1e-10 */
    double initial_damping; /**< default 1e-4 */
    keel_precision storage; /**< of the Jacobian; all else is f64 */
    bool deterministic;     /**< the same bits from run to run, for slower steps */
    keel_method method;     /**< for the steps: SCHUR, which AUTO means, or DENSE_SCHUR */
    /** Called after each step; returns false to cancel. */
    bool (*progress)(void *context, const keel_step *step);
    void *progress_context;
    /** If the problem is one share of a larger one. Costs are then of the whole, and only the sets
     *  that are marked are eliminated. */
    keel_reducer reducer;
    int64_t reserved[16];
} keel_minimize_options;

typedef struct keel_minimize_summary {
    keel_device device;
    bool converged;
    const char *reason; /**< why it stopped; a static string */
    int steps;
    int64_t linear_iterations;
    int64_t eliminated_blocks;
    double initial_cost, final_cost;
    double startup_seconds; /**< compiling or loading kernels, starting threads */
    double setup_seconds;   /**< allocating, uploading and planning */
    double seconds;         /**< set-up, steps and the download of the result */
    int64_t reserved[16];
} keel_minimize_summary;

/** Minimise the cost over the parameters, on the stream's device. Waits.
 *
 *  With KEEL_OK, KEEL_ERR_CONVERGENCE and KEEL_ERR_CANCELLED the parameters hold the best point
 *  found and `summary`, unless NULL, is filled. A step to where the model is not finite is
 *  rejected; a start there is KEEL_ERR_NUMERIC. */
KEEL_API keel_status keel_minimize(keel_stream *stream, const keel_problem *problem,
                                   const keel_minimize_options *options,
                                   keel_minimize_summary *summary);

KEEL_END_DECLS
#endif
