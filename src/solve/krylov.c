#include "solve/krylov.h"

enum {
    PERIOD = 10,          /* iterations that differ come at most this often */
    REPLAYED = 2 * PERIOD /* iterations in a graph; even, for LSMR */
};

typedef struct iteration {
    keel_status (*queue)(const keel__job *job, const void *solver, int64_t number); /* from 1 */
    const void *solver;
    const keel__progress *on_device;
    keel__watch watch;
} iteration;

static keel_status queue_batch(const keel__job *job, const iteration *it, int64_t done,
                               int64_t count)
{
    keel_status failure = KEEL_OK;
    keel__job batch = *job;
    if (job->shares) batch.failure = &failure;
    for (int64_t i = 1; i <= count; i++) KEEL_PASS(it->queue(&batch, it->solver, done + i));
    KEEL_PASS(keel__shares_settle(&batch));
    return keel__shares_agree(job, failure, 0);
}

/* NULL if it fails, as it does when another thread waits for the whole device. Nothing has run. */
static keel_graph *capture_batch(const keel__job *job, const iteration *it, int64_t done)
{
    keel_graph *graph = NULL;
    if (keel_capture_begin(job->stream) != KEEL_OK) return NULL;
    keel_status queued = queue_batch(job, it, done, REPLAYED);
    if (keel_capture_end(job->stream, &graph) == KEEL_OK && queued == KEEL_OK) return graph;
    keel_graph_destroy(graph);
    return NULL;
}

/* Queues iterations in batches and looks only between them. Batches grow, so that neither the waits
 * nor the idle launches after the stop come to more than a fraction of the solve. A long solve on a
 * GPU repays making a graph of its batch. On the CPU looking costs nothing. */
static keel_status iterate(const keel__job *job, iteration it, keel__progress *progress)
{
    keel_status status = KEEL_OK;
    keel__job idling = *job;
    keel_graph *graph = NULL;
    bool on_cpu = job->stream->queue.device == KEEL_CPU;
    bool replays = it.watch.replayable && !job->shares && !on_cpu && !job->stream->is_default &&
                   !job->stream->borrowed;
    idling.skip = &it.on_device->stop;
    *progress = (keel__progress){};
    KEEL_PASS(keel__shares_agree(job, KEEL_OK, 0));
    while (progress->stop == KEEL__RUNNING) {
        int64_t done = progress->iterations,
                count = on_cpu && !job->shares ? 1 : keel__min(4 + done / 8, 64);
        if (replays && !graph && done >= 8L * REPLAYED)
            replays = (graph = capture_batch(&idling, &it, done)) != NULL;
        for (int64_t i = 0; graph && i < count; i += REPLAYED)
            KEEL_TRY(keel_graph_launch(graph, job->stream));
        if (!graph) KEEL_TRY(queue_batch(&idling, &it, done, count));
        KEEL_TRY(KEEL__FETCH(job->stream, *progress, it.on_device));
        bool go_on = !it.watch.go_on || it.watch.go_on(it.watch.context, progress);
        KEEL_TRY(keel__shares_vote(job, &go_on, KEEL__TOKEN(progress->stop, progress->residual)));
        if (!go_on) progress->stop = KEEL__CANCELLED;
    }
done:
    keel_graph_destroy(graph);
    return status;
}

static keel_status apply(const keel__job *job, keel__operator op, const double *x, double *y)
{
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): an absent preconditioner has no z
    return op.apply(job, op.context, x, y);
}

/* Launches a summing kernel on vectors over the columns. */
static keel_status sum_over_columns(const keel__job *job, bool with_e, keel__launch launch)
{
    const keel__shares *s = job->shares;
    return keel__shares_run(job, launch, s && s->has_e && with_e, s ? s->f_cols : 0);
}
#define CG_SUM(job, name, cg, args)                                                                \
    sum_over_columns(job, (cg)->with_e, KEEL__LAUNCH(name, &keel__no_shape, (cg)->size, args))
#define LSMR_SUM(job, name, s, args)                                                               \
    sum_over_columns(job, true, KEEL__LAUNCH(name, &keel__no_shape, (s)->cols, args))

keel_status keel__cg_reserve(keel__arrays *arrays, int64_t size, keel__cg_args *work)
{
    double **vectors[] = {&work->r, &work->z, &work->p, &work->ap};
    for (int i = 0; i < KEEL__LENGTH(vectors); i++) KEEL_PASS(KEEL__NEW(arrays, *vectors[i], size));
    return KEEL__NEW(arrays, work->state, 1);
}

typedef struct running_cg {
    keel__cg cg;
    keel__cg_args args;
} running_cg;

static keel_status cg_iteration(const keel__job *job, const void *solver, int64_t number)
{
    const keel__cg *cg = &((const running_cg *)solver)->cg;
    keel__cg_args args = ((const running_cg *)solver)->args;
    if (args.z) {
        KEEL_PASS(apply(job, cg->preconditioner, args.r, args.z));
        KEEL_PASS(CG_SUM(job, cg_beta, cg, &args));
    }
    KEEL_PASS(keel__shares_settle(job));
    KEEL_PASS(KEEL__RUN(job, cg_direction, &keel__no_shape, cg->size, &args));
    KEEL_PASS(apply(job, cg->matrix, args.p, args.ap));
    KEEL_PASS(CG_SUM(job, cg_alpha, cg, &args));
    KEEL_PASS(keel__shares_settle(job));
    args.afresh = cg->recomputes && number % PERIOD == 0;
    if (args.afresh) {
        KEEL_PASS(KEEL__RUN(job, cg_advance, &keel__no_shape, cg->size, &args));
        KEEL_PASS(apply(job, cg->matrix, args.x, args.ap));
        KEEL_PASS(keel__shares_settle(job));
    }
    return CG_SUM(job, cg_step, cg, &args);
}

keel_status keel__cg_solve(const keel__job *job, keel__cg cg, keel__cg_args run, keel__watch watch,
                           keel__progress *progress)
{
    run.weight = cg.weight;
    if (!cg.preconditioner.apply) run.z = NULL;
    KEEL_PASS(CG_SUM(job, cg_start, &cg, &run));
    return iterate(job,
                   (iteration){cg_iteration, &(running_cg){cg, run}, &run.state->progress, watch},
                   progress);
}

keel_status keel__lsmr_reserve(keel__arrays *arrays, int64_t rows, int64_t cols,
                               keel__lsmr_args *work)
{
    double **over_cols[] = {&work->atu, &work->v, &work->h, &work->h_bar};
    for (int i = 0; i < KEEL__LENGTH(over_cols); i++)
        KEEL_PASS(KEEL__NEW(arrays, *over_cols[i], cols));
    KEEL_PASS(KEEL__NEW(arrays, work->av, rows));
    KEEL_PASS(KEEL__NEW(arrays, work->u, rows));
    return KEEL__NEW(arrays, work->state, 1);
}

typedef struct running_lsmr {
    keel__lsmr lsmr;
    keel__lsmr_args args;
} running_lsmr;

static keel_status sum_u(const keel__job *job, const keel__lsmr *s, const keel__lsmr_args *args)
{
    return keel__shares_run(job, KEEL__LAUNCH(lsmr_u, &keel__no_shape, s->rows, args), true,
                            job->shares && s->damped ? job->shares->f_cols : 0);
}

/* u and the room for A v take turns. */
static keel_status bidiagonalise_in_one_pass(const keel__job *job, const keel__lsmr *s,
                                             keel__lsmr_args args, int64_t number)
{
    double *turns[] = {args.u, args.av};
    args.u = turns[number % 2], args.av = NULL;
    KEEL_PASS(keel__sparse_recur(job, s->a, args.v, turns[(number + 1) % 2],
                                 (keel__recurrence){args.u, s->scale, &args.state->u_keep},
                                 args.atu));
    return sum_u(job, s, &args);
}

/* Iteration 0 takes b in place of A v. */
static keel_status bidiagonalise(const keel__job *job, const keel__lsmr *s, keel__lsmr_args args,
                                 int64_t number)
{
    if (number > 0 && s->a) return bidiagonalise_in_one_pass(job, s, args, number);
    if (number == 0)
        args.av = (double *)args.b;
    else
        KEEL_PASS(apply(job, s->matrix, args.v, args.av));
    KEEL_PASS(sum_u(job, s, &args));
    return apply(job, s->transpose, args.u, args.atu);
}

static keel_status lsmr_iteration(const keel__job *job, const void *solver, int64_t number)
{
    const keel__lsmr *s = &((const running_lsmr *)solver)->lsmr;
    keel__lsmr_args args = ((const running_lsmr *)solver)->args;
    KEEL_PASS(bidiagonalise(job, s, args, number));
    KEEL_PASS(keel__shares_settle(job));
    KEEL_PASS(LSMR_SUM(job, lsmr_v, s, &args));
    KEEL_PASS(keel__shares_settle(job));
    return LSMR_SUM(job, lsmr_step, s, &args);
}

keel_status keel__lsmr_solve(const keel__job *job, keel__lsmr lsmr, keel__lsmr_args run,
                             keel__watch watch, keel__progress *progress)
{
    double *over_cols[] = {run.v, run.h, run.h_bar, run.x};
    const running_lsmr running = {lsmr, run};
    for (int i = 0; i < KEEL__LENGTH(over_cols); i++)
        KEEL_PASS(keel_fill(job->stream, over_cols[i], 0, lsmr.cols * (int64_t)sizeof(double)));
    KEEL_PASS(keel_fill(job->stream, run.u, 0, lsmr.rows * (int64_t)sizeof(double)));
    KEEL_PASS(keel_fill(job->stream, run.state, 0, sizeof *run.state));
    KEEL_PASS(lsmr_iteration(job, &running, 0));
    return iterate(job, (iteration){lsmr_iteration, &running, &run.state->progress, watch},
                   progress);
}
