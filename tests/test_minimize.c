#include "camera.h"
#include "check.h"
#include "models.h"
#include "scene.h"

extern const char camera_source[], models_source[];

static keel_status fit_logarithm(keel_stream *stream, const keel_model *model, double *x,
                                 double slope, const keel_minimize_options *options,
                                 keel_minimize_summary *summary)
{
    const keel_parameters parameters = {{1, 1}, x};
    const keel_residuals residuals = {
        {2, 1, 1, {0}, {(int32_t[]){0, 0}}}, *model, 2, (double[]){-1, slope, 1, slope}};
    return keel_minimize(stream, &(keel_problem){1, 1, &parameters, &residuals}, options, summary);
}

static const keel_model log_model = {logarithm, models_source, "logarithm"};

static bool count_rejections(void *context, const keel_step *step)
{
    *(int *)context += !step->accepted;
    return true;
}

DEVICE_TEST(minimize_rejects_steps_to_where_the_model_is_nan)
{
    double x = 50; /* the Gauss-Newton step leads far below 0 */
    int rejections = 0;
    keel_minimize_summary summary;
    keel_minimize_options options = {
        .cost_tolerance = 1e-14, .progress = count_rejections, .progress_context = &rejections};
    OK(fit_logarithm(stream, &log_model, &x, 1, &options, &summary));
    CHECK(rejections > 0 && summary.converged);
    CHECK(fabs(x - 1) < 1e-6 && fabs(summary.final_cost - 1) < 1e-12);
}

static bool cancel_at_once(void *, const keel_step *)
{
    return false;
}

DEVICE_TEST(minimize_never_calls_a_failure_convergence)
{
    double x = 2;
    keel_minimize_summary summary;
    REFUSED(KEEL_ERR_CONVERGENCE, "Jacobian may be wrong",
            fit_logarithm(stream, &log_model, &x, -1, NULL, &summary));
    CHECK(x == 2 && !summary.converged);
    REFUSED(KEEL_ERR_CANCELLED, "cancelled",
            fit_logarithm(stream, &log_model, &x, 1,
                          &(keel_minimize_options){.progress = cancel_at_once}, NULL));
    REFUSED(KEEL_ERR_CONVERGENCE, "limit on steps",
            fit_logarithm(stream, &log_model, &x, 1, &(keel_minimize_options){.max_steps = 1},
                          &summary));
    CHECK(x < 2 && summary.final_cost < summary.initial_cost);
    REFUSED(KEEL_ERR_NUMERIC, "residual block 0 of group 0",
            fit_logarithm(stream, &log_model, &x, NAN, NULL, NULL));
}

DEVICE_TEST(minimize_explains_a_model_that_it_cannot_run)
{
    double x = 2;
    REFUSED(KEEL_ERR_ARG, "the model of residual group 0",
            fit_logarithm(stream, &(keel_model){}, &x, 1, NULL, NULL));
    if (keel_stream_device(stream) == KEEL_CPU) return;
    REFUSED(KEEL_ERR_COMPILE, "mistyped",
            fit_logarithm(stream, &(keel_model){NULL, "mistyped f;", "f"}, &x, 1, NULL, NULL));
    REFUSED(KEEL_ERR_ARG, "not a C identifier",
            fit_logarithm(stream, &(keel_model){NULL, models_source, "logarithm;x"}, &x, 1, NULL,
                          NULL));
}

/* The point nearest to (0, 5), (0, 5), (0, 5) and (100, 5) under the loss. */
static double locate(keel_stream *stream, keel_loss loss, const uint16_t *constant, double *x)
{
    const keel_parameters parameters = {{1, 2}, x, constant};
    const keel_residuals residuals = {{4, 2, 1, {0}, {(int32_t[4]){}}},
                                      {offset, models_source, "offset"},
                                      2,
                                      (double[]){0, 5, 0, 5, 0, 5, 100, 5},
                                      loss,
                                      3};
    keel_minimize_summary summary;
    OK(keel_minimize(stream, &(keel_problem){1, 1, &parameters, &residuals},
                     &(keel_minimize_options){.cost_tolerance = 1e-15}, &summary));
    return summary.final_cost;
}

DEVICE_TEST(losses_have_their_known_minima)
{
    double x[] = {10, 0}, cost = locate(stream, KEEL_LOSS_SQUARED, NULL, x);
    CLOSE(((double[]){x[0], x[1], cost}), ((double[]){25, 5, 3750}), 3, 1e-9);
    /* Huber's far point pulls with the scale, 3. */
    cost = locate(stream, KEEL_LOSS_HUBER, NULL, x);
    CLOSE(((double[]){x[0], x[1], cost}), ((double[]){1, 5, 1.5 + 3 * 99 - 4.5}), 3, 1e-8);
    cost = locate(stream, KEEL_LOSS_CAUCHY, NULL, x);
    double near = x[0] * x[0] / 9, far = (100 - x[0]) * (100 - x[0]) / 9;
    CHECK(fabs(3 * x[0] / (1 + near) - (100 - x[0]) / (1 + far)) < 1e-6 && x[0] < 1);
    CLOSE(&cost, &(double){4.5 * (3 * log1p(near) + log1p(far))}, 1, 1e-12);
}

DEVICE_TEST(constant_components_and_blocks_keep_their_bits)
{
    double x[] = {0.1, 0.7};
    locate(stream, KEEL_LOSS_SQUARED, &(uint16_t){KEEL_ALL_CONSTANT}, x);
    CHECK(x[0] == 0.1 && x[1] == 0.7);
    locate(stream, KEEL_LOSS_SQUARED, &(uint16_t){2}, x);
    CHECK(fabs(x[0] - 25) < 1e-7 && x[1] == 0.7);
}

static void release_scene(void *s)
{
    scene_release(s);
}

static keel_minimize_summary adjust(keel_stream *stream, keel_minimize_options options, scene **out)
{
    static const uint16_t constant[30] = {KEEL_ALL_CONSTANT, 1 << 3};
    scene *s = *out = zeroed(1, sizeof *s);
    defer(release_scene, s);
    OK(scene_generate(&(scene_recipe){LENGTH(constant), 2000, 5, 1}, s));
    const double first = s->cameras[0], held = s->cameras[CAMERA_SIZE + 3];
    const keel_parameters parameters[] = {{{s->camera_count, CAMERA_SIZE}, s->cameras, constant},
                                          {{s->point_count, POINT_SIZE}, s->points}};
    const keel_residuals residuals = {
        {s->observation_count, PIXEL_SIZE, 2, {0, 1}, {s->camera_of, s->point_of}},
        {reprojection_error, camera_source, "reprojection_error"},
        PIXEL_SIZE,
        s->pixels};
    keel_minimize_summary summary;
    OK(keel_minimize(stream, &(keel_problem){2, 1, parameters, &residuals}, &options, &summary));
    CHECK(s->cameras[0] == first && s->cameras[CAMERA_SIZE + 3] == held);
    return summary;
}

DEVICE_TEST(minimize_finds_the_points_and_the_same_minimum_by_either_method)
{
    scene *s;
    keel_minimize_summary inexact = adjust(stream, (keel_minimize_options){}, &s),
                          exact = adjust(stream,
                                         (keel_minimize_options){.method = KEEL_METHOD_DENSE_SCHUR},
                                         &s);
    CHECK(inexact.eliminated_blocks == s->point_count && inexact.linear_iterations > 0 &&
          exact.linear_iterations == 0);
    CLOSE(&inexact.final_cost, &exact.final_cost, 1, 1e-4);
}

DEVICE_TEST(a_deterministic_minimization_repeats_bit_for_bit)
{
    scene *s[2];
    for (int i = 0; i < 2; i++)
        adjust(stream, (keel_minimize_options){.deterministic = true}, &s[i]);
    CLOSE(s[0]->points, s[1]->points, POINT_SIZE * s[0]->point_count, 0);
}

TEST(camera_jacobian_matches_finite_differences)
{
    static const double angles[] = {0, 1e-7, 9e-5, 1e-3, 1, 3};
    uint64_t random = 1;
    for (int i = 0; i < LENGTH(angles); i++) {
        double *x = random_values(&random, CAMERA_SIZE + POINT_SIZE), observed[2] = {}, r[2], up[2],
               down[2];
        double analytic[2 * (CAMERA_SIZE + POINT_SIZE)], numeric[LENGTH(analytic)];
        for (int j = 0; j < 3; j++) x[j] *= angles[i];
        x[5] -= 4;
        x[6] += 3;
        const double *parameters[] = {x, x + CAMERA_SIZE};
        reprojection_error(observed, parameters, r, analytic);
        for (int j = 0; j < CAMERA_SIZE + POINT_SIZE; j++) {
            x[j] += 1e-6;
            reprojection_error(observed, parameters, up, NULL);
            x[j] -= 2e-6;
            reprojection_error(observed, parameters, down, NULL);
            x[j] += 1e-6;
            for (int k = 0; k < 2; k++)
                numeric[j < CAMERA_SIZE ? k * CAMERA_SIZE + j : CAMERA_SIZE + k * POINT_SIZE + j] =
                    (up[k] - down[k]) / 2e-6;
        }
        CLOSE(analytic, numeric, LENGTH(analytic), 1e-8);
    }
}
