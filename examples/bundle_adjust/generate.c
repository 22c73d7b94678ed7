/* A synthetic scene: cameras on a circle look in at a tower of points. As in photo collections,
 * most points are seen a few times and a few by very many cameras. */
#include "camera.h"
#include "random.h"
#include "scene.h"

#include <inttypes.h>

static const double pixel_noise = 0.5;

static void place_camera(uint64_t *random, double bearing, double *camera)
{
    /* The rotation turns the bearing onto the z axis; the camera looks down -z. */
    const double mean[CAMERA_SIZE] = {0, -bearing, 0, 0, 0, -20, 1000, 0, 0};
    const double deviation[CAMERA_SIZE] = {0.05, 0.02, 0.05, 1, 1, 1.5, 100, 0.02, 0};
    for (int j = 0; j < CAMERA_SIZE; j++) camera[j] = mean[j] + random_normal(random, deviation[j]);
}

static void place_point(uint64_t *random, double bearing, double *point)
{
    double radius = random_between(random, 3, 8);
    bearing += random_normal(random, 0.25);
    point[0] = radius * sin(bearing);
    point[1] = random_between(random, -4, 4);
    point[2] = radius * cos(bearing);
}

/* Two, and a Pareto tail. */
static int64_t track_length(uint64_t *random, double mean, int64_t cameras)
{
    double tail = 1.5 * (mean - 2) * (pow(random_between(random, 0, 1), -0.4) - 1);
    return (int64_t)fmin(2 + tail + random_between(random, 0, 1), fmax(2, (double)cameras / 3));
}

static void observe(uint64_t *random, scene *s, double outliers, int64_t camera, int64_t slot)
{
    int64_t i = s->observation_count++;
    double noise[PIXEL_SIZE];
    bool wild = outliers > 0 && random_between(random, 0, 1) < outliers;
    for (int j = 0; j < PIXEL_SIZE; j++) noise[j] = random_normal(random, wild ? 30 : pixel_noise);
    const double *parameters[] = {s->cameras + CAMERA_SIZE * camera, s->points + POINT_SIZE * slot};
    reprojection_error(noise, parameters, s->pixels + PIXEL_SIZE * i, NULL);
    s->camera_of[i] = (int32_t)camera;
    s->point_of[i] = (int32_t)slot;
}

static void disturb(uint64_t *random, scene *s, int64_t first_point, double by)
{
    const double deviation[CAMERA_SIZE] = {2e-3, 2e-3, 2e-3, 0.03, 0.03, 0.03, 5, 0.01, 0};
    for (int64_t i = 0; i < CAMERA_SIZE * s->camera_count; i++)
        s->cameras[i] += random_normal(random, by * deviation[i % CAMERA_SIZE]);
    for (int64_t i = -POINT_SIZE * first_point; i < POINT_SIZE * s->point_count; i++) {
        double shift = random_normal(random, by * 0.05);
        if (i >= 0) s->points[i] += shift;
    }
}

static void observe_track(uint64_t *random, const scene_recipe *recipe, scene *s, int64_t point,
                          int64_t slot, int64_t track)
{
    /* One camera from each of `track` stretches, so that none repeats. */
    int64_t cameras = recipe->cameras, stretch = recipe->layout == SEQUENCE ? 1
                                                 : recipe->layout == COLLECTION
                                                     ? cameras / track
                                                     : (cameras / 8 + track) / track;
    int64_t first = (int64_t)((double)point / (double)recipe->points * (double)cameras) -
                    stretch * track / 2 + cameras;
    for (int64_t k = 0; k < track; k++) {
        int64_t camera = recipe->layout == COLLECTION
                             ? k * stretch + (int64_t)(pow(random_between(random, 0, 0.999), 3) *
                                                       (double)stretch)
                             : first + k * stretch + random_below(random, stretch);
        observe(random, s, recipe->outliers, camera % cameras, slot);
    }
}

keel_status scene_generate(const scene_recipe *recipe, scene *s)
{
    int64_t cameras = recipe->cameras, points = recipe->points;
    double mean_track = recipe->mean_track;
    uint64_t seed = recipe->seed;
    if (cameras < 2 || cameras > INT32_MAX || points < 1 || !(mean_track >= 2) ||
        (double)points * mean_track > 1e9)
        return KEEL_FAIL(KEEL_ERR_ARG,
                         "a scene needs 2 cameras or more, a point, a mean track of 2 "
                         "or more, and at most a billion observations");
    keel_device_properties cpu;
    KEEL_PASS(keel_device_get_properties(KEEL_CPU, &cpu));
    uint64_t *random = &seed;
    int shares = recipe->shares > 0 ? recipe->shares : 1;
    int64_t first = points * recipe->share / shares,
            kept = points * (recipe->share + 1) / shares - first;
    if (8.0 * CAMERA_SIZE * (double)cameras + 24 * (1 + mean_track) * (double)kept >
        (double)cpu.memory_bytes)
        return KEEL_FAIL(KEEL_ERR_MEMORY, "such a scene does not fit in %.1f GiB of memory",
                         (double)cpu.memory_bytes / (1 << 30));
    *s = (scene){.camera_count = cameras, .point_count = kept};
    KEEL_PASS(scene_reserve(s, OBSERVATIONS, 0));
    KEEL_PASS(scene_reserve(s, CAMERA_VALUES, CAMERA_SIZE * cameras));
    KEEL_PASS(scene_reserve(s, POINT_VALUES, POINT_SIZE * (kept + 1)));
    for (int64_t c = 0; c < cameras; c++)
        place_camera(random, 2 * M_PI * ((double)c / (double)cameras - 0.5),
                     s->cameras + CAMERA_SIZE * c);

    for (int64_t c = 0; recipe->lenses > 0 && c < cameras; c++)
        for (int j = 6; j < CAMERA_SIZE; j++)
            s->cameras[CAMERA_SIZE * c + j] = s->cameras[CAMERA_SIZE * (c % recipe->lenses) + j];

    /* The other shares' points are made too, in a spare slot, to use up the same random numbers. */
    for (int64_t p = 0, room = 0; p < points; p++) {
        int64_t slot = p >= first && p < first + kept ? p - first : kept;
        double turn = (double)p / (double)points;
        place_point(random, 2 * M_PI * (turn - 0.5), s->points + POINT_SIZE * slot);
        int64_t track = track_length(random, mean_track, cameras);
        if (s->observation_count + track > room) {
            room = 2 * room + track;
            KEEL_PASS(scene_reserve(s, OBSERVATIONS, room));
        }
        observe_track(random, recipe, s, p, slot, track);
        if (slot == kept) s->observation_count -= track;
    }
    disturb(random, s, first, recipe->disturbance > 0 ? recipe->disturbance : 1);
    return KEEL_OK;
}
