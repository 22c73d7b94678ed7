/* A bundle-adjustment problem in host memory. */
#ifndef BUNDLE_ADJUST_SCENE_H
#define BUNDLE_ADJUST_SCENE_H

#include <keel.h>

KEEL_BEGIN_DECLS

typedef struct scene {
    int64_t camera_count, point_count, observation_count;
    int32_t *camera_of, *point_of; /* for each observation */
    double *pixels, *cameras, *points;
} scene;

/* Who sees a point: cameras from a nearby arc, consecutive ones, or any with a few far the most
 * often. */
typedef enum scene_layout { RING, SEQUENCE, COLLECTION } scene_layout;

typedef struct scene_recipe {
    int64_t cameras, points;
    double mean_track;
    uint64_t seed;
    scene_layout layout;
    double outliers;    /* the share of observations that are far off */
    double disturbance; /* of the starting point, over the usual; 0 means 1 */
    int64_t lenses;     /* if not 0, camera c has the f, k1 and k2 of camera c modulo this */
} scene_recipe;

/* Release the scene even if these fail. */
keel_status scene_read(const char *path, scene *s);
keel_status scene_generate(const scene_recipe *recipe, scene *s);
void scene_release(scene *s);

keel_status scene_write(const char *path, const scene *s);

/* A PLY point cloud: the points in white, and the cameras in red. */
keel_status scene_write_cloud(const char *path, const scene *s);

/* Make room for this many items, keeping the ones that are there. */
keel_status scene_reserve_observations(scene *s, int64_t count);
keel_status scene_reserve_values(double **values, int64_t count);

KEEL_END_DECLS
#endif
