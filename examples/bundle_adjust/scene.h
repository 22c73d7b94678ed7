/* A bundle-adjustment problem in host memory. */
#ifndef BUNDLE_ADJUST_SCENE_H
#define BUNDLE_ADJUST_SCENE_H

#include <keel.h>

typedef struct scene {
    int64_t camera_count, point_count, observation_count;
    int32_t *camera_of, *point_of; /* for each observation */
    double *pixels, *cameras, *points;
} scene;

/* Release the scene even if these fail. */
keel_status scene_read(const char *path, scene *s);
keel_status scene_generate(int64_t cameras, int64_t points, double mean_track, uint64_t seed,
                           scene *s);
void scene_release(scene *s);

keel_status scene_write(const char *path, const scene *s);

/* Make room for this many items, keeping the ones that are there. */
keel_status scene_reserve_observations(scene *s, int64_t count);
keel_status scene_reserve_values(double **values, int64_t count);

#endif
