/* Fits a curve to samples of which a tenth are wild, and checks that it finds the true one.
 * usage: curve_fit [DEVICE] */
#include "model.h"
#include "program.h"
#include "random.h"

#include <stdio.h>

enum { SAMPLES = 20000 };

extern const char oscillation_source[]; /* model.h, embedded by the build */

static keel_status fit(keel_stream *stream)
{
    static const double truth[] = {2, 0.3, 4, -1};
    static double samples[SAMPLES][2];
    static const int32_t the_one_block[SAMPLES];
    uint64_t random = 1;
    for (int i = 0; i < SAMPLES; i++) {
        double t = 5.0 * i / SAMPLES, y;
        oscillation((double[]){t, 0}, (const double *[]){truth}, &y, NULL);
        samples[i][0] = t;
        samples[i][1] =
            y + random_normal(&random, 0.01) + (i % 10 == 0 ? random_between(&random, 1, 20) : 0);
    }

    double p[] = {1, 1, 3.5, 0};
    const keel_parameters parameters = {{1, 4}, p};
    const keel_residuals residuals = {.rows = {SAMPLES, 1, 1, {0}, {the_one_block}},
                                      .model = {oscillation, oscillation_source, "oscillation"},
                                      .data_size = 2,
                                      .data = samples[0],
                                      .loss = KEEL_LOSS_CAUCHY,
                                      .loss_scale = 0.05};
    keel_minimize_summary summary;
    KEEL_PASS(
        keel_minimize(stream, &(keel_problem){1, 1, &parameters, &residuals}, NULL, &summary));

    printf("after %d steps: y = %.4f exp(-%.4f t) cos(%.4f t) %+.4f\n", summary.steps, p[0], p[1],
           p[2], p[3]);
    for (int j = 0; j < LENGTH(p); j++)
        if (!(fabs(p[j] - truth[j]) < 2e-3))
            return KEEL_FAIL(KEEL_ERR_NUMERIC, "parameter %d should be %g", j, truth[j]);
    return KEEL_OK;
}

int main(int argc, char **argv)
{
    return run_on_device(argc > 1 ? argv[1] : "auto", fit);
}
