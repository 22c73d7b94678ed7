/* A scene's memory. */
#include "scene.h"

#include "camera.h"

#include <stdlib.h>

#define RESERVE(pointer, count)                                                                    \
    do {                                                                                           \
        void *grown = realloc(pointer, ((size_t)(count) + 1) * sizeof *(pointer));                 \
        if (!grown) return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory for the scene");         \
        (pointer) = grown;                                                                         \
    } while (0)

keel_status scene_reserve(scene *s, scene_list list, int64_t length)
{
    if (list == CAMERA_VALUES) RESERVE(s->cameras, length);
    if (list == POINT_VALUES) RESERVE(s->points, length);
    if (list != OBSERVATIONS) return KEEL_OK;
    RESERVE(s->camera_of, length);
    RESERVE(s->point_of, length);
    RESERVE(s->pixels, PIXEL_SIZE * length);
    return KEEL_OK;
}

int64_t scene_length(const scene *s, scene_list list)
{
    return list == OBSERVATIONS    ? s->observation_count
           : list == CAMERA_VALUES ? CAMERA_SIZE * s->camera_count
                                   : POINT_SIZE * s->point_count;
}

void scene_release(scene *s)
{
    free(s->camera_of);
    free(s->point_of);
    free(s->pixels);
    free(s->cameras);
    free(s->points);
    *s = (scene){};
}
