#include "solve/evaluator.h"

#include "memory/staging.h"
#include "solve/kernels/evaluate.h"

static_assert((int)KEEL_LOSS_HUBER == KEEL__HUBER && (int)KEEL_LOSS_CAUCHY == KEEL__CAUCHY,
              "the same losses");

static keel_status check_residuals(const keel_residuals *r, int g, keel_device device)
{
    KEEL__REQUIRE(r->data_size >= 0 && (r->data || r->data_size == 0 || r->rows.blocks == 0),
                  "residual group %d has a negative data_size or NULL data", g);
    KEEL__REQUIRE(
        (unsigned)r->loss <= KEEL_LOSS_CAUCHY && r->loss_scale >= 0 && isfinite(r->loss_scale),
        "residual group %d has the loss %d with a scale of %g", g, (int)r->loss, r->loss_scale);
    return keel__callers_function_check(device, r->model.function != NULL, r->model.source,
                                        r->model.name, "the model of residual group", g);
}

static keel__launch model_launch(const keel__evaluator *evaluator, int g,
                                 const keel__kernel *kernel)
{
    const keel_model *model = &evaluator->problem->residuals[g].model;
    const keel__group *group = &evaluator->jacobian->stored.groups[g];
    return (keel__launch){kernel,
                          &group->shape,
                          {model->source, model->name},
                          .range.count = group->tiles.count * KEEL__TILE};
}

static keel_blocks blocks_of(const keel__evaluator *evaluator)
{
    return (keel_blocks){evaluator->problem->parameters_count, evaluator->problem->residuals_count,
                         evaluator->parameters.sets, evaluator->rows};
}

keel_status keel__evaluator_prepare(keel__wanted *wanted, const keel_problem *problem,
                                    const keel_minimize_options *options,
                                    keel__evaluator *evaluator)
{
    keel_stream *stream = wanted->stream;
    *evaluator = (keel__evaluator){.arrays.stream = stream, .problem = problem};
    int set_count = problem->parameters_count, group_count = problem->residuals_count;
    KEEL__REQUIRE((problem->parameters || set_count <= 0) &&
                      (problem->residuals || group_count <= 0),
                  "the problem's array of parameters or of residuals is NULL");

    /* Shares have to agree on E, and hold whole blocks of it. */
    KEEL_PASS(
        keel__parameters_prepare(wanted, problem, !options->reducer.sum, &evaluator->parameters));
    KEEL_PASS(KEEL__HOST_NEW(evaluator->rows, group_count));
    KEEL_PASS(KEEL__HOST_NEW(evaluator->data, group_count));
    for (int g = 0; g < group_count; g++) {
        evaluator->rows[g] = problem->residuals[g].rows;
        KEEL_PASS(check_residuals(&problem->residuals[g], g, stream->queue.device));
    }
    keel_blocks blocks = blocks_of(evaluator);
    KEEL_PASS(keel__sparse_create(stream,
                                  &(keel_sparse_options){options->storage, options->deterministic},
                                  &evaluator->jacobian));
    KEEL_PASS(keel__blocks_describe(evaluator->jacobian, &blocks, evaluator->parameters.places));
    for (int g = 0; g < group_count; g++)
        keel__want_launch(wanted, model_launch(evaluator, g, &keel__evaluate_all));
    keel__want(wanted, &keel__scan_chunks, &keel__no_shape);
    keel__want(wanted, &keel__plan_place, &keel__no_shape);
    keel__staging_prepare(stream, evaluator->jacobian->info.rows * (int64_t)sizeof(double));
    return KEEL_OK;
}

keel_status keel__evaluator_plan(keel__evaluator *evaluator)
{
    keel_sparse *jacobian = evaluator->jacobian;
    keel_blocks blocks = blocks_of(evaluator);
    KEEL_PASS(keel__blocks_plan(jacobian, &blocks, evaluator->parameters.places));
    KEEL_PASS(keel__sparse_complete(jacobian));
    for (int g = 0; g < jacobian->stored.group_count; g++) {
        const keel_residuals *r = &evaluator->problem->residuals[g];
        KEEL_PASS(KEEL__NEW_FROM(&evaluator->arrays, evaluator->data[g],
                                 r->rows.blocks * r->data_size, r->data));
    }
    KEEL_PASS(KEEL__NEW(&evaluator->arrays, evaluator->residual, jacobian->info.rows));
    return KEEL__NEW_FILLED(&evaluator->arrays, evaluator->not_finite, jacobian->stored.group_count,
                            0xff);
}

void keel__evaluator_release(keel__evaluator *evaluator)
{
    keel__arrays_release(&evaluator->arrays);
    keel_sparse_destroy(evaluator->jacobian);
    keel__parameters_release(&evaluator->parameters);
    free(evaluator->rows);
    free(evaluator->data);
}

keel_status keel__evaluate(const keel__job *job, const keel__evaluator *evaluator, const double *x,
                           bool linearise, double *cost)
{
    for (int g = 0; g < evaluator->jacobian->stored.group_count; g++) {
        const keel_residuals *r = &evaluator->problem->residuals[g];
        keel__launch launch =
            model_launch(evaluator, g, linearise ? &keel__evaluate_all : &keel__evaluate_cost);
        keel__evaluate_args args = {evaluator->jacobian->stored.groups[g].tiles,
                                    r->model.function,
                                    evaluator->data[g],
                                    r->data_size,
                                    .loss = (int)r->loss,
                                    r->loss_scale > 0 ? r->loss_scale : 1,
                                    evaluator->residual,
                                    cost,
                                    evaluator->not_finite + g};
        for (int k = 0; k < r->rows.cells; k++) {
            const keel__stored_set *set = &evaluator->parameters.stored[r->rows.set[k]];
            args.sets[k] = (keel__cell_set){
                x + set->start, set->constant,
                (int32_t)evaluator->parameters.places[r->rows.set[k]].column, set->width};
        }
        launch.args = &args;
        KEEL_PASS(keel__run(job, launch));
    }
    return KEEL_OK;
}

keel_status keel__evaluator_blame(const keel__evaluator *evaluator)
{
    for (int g = 0; g < evaluator->jacobian->stored.group_count; g++) {
        uint32_t row;
        KEEL_PASS(KEEL__FETCH(evaluator->arrays.stream, row, evaluator->not_finite + g));
        if (row != UINT32_MAX)
            return KEEL_FAIL(KEEL_ERR_NUMERIC,
                             "at the starting point, residual block %u of group %d or its Jacobian "
                             "is not finite",
                             row, g);
    }
    return KEEL_OK;
}
