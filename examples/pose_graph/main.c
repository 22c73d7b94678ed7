/* Recovers a spiral path from its relative poses, starting from one that has drifted, and checks
 * it. usage: pose_graph [DEVICE] */
#include "model.h"
#include "program.h"
#include "random.h"

#include <stdio.h>
#include <string.h>

enum { TURN = 50, POSES = 20 * TURN, EDGES = 2 * POSES - 1 - TURN };

extern const char pose_source[]; /* model.h, embedded by the build */

static double truth[POSES][POSE_SIZE], poses[POSES][POSE_SIZE], measured[EDGES][POSE_SIZE];
static int32_t from[EDGES], to[EDGES];

/* Each pose is tied to the one before, and to the one a turn before. */
static void survey(void)
{
    uint64_t random = 1;
    double drift[STEP_SIZE] = {};
    for (int i = 0, edge = 0; i < POSES; i++) {
        double angle = 2 * M_PI * i / TURN;
        const double level[] = {10 * cos(angle), 10 * sin(angle), 0.02 * i, 0, 0,
                                sin(angle / 2),  cos(angle / 2)};
        move_pose(level, (double[]){0, 0, 0, 0.3 * sin(i), 0.2, 0}, truth[i]);
        move_pose(truth[i], drift, poses[i]);
        for (int j = 0; j < STEP_SIZE; j++) drift[j] += random_normal(&random, j < 3 ? 0.05 : 0.01);
        for (int back = 1; back <= i && back <= TURN; back *= TURN, edge++) {
            from[edge] = i - back, to[edge] = i;
            relative_pose(truth[i - back], truth[i], measured[edge]);
        }
    }
}

static keel_status recover(keel_stream *stream)
{
    static const uint16_t constant[POSES] = {
        KEEL_ALL_CONSTANT}; /* the first pose anchors the rest */
    survey();
    const keel_parameters parameters = {.columns = {POSES, STEP_SIZE},
                                        .values = poses[0],
                                        .constant = constant,
                                        .stored_width = POSE_SIZE,
                                        .update = {move_pose, pose_source, "move_pose"}};
    const keel_residuals edges = {.rows = {EDGES, STEP_SIZE, 2, {0, 0}, {from, to}},
                                  .model = {pose_error, pose_source, "pose_error"},
                                  .data_size = POSE_SIZE,
                                  .data = measured[0]};
    keel_minimize_summary summary;
    KEEL_PASS(keel_minimize(stream, &(keel_problem){1, 1, &parameters, &edges}, NULL, &summary));

    double worst = 0;
    for (int i = 0; i < POSES; i++)
        for (int j = 0; j < POSE_SIZE; j++) worst = fmax(worst, fabs(poses[i][j] - truth[i][j]));
    printf("after %d steps the cost is %.3g, from %.3g, and no number is off by more than %.3g\n",
           summary.steps, summary.final_cost, summary.initial_cost, worst);
    return worst < 1e-5 ? KEEL_OK : KEEL_FAIL(KEEL_ERR_NUMERIC, "the path is not the true one");
}

int main(int argc, char **argv)
{
    return run_on_device(argc > 1 ? argv[1] : "auto", recover);
}
