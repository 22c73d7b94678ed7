#include "solve/evaluator.h"

#include "memory/staging.h"
#include "solve/kernels/evaluate.h"

static keel_status check_residuals(const keel_residuals *r, int g, keel_device device)
{
    KEEL__REQUIRE(r->data_size >= 0 && (r->data || r->data_size == 0 || r->rows.blocks == 0),
                  "residual group %d has a negative data_size or NULL data", g);
    if (device == KEEL_CPU) {
        KEEL__REQUIRE(r->model.function, "the model of residual group %d has no function", g);
        return KEEL_OK;
    }
    KEEL__REQUIRE(r->model.source && r->model.name,
                  "the model of residual group %d needs a source and a name to run on a GPU", g);
    KEEL__REQUIRE(keel__is_identifier(r->model.name),
                  "the model of residual group %d is named \"%s\", which is not a C identifier", g,
                  r->model.name);
    return KEEL_OK;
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
                         evaluator->sets, evaluator->rows};
}

keel_status keel__evaluator_prepare(keel_stream *stream, const keel_problem *problem,
                                    const keel_sparse_options *options, keel__evaluator *evaluator)
{
    *evaluator = (keel__evaluator){.arrays.stream = stream, .problem = problem};
    int set_count = problem->parameters_count, group_count = problem->residuals_count;
    KEEL__REQUIRE((problem->parameters || set_count <= 0) &&
                      (problem->residuals || group_count <= 0),
                  "the problem's array of parameters or of residuals is NULL");

    KEEL_PASS(KEEL__HOST_NEW(evaluator->sets, set_count));
    KEEL_PASS(KEEL__HOST_NEW(evaluator->places, set_count));
    KEEL_PASS(KEEL__HOST_NEW(evaluator->rows, group_count));
    KEEL_PASS(KEEL__HOST_NEW(evaluator->data, group_count));
    for (int s = 0; s < set_count; s++) {
        evaluator->sets[s] = problem->parameters[s].columns;
        KEEL__REQUIRE(problem->parameters[s].values || evaluator->sets[s].blocks <= 0,
                      "parameter set %d has NULL values", s);
    }
    for (int g = 0; g < group_count; g++) {
        evaluator->rows[g] = problem->residuals[g].rows;
        KEEL_PASS(check_residuals(&problem->residuals[g], g, stream->queue.device));
    }
    keel_blocks blocks = blocks_of(evaluator);
    KEEL_PASS(keel__sparse_create(stream, options, &evaluator->jacobian));
    KEEL_PASS(keel__blocks_describe(evaluator->jacobian, &blocks, evaluator->places));
    for (int g = 0; g < group_count; g++) {
        keel__launch launch = model_launch(evaluator, g, &keel__evaluate_all);
        KEEL_PASS(stream->backend->launches->prepare(&stream->queue, &launch));
    }
    KEEL_PASS(keel__prepare(stream, &keel__scan_chunks, &keel__no_shape));
    KEEL_PASS(keel__prepare(stream, &keel__plan_place, &keel__no_shape));
    keel__staging_prepare(stream, evaluator->jacobian->info.rows * (int64_t)sizeof(double));
    return KEEL_OK;
}

keel_status keel__evaluator_plan(keel__evaluator *evaluator)
{
    keel_sparse *jacobian = evaluator->jacobian;
    keel_blocks blocks = blocks_of(evaluator);
    KEEL_PASS(keel__blocks_plan(jacobian, &blocks, evaluator->places));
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
    free(evaluator->sets);
    free(evaluator->places);
    free(evaluator->rows);
    free(evaluator->data);
}

static int64_t first_column(const keel__evaluator *evaluator, int s)
{
    const keel__set_place *place = &evaluator->places[s];
    return place->column + (place->side == KEEL__F ? evaluator->jacobian->info.e_cols : 0);
}

static int64_t set_bytes(const keel__evaluator *evaluator, int s)
{
    return evaluator->sets[s].blocks * evaluator->sets[s].width * (int64_t)sizeof(double);
}

keel_status keel__evaluator_upload(const keel__evaluator *evaluator, double *x)
{
    for (int s = 0; s < evaluator->problem->parameters_count; s++)
        KEEL_PASS(keel_upload(evaluator->arrays.stream, x + first_column(evaluator, s),
                              evaluator->problem->parameters[s].values, set_bytes(evaluator, s)));
    return KEEL_OK;
}

keel_status keel__evaluator_download(const keel__evaluator *evaluator, const double *x)
{
    for (int s = 0; s < evaluator->problem->parameters_count; s++)
        KEEL_PASS(keel_download(evaluator->arrays.stream, evaluator->problem->parameters[s].values,
                                x + first_column(evaluator, s), set_bytes(evaluator, s)));
    return KEEL_OK;
}

keel_status keel__evaluate(const keel__job *job, const keel__evaluator *evaluator, const double *x,
                           bool linearise, double *cost)
{
    for (int g = 0; g < evaluator->jacobian->stored.group_count; g++) {
        const keel_residuals *r = &evaluator->problem->residuals[g];
        keel__launch launch =
            model_launch(evaluator, g, linearise ? &keel__evaluate_all : &keel__evaluate_cost);
        launch.args = &(keel__evaluate_args){.tiles = evaluator->jacobian->stored.groups[g].tiles,
                                             .model = r->model.function,
                                             .data = evaluator->data[g],
                                             .data_size = r->data_size,
                                             .x = {x, x + evaluator->jacobian->info.e_cols},
                                             .residual = evaluator->residual,
                                             .cost = cost,
                                             .not_finite = evaluator->not_finite + g};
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
    return KEEL_FAIL(KEEL_ERR_NUMERIC, "the cost at the starting point is not finite");
}
