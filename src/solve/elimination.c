#include "solve/elimination.h"

static keel_status multiply(const keel__job *job, const void *context, const double *x, double *y)
{
    return keel__schur_multiply(job, context, x, keel__doubles(y));
}

static keel_status precondition(const keel__job *job, const void *context, const double *x,
                                double *y)
{
    const keel__elimination *solver = context;
    return keel__schur_precondition(job, solver->schur, solver->preconditioner, x, y);
}

keel_status keel__elimination_prepare(const keel_sparse *a)
{
    KEEL_PASS(keel__sparse_prepare(a, true));
    return keel__prepare(a->arrays.stream, &keel__cg_start, &keel__no_shape);
}

keel_status keel__elimination_create(keel__arrays *arrays, keel_sparse *a,
                                     keel__elimination *solver)
{
    const keel__side *f = &a->stored.side[KEEL__F];
    KEEL_PASS(keel_schur_create(a, &solver->schur));
    KEEL_PASS(keel__triangles_check(a, KEEL__F));
    KEEL_PASS(keel__sums_create(arrays, a, KEEL__F, true, &solver->triangle_sums));
    KEEL_PASS(KEEL__NEW(arrays, solver->preconditioner, f->triangles));
    KEEL_PASS(KEEL__NEW(arrays, solver->rhs, f->columns));

    return keel__cg_create(arrays, f->columns, (keel__operator){multiply, solver->schur},
                           (keel__operator){precondition, solver}, &solver->cg);
}

keel_status keel__elimination_solve(const keel__job *job, const keel__elimination *solver,
                                    const double *damping, const double *g, double *x,
                                    keel__limits limits, keel__progress *progress)
{
    KEEL_PASS(keel__schur_take_damping(job, solver->schur, damping, NULL));
    KEEL_PASS(keel__schur_eliminate(job, solver->schur, g, &solver->triangle_sums, solver->rhs,
                                    solver->preconditioner));
    KEEL_PASS(keel__cg_solve(job, &solver->cg, solver->rhs, x + solver->schur->a->info.e_cols,
                             limits, progress));
    return keel__schur_substitute(job, solver->schur, g, x);
}
