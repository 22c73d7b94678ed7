// keel as the linear solver inside someone else's Levenberg-Marquardt loop, as Ceres or COLMAP
// would use it. The Jacobian is evaluated on the host, in Ceres' layout: all of E, and then all of
// F. usage: inside_a_loop [DEVICE [FILE]]
#include "camera.h"
#include "files.h"
#include "program.h"

#include <algorithm>
#include <cstdio>
#include <keel.hpp>
#include <vector>

namespace
{

using numbers = std::vector<double>;

// All that a host program needs of keel: one plan, and then values, b and D for each step.
class linear_solver
{
  public:
    linear_solver(keel_stream *stream, const keel_structure &structure)
        : a(keel::make<keel_sparse>(keel_sparse_from_structure, stream, &structure, nullptr)),
          b(vector(stream, keel_sparse_rows(a.get()))),
          d(vector(stream, keel_sparse_cols(a.get()))),
          x(vector(stream, keel_sparse_cols(a.get()))),
          solver(keel::make<keel_solver>(keel_solver_create, a.get(), &plan))
    {
    }

    // A retry with other damping leaves this out, and so uploads no Jacobian.
    void linearise(const numbers &jacobian, const numbers &residuals)
    {
        keel::check(keel_sparse_set_values(a.get(), KEEL_F64, jacobian.data()));
        keel::check(keel_vector_upload(b.get(), residuals.data()));
    }

    void solve(const numbers &damping, double model_tolerance, numbers &step)
    {
        keel_solve_options options = {};
        options.d = d.get();
        options.model_tolerance = model_tolerance;
        keel::check(keel_vector_upload(d.get(), damping.data()));
        keel::check(keel_solver_solve(solver.get(), b.get(), x.get(), &options, nullptr));
        keel::check(keel_vector_download(x.get(), step.data()));
    }

  private:
    static keel::handle<keel_vector> vector(keel_stream *stream, int64_t size)
    {
        return keel::make<keel_vector>(keel_vector_create, stream, KEEL_F64, size, nullptr);
    }

    const keel_solver_options plan = {KEEL_METHOD_SCHUR};
    keel::handle<keel_sparse> a;
    keel::handle<keel_vector> b, d, x;
    keel::handle<keel_solver> solver;
};

// The host program's own problem. Its unknowns are the points, and then the cameras.
struct bundle {
    explicit bundle(const scene &given) : s(given)
    {
        for (int64_t b = 0, at = 0; b < s.point_count + s.camera_count;
             at += cols[size_t(b++)].size)
            cols.push_back({b < s.point_count ? POINT_SIZE : CAMERA_SIZE, int32_t(at)});
        for (int32_t i = 0; i < s.observation_count; i++) {
            rows.push_back({PIXEL_SIZE, PIXEL_SIZE * i});
            first_cell.push_back(2 * i + 2);
            block.insert(block.end(), {s.point_of[i], int32_t(s.point_count) + s.camera_of[i]});
            position.insert(position.end(), {6L * i, 6 * s.observation_count + 18L * i});
        }
        jacobian.resize(24 * rows.size());
        residuals.resize(2 * rows.size());
    }

    keel_structure structure() const
    {
        return {s.observation_count, int64_t(cols.size()), int64_t(block.size()),
                rows.data(),         cols.data(),          first_cell.data(),
                block.data(),        position.data(),      int64_t(jacobian.size()),
                s.point_count};
    }

    // Gives the cost. With `squares` it also sets the Jacobian, the residuals and the squared
    // column norms.
    double evaluate(const numbers &x, numbers *squares)
    {
        double cost = 0, r[PIXEL_SIZE], both[24];
        for (size_t i = 0; i < rows.size(); i++) {
            const keel_block cell[] = {cols[size_t(block[2 * i])], cols[size_t(block[2 * i + 1])]};
            const double *parameters[] = {x.data() + cell[1].position, x.data() + cell[0].position};
            reprojection_error(s.pixels + 2 * i, parameters, r, squares ? both : nullptr);
            cost += (r[0] * r[0] + r[1] * r[1]) / 2;
            for (size_t k = 0; squares && k < 2; k++) {
                residuals[2 * i + k] = r[k];
                for (int j = 0; j < PIXEL_SIZE * cell[k].size; j++) {
                    double value = jacobian[size_t(position[2 * i + k] + j)] =
                        both[(k == 0 ? 18 : 0) + j];
                    squares->data()[cell[k].position + j % cell[k].size] += value * value;
                }
            }
        }
        return cost;
    }

    const scene &s;
    std::vector<keel_block> rows, cols;
    std::vector<int32_t> first_cell = {0}, block;
    std::vector<int64_t> position;
    numbers jacobian, residuals;
};

void adjust(keel_stream *stream, const scene &s)
{
    bundle problem(s);
    linear_solver solver(stream, problem.structure());
    numbers x(s.points, s.points + POINT_SIZE * s.point_count), squares;
    x.insert(x.end(), s.cameras, s.cameras + CAMERA_SIZE * s.camera_count);
    numbers step = x, damping = x, trial = x;

    const int steps = 12;
    double lambda = 1e-4, cost = problem.evaluate(x, nullptr);
    numbers seconds;
    bool moved = true;
    std::printf("cost %.6e", cost);
    for (int i = 0; i < steps; i++) {
        if (moved) problem.evaluate(x, &(squares = numbers(x.size())));
        for (size_t j = 0; j < x.size(); j++)
            damping[j] = std::sqrt(lambda * std::fmax(squares[j], 1e-6));

        double started = keel_clock();
        if (moved) solver.linearise(problem.jacobian, problem.residuals);
        solver.solve(damping, 0.1, step);
        seconds.push_back(keel_clock() - started);

        for (size_t j = 0; j < x.size(); j++) trial[j] = x[j] - step[j];
        double trial_cost = problem.evaluate(trial, nullptr);
        moved = trial_cost < cost;
        lambda *= moved ? 1.0 / 3 : 4;
        if (moved) x.swap(trial), cost = trial_cost;
    }
    std::sort(seconds.begin(), seconds.end());
    std::printf(" -> %.6e in %d steps; the median linear solve takes %.3f ms, transfers included\n",
                cost, steps, 1e3 * seconds[steps / 2]);
}

const char *file;

keel_status run(keel_stream *stream)
{
    scene s = {};
    const scene_recipe recipe = {50, 10000, 5, 1};
    keel_status status = file ? scene_read(file, &s) : scene_generate(&recipe, &s);
    try {
        if (status == KEEL_OK) adjust(stream, s);
    } catch (const std::exception &failure) {
        status = KEEL_FAIL(KEEL_ERR_NUMERIC, "%s", failure.what());
    }
    scene_release(&s);
    return status;
}

} // namespace

int main(int argc, char **argv)
{
    file = argc > 2 ? argv[2] : nullptr;
    return run_on_device(argc > 1 ? argv[1] : "auto", run);
}
