/* A problem's parameters on the device. They are stored set after set, as the caller has them,
 * while steps lie in the order of the Jacobian's columns. */
#ifndef KEEL_SOLVE_PARAMETERS_H
#define KEEL_SOLVE_PARAMETERS_H

#include "solve/kernels/marquardt.h"
#include "sparse/matrix.h"

#include <keel/minimize.h>

typedef struct keel__stored_set {
    int64_t start;      /* among all stored values */
    int width;          /* of a stored block */
    uint16_t *constant; /* on the device, or NULL */
} keel__stored_set;

typedef struct keel__parameters {
    keel__arrays arrays;
    const keel_problem *problem;
    keel_column_set *sets; /* with E chosen */
    keel__set_place *places;
    keel__stored_set *stored;
    int64_t stored_count;
} keel__parameters;

/* Whether the device has what it needs of a caller's function. */
keel_status keel__callers_function_check(keel_device device, bool has_function, const char *source,
                                         const char *name, const char *what, int number);

/* Checks the sets, chooses E if `choose_e` and none is named, and lists the update rules. Release
 * the parameters even if this fails. */
keel_status keel__parameters_prepare(keel__wanted *wanted, const keel_problem *problem,
                                     bool choose_e, keel__parameters *p);
void keel__parameters_release(keel__parameters *p);

/* Move all parameters between the problem's host arrays and x. */
keel_status keel__parameters_upload(keel__parameters *p, double *x);
keel_status keel__parameters_download(const keel__parameters *p, const double *x);

/* Takes and measures the step of every set. The arrays in `all` are whole, and it has sums for each
 * side. */
keel_status keel__parameters_move(const keel__job *job, const keel__parameters *p, int64_t e_cols,
                                  keel__try_step_args all);

#endif
