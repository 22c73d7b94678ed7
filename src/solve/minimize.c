/* Levenberg-Marquardt. The host sees a few sums for each step; all else stays on the device. */
#include "solve/evaluator.h"
#include "solve/normal.h"

static const double least_damping = 1e-12, most_damping = 1e16;

static const double least_gain = 1e-3; /* of the predicted fall in cost, to accept a step */

/* Sums over this share's own rows and eliminated blocks, and over the blocks that all shares hold.
 */
enum { OWN = KEEL__E, COMMON = KEEL__F };

typedef struct minimizer {
    keel__job job;
    keel__arrays arrays;
    keel_minimize_options options;
    keel__evaluator evaluator;
    keel__normal solver;

    double *x, *trial, *step, *gradient, *floor, *damping;
    double *diagonal; /* of J^T J */
    keel__sums diagonal_sums[KEEL__SIDES];
    keel__step_sums *sums;

    double started;
    keel_step now;
    keel_minimize_summary summary;
} minimizer;

static keel_status read_options(const keel_minimize_options *given, keel_minimize_options *o)
{
    if (given) *o = *given;
    KEEL__REQUIRE(o->max_steps >= 0, "max_steps is %d", o->max_steps);
    KEEL__REQUIRE(o->cost_tolerance >= 0 && o->step_tolerance >= 0,
                  "cost_tolerance is %g and step_tolerance %g; neither may be negative",
                  o->cost_tolerance, o->step_tolerance);
    KEEL__REQUIRE(o->initial_damping >= 0 && o->initial_damping < most_damping,
                  "initial_damping is %g, not 0 to %g", o->initial_damping, most_damping);
    KEEL__REQUIRE(o->method == KEEL_METHOD_AUTO || o->method == KEEL_METHOD_SCHUR ||
                      o->method == KEEL_METHOD_DENSE_SCHUR,
                  "steps are taken by schur or dense-schur, not by %s",
                  keel_method_name(o->method));
    if (o->method == KEEL_METHOD_AUTO) o->method = KEEL_METHOD_SCHUR;
    if (o->max_steps == 0) o->max_steps = 200;
    if (o->cost_tolerance == 0) o->cost_tolerance = 1e-6;
    if (o->step_tolerance == 0) o->step_tolerance = 1e-10;
    if (o->initial_damping == 0) o->initial_damping = 1e-4;
    return KEEL_OK;
}

static keel_status set_up(minimizer *m)
{
    keel_sparse *jacobian = m->evaluator.jacobian;
    KEEL_PASS(keel__evaluator_plan(&m->evaluator));
    double **vectors[] = {&m->step, &m->gradient, &m->floor, &m->damping, &m->diagonal};
    for (int i = 0; i < KEEL__LENGTH(vectors); i++)
        KEEL_PASS(KEEL__NEW(&m->arrays, *vectors[i], jacobian->info.cols));
    KEEL_PASS(KEEL__NEW(&m->arrays, m->x, m->evaluator.parameters.stored_count));
    KEEL_PASS(KEEL__NEW(&m->arrays, m->trial, m->evaluator.parameters.stored_count));
    KEEL_PASS(keel__parameters_upload(&m->evaluator.parameters, m->x));
    for (int s = 0; s < KEEL__SIDES; s++)
        KEEL_PASS(keel__sums_create(&m->arrays, jacobian, s, false, &m->diagonal_sums[s]));
    KEEL_PASS(KEEL__NEW_FILLED(&m->arrays, m->sums, 2, 0));
    KEEL_PASS(keel__new_scratch(&m->arrays, &m->job.scratch));
    m->solver =
        (keel__normal){jacobian, m->options.method,
                       m->options.method == KEEL_METHOD_SCHUR ? KEEL_PRECONDITIONER_SCHUR_JACOBI
                                                              : KEEL_PRECONDITIONER_NONE};
    return keel__normal_create(m->job.stream, jacobian->info.cols, &m->solver);
}

/* Waits. */
static keel_status fetch_sums(const minimizer *m, keel__step_sums *total)
{
    keel__step_sums sums[2];
    const int64_t each = sizeof *sums / sizeof(double);
    KEEL_PASS(keel__shares_sum(&m->job, (double *)m->sums, 2 * each, COMMON * each));
    KEEL_PASS(KEEL__FETCH(m->job.stream, sums, m->sums));
    *total = sums[OWN];
    total->predicted += sums[COMMON].predicted;
    total->step_squared += sums[COMMON].step_squared;
    total->x_squared += sums[COMMON].x_squared;
    return KEEL_OK;
}

static keel_status linearise(minimizer *m)
{
    KEEL_PASS(keel__evaluate(&m->job, &m->evaluator, m->x, true, &m->sums[OWN].cost));
    KEEL_PASS(keel__sparse_gradient(&m->job, m->evaluator.jacobian, m->evaluator.residual,
                                    m->gradient, m->diagonal_sums, m->diagonal));
    return keel__normal_take_values(&m->job, &m->solver);
}

/* Solves for a step under the present damping, and measures it. Its cost is NaN if it failed. */
static keel_status try_step(minimizer *m, keel__step_sums *sums)
{
    const keel_sparse *jacobian = m->evaluator.jacobian;
    keel__damp_args damp = {m->now.damping, m->now.index == 1, m->diagonal, m->floor, m->damping};
    keel__limits limits = {.max_iterations = 2000, .tolerance = 1e-10, .model_tolerance = 0.1};
    keel__progress progress;
    KEEL_PASS(KEEL__RUN(&m->job, damp, &keel__no_shape, jacobian->info.cols, &damp));
    KEEL_PASS(keel__normal_solve(&m->job, &m->solver, jacobian->info.cols, m->damping,
                                 (keel__cg_args){.limits = limits, m->gradient, m->step},
                                 (keel__watch){.replayable = true}, &progress));
    m->now.linear_iterations = progress.iterations;

    KEEL_PASS(keel_fill(m->job.stream, m->sums, 0, 2 * sizeof *m->sums));
    KEEL_PASS(keel__parameters_move(
        &m->job, &m->evaluator.parameters, jacobian->info.e_cols,
        (keel__try_step_args){m->x, m->step, m->gradient, m->damping, m->trial, m->sums}));
    KEEL_PASS(keel__evaluate(&m->job, &m->evaluator, m->trial, false, &m->sums[OWN].cost));
    KEEL_PASS(fetch_sums(m, sums));
    if (progress.stop > KEEL__OUT_OF_ITERATIONS || !isfinite(sums->step_squared)) sums->cost = NAN;
    return KEEL_OK;
}

/* Why the step shows convergence, or NULL. Heavy damping makes any step small, so its effect is
 * taken out first: else a wrong Jacobian would end in "convergence". */
static const char *convergence(const minimizer *m, const keel__step_sums *sums)
{
    double undamped = 1 + m->now.damping, fall = m->now.cost - sums->cost;
    if (!isfinite(fall)) return NULL;
    if (undamped * sqrt(sums->step_squared) <= m->options.step_tolerance * sqrt(sums->x_squared))
        return "the step is within the tolerance";
    if (undamped * fmax(fall, sums->predicted) <= m->options.cost_tolerance * m->now.cost)
        return "the fall in cost is within the tolerance";
    return NULL;
}

static bool report(minimizer *m)
{
    m->now.seconds = keel_clock() - m->started;
    return !m->options.progress || m->options.progress(m->options.progress_context, &m->now);
}

/* Returns KEEL_OK however the iteration ends, and leaves that in *outcome. */
static keel_status iterate(minimizer *m, keel_status *outcome)
{
    keel__step_sums sums;
    KEEL_PASS(linearise(m));
    KEEL_PASS(fetch_sums(m, &sums));
    if (!isfinite(sums.cost)) {
        KEEL_PASS(keel__shares_agree(&m->job, keel__evaluator_blame(&m->evaluator), 0));
        return KEEL_FAIL(KEEL_ERR_NUMERIC, "the cost at the starting point is not finite");
    }
    m->summary.initial_cost = sums.cost;
    m->now =
        (keel_step){.accepted = true, .cost = sums.cost, .damping = m->options.initial_damping};

    const char **reason = &m->summary.reason;
    double damping = m->now.damping, growth = 2;

    *outcome = KEEL_ERR_CONVERGENCE;
    for (;;) {
        bool go_on = report(m);
        KEEL_PASS(keel__shares_vote(&m->job, &go_on, KEEL__TOKEN(m->now.cost)));
        if (*reason)
            *outcome = KEEL_OK;
        else if (!go_on)
            *outcome = KEEL_ERR_CANCELLED, *reason = "the progress callback cancelled it";
        else if (m->now.index == m->options.max_steps)
            *reason = "the limit on steps was reached";
        else if (damping > most_damping)
            *reason = "no step lowers the cost; the Jacobian may be wrong or not finite";
        if (*reason) return KEEL_OK;

        if (m->now.accepted && m->now.index > 0) KEEL_PASS(linearise(m));
        m->now.index++;
        m->now.damping = damping;
        KEEL_PASS(try_step(m, &sums));
        m->summary.linear_iterations += m->now.linear_iterations;
        *reason = convergence(m, &sums);

        /* Nielsen's rule. A NaN gain rejects the step. */
        double gain = (m->now.cost - sums.cost) / sums.predicted;
        m->now.accepted = sums.cost < m->now.cost && gain > least_gain;
        if (m->now.accepted) {
            double *previous = m->x;
            m->x = m->trial;
            m->trial = previous;

            m->now.cost = sums.cost;
            damping = fmax(least_damping, damping * fmax(1.0 / 3, 1 - pow(2 * gain - 1, 3)));
            growth = 2;
        } else {
            damping *= growth;
            growth *= 2;
        }
    }
}

static keel_status prepare(minimizer *m, const keel_problem *problem)
{
    keel__wanted wanted = {m->job.stream};
    KEEL_PASS(keel__evaluator_prepare(&wanted, problem, &m->options, &m->evaluator));
    keel__sparse_want(&wanted, m->evaluator.jacobian, &keel__tile_schur);
    keel__want(&wanted, &keel__cg_start, &keel__no_shape);
    keel__want(&wanted, &keel__damp, &keel__no_shape);
    return keel__prepare(&wanted);
}

static keel_status begin_together(const minimizer *m)
{
    const keel_minimize_options *o = &m->options;
    const keel__side *side = m->evaluator.jacobian->stored.side;
    return keel__shares_begin(&m->job, side[KEEL__E].columns, side[KEEL__F].columns,
                              KEEL__TOKEN(o->max_steps, o->cost_tolerance, o->step_tolerance,
                                          o->initial_damping, o->method,
                                          (double)side[KEEL__F].triangles));
}

keel_status keel_minimize(keel_stream *stream, const keel_problem *problem,
                          const keel_minimize_options *options, keel_minimize_summary *summary)
{
    minimizer m = {.job.stream = stream, .arrays.stream = stream};
    keel_status status = read_options(options, &m.options), outcome = KEEL_OK;
    if (!stream || !problem) status = KEEL_FAIL(KEEL_ERR_ARG, "the stream or the problem is NULL");
    KEEL_PASS(keel__shares_create(&m.job, options ? &options->reducer : NULL, status));
    m.summary.device = keel_stream_device(stream);

    double called = keel_clock();
    KEEL_TRY(prepare(&m, problem));
    KEEL_TRY(begin_together(&m));
    m.started = keel_clock();
    m.summary.startup_seconds = m.started - called;
    KEEL_TRY(set_up(&m));
    m.summary.setup_seconds = keel_clock() - m.started;
    KEEL_TRY(iterate(&m, &outcome));
    KEEL_TRY(keel__parameters_download(&m.evaluator.parameters, m.x));

    m.summary.seconds = keel_clock() - m.started;
    m.summary.converged = outcome == KEEL_OK;
    m.summary.eliminated_blocks = m.evaluator.jacobian->info.e_blocks;
    m.summary.steps = m.now.index;
    m.summary.final_cost = m.now.cost;
    if (summary) *summary = m.summary;
    if (outcome != KEEL_OK)
        status =
            KEEL_FAIL(outcome, "not converged after %d steps: %s", m.now.index, m.summary.reason);
done:
    status = keel__shares_end(&m.job, status);
    keel__shares_destroy(m.job.shares);
    keel__normal_release(&m.solver);
    keel__arrays_release(&m.arrays);
    keel__evaluator_release(&m.evaluator);
    return status;
}
