// Ceres on the same problem, with the same hand-written derivatives and the points eliminated.
#include "bundle.h"
#include "split_camera.h"

#include <algorithm>
#include <ceres/ceres.h>

namespace
{

template <keel_model_function *model, int... sizes>
struct observation : ceres::SizedCostFunction<PIXEL_SIZE, sizes...> {
    explicit observation(const double *seen) : pixel(seen) {}

    bool Evaluate(const double *const *parameters, double *residual,
                  double **jacobians) const override
    {
        double all[PIXEL_SIZE * (sizes + ...)], *cell = all;
        model(pixel, parameters, residual, jacobians ? all : nullptr);
        for (int size : {sizes...}) {
            if (!jacobians) break;
            if (*jacobians) std::copy_n(cell, PIXEL_SIZE * size, *jacobians);
            cell += PIXEL_SIZE * int64_t(size);
            jacobians++;
        }
        return true;
    }

    const double *pixel;
};

} // namespace

const char *ceres_descend(const bundle_problem *p, int solver, int threads, descent *d,
                          double *linear_seconds)
{
    static const char *const names[] = {"Ceres, iterative", "Ceres, sparse", "Ceres, dense"};
    static const ceres::LinearSolverType types[] = {ceres::ITERATIVE_SCHUR, ceres::SPARSE_SCHUR,
                                                    ceres::DENSE_SCHUR};
    FLAGS_minloglevel = google::GLOG_ERROR;
    ceres::HuberLoss huber(1);
    ceres::Problem::Options ownership;
    ownership.loss_function_ownership = ceres::DO_NOT_TAKE_OWNERSHIP;
    ceres::Problem problem(ownership);
    ceres::Solver::Options options;
    options.linear_solver_ordering = std::make_shared<ceres::ParameterBlockOrdering>();
    ceres::LossFunction *loss = p->loss == KEEL_LOSS_HUBER ? &huber : nullptr;
    for (int64_t i = 0; i < p->s->observation_count; i++) {
        int64_t c = p->s->camera_of[i];
        double *point = p->points + POINT_SIZE * int64_t(p->s->point_of[i]);
        const double *pixel = p->s->pixels + PIXEL_SIZE * i;
        if (p->lenses)
            problem.AddResidualBlock(
                new observation<split_camera_error, POINT_SIZE, POSE_SIZE, LENS_SIZE>(pixel), loss,
                point, p->poses + POSE_SIZE * c, p->lens_values + LENS_SIZE * (c % p->lenses));
        else
            problem.AddResidualBlock(
                new observation<reprojection_error, CAMERA_SIZE, POINT_SIZE>(pixel), loss,
                p->cameras + CAMERA_SIZE * c, point);
    }
    std::vector<double *> blocks;
    problem.GetParameterBlocks(&blocks);
    for (double *block : blocks)
        options.linear_solver_ordering->AddElementToGroup(
            block, problem.ParameterBlockSize(block) != POINT_SIZE);

    options.linear_solver_type = types[solver];
    options.preconditioner_type = ceres::SCHUR_JACOBI;
    options.num_threads = threads;
    options.max_num_iterations = MOST_STEPS;
    options.max_solver_time_in_seconds = 15;
    options.function_tolerance = 1e-5;
    options.logging_type = ceres::SILENT;
    ceres::Solver::Summary summary;
    ceres::Solve(options, &problem, &summary);
    d->count = 0;
    for (const ceres::IterationSummary &step : summary.iterations) {
        d->cost[d->count] = step.cost;
        d->seconds[d->count++] = step.cumulative_time_in_seconds;
    }
    *linear_seconds =
        summary.linear_solver_time_in_seconds / std::max(summary.num_linear_solves, 1);
    return names[solver];
}
