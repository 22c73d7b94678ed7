#include "solve/krylov.h"

typedef keel_status iteration_function(const keel__job *job, const void *solver);

/* Queues iterations in batches and looks only between them. Batches grow, so that neither the
 * waits nor the idle launches after the stop come to more than a fraction of the solve. */
static keel_status iterate(const keel__job *job, iteration_function *iteration, const void *solver,
                           const keel__progress *on_device, keel__progress *progress)
{
    keel__job idling = *job;
    idling.skip = &on_device->stop;
    *progress = (keel__progress){0};
    while (progress->stop == KEEL__RUNNING) {
        int64_t batch = keel__min(4 + progress->iterations / 8, 64);
        for (int64_t i = 0; i < batch; i++) KEEL_PASS(iteration(&idling, solver));
        KEEL_PASS(KEEL__FETCH(job->stream, *progress, on_device));
    }
    return KEEL_OK;
}

static keel_status apply(const keel__job *job, keel__operator op, const double *x, double *y)
{
    return op.apply(job, op.context, x, y);
}

keel_status keel__cg_create(keel__arrays *arrays, int64_t size, keel__operator matrix,
                            keel__operator preconditioner, keel__cg *cg)
{
    *cg = (keel__cg){.size = size, .matrix = matrix, .preconditioner = preconditioner};
    KEEL_PASS(KEEL__NEW(arrays, cg->args.state, 1));
    KEEL_PASS(KEEL__NEW(arrays, cg->args.r, size));
    KEEL_PASS(KEEL__NEW(arrays, cg->args.z, size));
    KEEL_PASS(KEEL__NEW(arrays, cg->args.p, size));
    return KEEL__NEW(arrays, cg->args.ap, size);
}

static keel_status cg_iteration(const keel__job *job, const void *solver)
{
    const keel__cg *cg = solver;
    const keel__cg_args *args = &cg->args;
    KEEL_PASS(apply(job, cg->preconditioner, args->r, args->z));
    KEEL_PASS(KEEL__RUN(job, cg_beta, &keel__no_shape, cg->size, args));
    KEEL_PASS(KEEL__RUN(job, cg_direction, &keel__no_shape, cg->size, args));
    KEEL_PASS(apply(job, cg->matrix, args->p, args->ap));
    KEEL_PASS(KEEL__RUN(job, cg_alpha, &keel__no_shape, cg->size, args));
    return KEEL__RUN(job, cg_step, &keel__no_shape, cg->size, args);
}

keel_status keel__cg_solve(const keel__job *job, const keel__cg *cg, const double *b, double *x,
                           keel__limits limits, keel__progress *progress)
{
    keel__cg run = *cg;
    run.args.limits = limits;
    run.args.b = b;
    run.args.x = x;
    KEEL_PASS(KEEL__RUN(job, cg_start, &keel__no_shape, run.size, &run.args));
    return iterate(job, cg_iteration, &run, &run.args.state->progress, progress);
}

typedef struct lsmr {
    int64_t rows, cols;
    keel__operator matrix, transpose;
    double *av, *atu;
    keel__lsmr_args args;
} lsmr;

static keel_status lsmr_round(const keel__job *job, const lsmr *s, const double *av)
{
    keel__lsmr_args args = s->args;
    args.av = av;
    args.atu = s->atu;
    KEEL_PASS(KEEL__RUN(job, lsmr_u, &keel__no_shape, s->rows, &args));
    KEEL_PASS(apply(job, s->transpose, args.u, s->atu));
    KEEL_PASS(KEEL__RUN(job, lsmr_v, &keel__no_shape, s->cols, &args));
    return KEEL__RUN(job, lsmr_step, &keel__no_shape, s->cols, &args);
}

static keel_status lsmr_iteration(const keel__job *job, const void *solver)
{
    const lsmr *s = solver;
    KEEL_PASS(apply(job, s->matrix, s->args.v, s->av));
    return lsmr_round(job, s, s->av);
}

keel_status keel__lsmr_solve(const keel__job *job, int64_t rows, int64_t cols,
                             keel__operator matrix, keel__operator transpose, const double *b,
                             double *x, keel__limits limits, keel__progress *progress)
{
    keel_status status;
    keel__arrays arrays = {.stream = job->stream};
    lsmr s = {rows, cols, matrix, transpose, .args = {.limits = limits, .x = x}};
    KEEL_TRY(KEEL__NEW(&arrays, s.av, rows));
    KEEL_TRY(KEEL__NEW(&arrays, s.atu, cols));
    KEEL_TRY(KEEL__NEW_FILLED(&arrays, s.args.state, 1, 0));
    KEEL_TRY(KEEL__NEW_FILLED(&arrays, s.args.u, rows, 0));
    KEEL_TRY(KEEL__NEW_FILLED(&arrays, s.args.v, cols, 0));
    KEEL_TRY(KEEL__NEW_FILLED(&arrays, s.args.h, cols, 0));
    KEEL_TRY(KEEL__NEW_FILLED(&arrays, s.args.h_bar, cols, 0));
    KEEL_TRY(keel__axpby(job, cols, 0, NULL, 0, x));
    KEEL_TRY(lsmr_round(job, &s, b));
    KEEL_TRY(iterate(job, lsmr_iteration, &s, &s.args.state->progress, progress));
done:
    keel__arrays_release(&arrays);
    return status;
}
