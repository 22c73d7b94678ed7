/* The bundle suite: the time until the cost is within 0.1% of the lowest that any solver reached.
 */
#include "bundle.h"

#include "files.h"

#include "split_camera.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char camera_source[], split_camera_source[];

static void reset(const bundle_problem *p)
{
    const scene *s = p->s;
    memcpy(p->cameras, s->cameras, (size_t)s->camera_count * CAMERA_SIZE * sizeof(double));
    memcpy(p->points, s->points, (size_t)s->point_count * POINT_SIZE * sizeof(double));
    for (int64_t c = 0; c < s->camera_count; c++) {
        const double *camera = s->cameras + CAMERA_SIZE * c;
        memcpy(p->poses + POSE_SIZE * c, camera, POSE_SIZE * sizeof(double));
        memcpy(p->lens_values + LENS_SIZE * c, (double[]){camera[6], camera[7], camera[8], 0},
               LENS_SIZE * sizeof(double));
    }
}

static bool record(void *context, const keel_step *step)
{
    descent *d = context;
    d->cost[d->count] = step->cost;
    d->seconds[d->count++] = step->seconds;
    return true;
}

static keel_status descend(const bench *b, const bundle_problem *p, keel_method method, descent *d)
{
    const scene *s = p->s;
    char *source;
    if (asprintf(&source, "%s\n%s", camera_source, split_camera_source) < 0)
        return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory");
    int32_t *lens_of = host_array(s->observation_count, sizeof *lens_of);
    for (int64_t i = 0; p->lenses && i < s->observation_count; i++)
        lens_of[i] = (int32_t)(s->camera_of[i] % p->lenses);
    keel_parameters sets[] = {{{s->point_count, POINT_SIZE}, p->points},
                              {{s->camera_count, CAMERA_SIZE}, p->cameras},
                              {{p->lenses, LENS_SIZE}, p->lens_values}};
    keel_residuals observations = {
        {s->observation_count, PIXEL_SIZE, 2, {1, 0}, {s->camera_of, s->point_of}},
        {reprojection_error, source, "reprojection_error"},
        PIXEL_SIZE,
        s->pixels,
        p->loss};
    if (p->lenses) {
        sets[1] = (keel_parameters){{s->camera_count, POSE_SIZE}, p->poses};
        observations.rows = (keel_row_group){
            s->observation_count, PIXEL_SIZE, 3, {0, 1, 2}, {s->point_of, s->camera_of, lens_of}};
        observations.model = (keel_model){split_camera_error, source, "split_camera_error"};
    }
    keel_status status = KEEL_OK;
    for (int warm = 0; warm < 2 && (status == KEEL_OK || status == KEEL_ERR_CONVERGENCE); warm++) {
        keel_minimize_options options = {warm ? MOST_STEPS : 1, .method = method,
                                         .progress = record, .progress_context = d};
        reset(p);
        d->count = 0;
        status = keel_minimize(b->stream, &(keel_problem){LENGTH(sets), 1, sets, &observations},
                               &options, NULL);
    }
    free(source);
    free(lens_of);
    return status == KEEL_ERR_CONVERGENCE ? KEEL_OK : status;
}

/* Infinite if it never got there. */
static double seconds_to(const descent *d, double cost)
{
    for (int i = 0; i < d->count; i++)
        if (d->cost[i] <= cost) return d->seconds[i];
    return INFINITY;
}

static keel_status compare(const bench *b, const char *label, const bundle_problem *p)
{
    enum { DEFAULT, DENSE, PEERS };
    descent runs[PEERS + CERES_SOLVERS] = {};
    const char *peers[CERES_SOLVERS] = {};
    double linear_seconds = INFINITY, lowest = INFINITY;
    KEEL_PASS(descend(b, p, KEEL_METHOD_AUTO, &runs[DEFAULT]));
    if (p->s->camera_count <= 100) KEEL_PASS(descend(b, p, KEEL_METHOD_DENSE_SCHUR, &runs[DENSE]));
#ifdef BENCH_CERES
    for (int i = 0;
         !b->device.sm_version && !b->alone && i < (p->s->camera_count <= 500 ? CERES_SOLVERS : 2);
         i++) {
        double seconds;
        reset(p);
        peers[i] = ceres_descend(p, i, b->device.processors, &runs[PEERS + i], &seconds);
        linear_seconds = fmin(linear_seconds, seconds);
    }
#endif
    for (const descent *d = runs; d < runs + LENGTH(runs); d++)
        for (int i = 0; i < d->count; i++) lowest = fmin(lowest, d->cost[i]);
    for (int run = DEFAULT; run < PEERS && runs[run].count > 0; run++) {
        result r = {"bundle", run == DENSE ? "dense_schur" : "minimize", label,
                    2 * p->s->observation_count, seconds_to(&runs[run], 1.001 * lowest)};
        for (int i = 0; i < CERES_SOLVERS && peers[i]; i++)
            offer_peer(&r, peers[i], seconds_to(&runs[PEERS + i], 1.001 * lowest));
        report(b, &r);
    }
    if (isfinite(linear_seconds) && !b->json)
        printf("         Ceres' fastest linear solver takes %.3f ms a step\n",
               1e3 * linear_seconds);
    return KEEL_OK;
}

/* Without a recipe, the label is a file. */
static keel_status time_scene(const bench *b, const char *label, const scene_recipe *recipe)
{
    scene s = {};
    keel_status status = recipe ? scene_generate(recipe, &s) : scene_read(label, &s);
    bundle_problem p = {&s,
                        recipe ? recipe->lenses : 0,
                        recipe && recipe->outliers > 0 ? KEEL_LOSS_HUBER : KEEL_LOSS_SQUARED,
                        host_array(s.camera_count, CAMERA_SIZE * sizeof(double)),
                        host_array(s.point_count, POINT_SIZE * sizeof(double)),
                        host_array(s.camera_count, POSE_SIZE * sizeof(double)),
                        host_array(s.camera_count, LENS_SIZE * sizeof(double))};
    if (status == KEEL_OK) status = compare(b, label, &p);
    free(p.cameras);
    free(p.points);
    free(p.poses);
    free(p.lens_values);
    scene_release(&s);
    return status;
}

keel_status suite_bundle(const bench *b)
{
    static const struct {
        const char *label;
        scene_recipe recipe;
    } scenes[] = {{"16 cameras", {16, 20000, 3.8, 1}},
                  {"sequence", {300, 30000, 5, 2, SEQUENCE}},
                  {"collection", {400, 40000, 5, 3, COLLECTION}},
                  {"outliers", {100, 20000, 5, 4, .outliers = 0.05}},
                  {"poor start", {100, 20000, 5, 5, .disturbance = 10}},
                  {"shared lenses", {200, 30000, 5, 6, .lenses = 4}},
                  {"long sequence", {3000, 500000, 6, 7, SEQUENCE}},
                  {"large collection", {4000, 1000000, 5, 8, COLLECTION}},
                  {"many shared lenses", {2000, 500000, 5, 9, .lenses = 20}}};
    if (b->bal) return time_scene(b, b->bal, NULL);
    for (int i = 0; i < LENGTH(scenes); i++) {
        scene_recipe recipe = scenes[i].recipe;
        recipe.points = llround((double)recipe.points * b->scale);
        if (2 * (double)recipe.points * recipe.mean_track <= (double)b->largest &&
            matches(b->only_cases, scenes[i].label))
            KEEL_PASS(time_scene(b, scenes[i].label, &recipe));
    }
    return KEEL_OK;
}
