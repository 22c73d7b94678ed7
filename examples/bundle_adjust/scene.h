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
    int share, shares;  /* if there are several, keep just this stretch of the points */
} scene_recipe;

/* Release the scene even if this fails. */
keel_status scene_generate(const scene_recipe *recipe, scene *s);
void scene_release(scene *s);

/* In the order of a BAL file. */
typedef enum scene_list { OBSERVATIONS, CAMERA_VALUES, POINT_VALUES, SCENE_LISTS } scene_list;

int64_t scene_length(const scene *s, scene_list list);

/* Makes room for this many items, keeping the ones that are there. */
keel_status scene_reserve(scene *s, scene_list list, int64_t length);

KEEL_END_DECLS
#endif
