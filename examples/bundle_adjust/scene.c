/* A scene's memory, and its files. */
#include "scene.h"

#include "camera.h"

#include <inttypes.h>
#include <stdlib.h>

#define RESERVE(pointer, count)                                                                    \
    do {                                                                                           \
        void *grown = realloc(pointer, ((size_t)(count) + 1) * sizeof *(pointer));                 \
        if (!grown) return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory for the scene");         \
        (pointer) = grown;                                                                         \
    } while (0)

keel_status scene_reserve_values(double **values, int64_t count)
{
    RESERVE(*values, count);
    return KEEL_OK;
}

keel_status scene_reserve_observations(scene *s, int64_t count)
{
    RESERVE(s->camera_of, count);
    RESERVE(s->point_of, count);
    return scene_reserve_values(&s->pixels, PIXEL_SIZE * count);
}

void scene_release(scene *s)
{
    free(s->camera_of);
    free(s->point_of);
    free(s->pixels);
    free(s->cameras);
    free(s->points);
    *s = (scene){0};
}

/* Arrays grow with what the file holds, so a header cannot make them large by itself. */
static int64_t grow(int64_t room, int64_t promised)
{
    return promised < 4 * room + 4096 ? promised : 4 * room + 4096;
}

static keel_status read_observations(keel_reader *reader, scene *s)
{
    for (int64_t i = 0, room = 0; i < s->observation_count; i++) {
        if (i == room) {
            room = grow(room, s->observation_count);
            KEEL_PASS(scene_reserve_observations(s, room));
        }
        int64_t camera, point;
        KEEL_PASS(keel_reader_integer(reader, "an observation's camera", 0, s->camera_count - 1,
                                      &camera));
        KEEL_PASS(
            keel_reader_integer(reader, "an observation's point", 0, s->point_count - 1, &point));
        KEEL_PASS(keel_reader_real(reader, "an observation's x", &s->pixels[2 * i]));
        KEEL_PASS(keel_reader_real(reader, "an observation's y", &s->pixels[2 * i + 1]));
        s->camera_of[i] = (int32_t)camera;
        s->point_of[i] = (int32_t)point;
    }
    return KEEL_OK;
}

static keel_status read_values(keel_reader *reader, const char *what, int64_t count,
                               double **values)
{
    for (int64_t i = 0, room = 0; i < count; i++) {
        if (i == room) {
            room = grow(room, count);
            KEEL_PASS(scene_reserve_values(values, room));
        }
        KEEL_PASS(keel_reader_real(reader, what, &(*values)[i]));
    }
    return KEEL_OK;
}

keel_status scene_read(const char *path, scene *s)
{
    keel_status status;
    keel_reader *reader = NULL;
    int next;
    KEEL_TRY(keel_reader_open(path, &reader));
    KEEL_TRY(keel_reader_integer(reader, "the number of cameras", 1, INT32_MAX, &s->camera_count));
    KEEL_TRY(keel_reader_integer(reader, "the number of points", 1, INT32_MAX, &s->point_count));
    KEEL_TRY(keel_reader_integer(reader, "the number of observations", 0, INT32_MAX,
                                 &s->observation_count));
    KEEL_TRY(read_observations(reader, s));
    KEEL_TRY(
        read_values(reader, "a camera's parameter", CAMERA_SIZE * s->camera_count, &s->cameras));
    KEEL_TRY(read_values(reader, "a point's coordinate", POINT_SIZE * s->point_count, &s->points));
    KEEL_TRY(keel_reader_peek(reader, true, &next));
    if (next != -1)
        status = keel_reader_fail(reader, "there is more data than the header's counts allow");
done:
    keel_reader_close(reader);
    return status;
}

keel_status scene_write(const char *path, const scene *s)
{
    keel_status status;
    keel_writer *writer = NULL;
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(keel_writer_print(writer, "%" PRId64 " %" PRId64 " %" PRId64 "\n", s->camera_count,
                               s->point_count, s->observation_count));
    for (int64_t i = 0; i < s->observation_count; i++)
        KEEL_TRY(keel_writer_print(writer, "%d %d %.17g %.17g\n", s->camera_of[i], s->point_of[i],
                                   s->pixels[2 * i], s->pixels[2 * i + 1]));
    for (int64_t i = 0; i < CAMERA_SIZE * s->camera_count; i++)
        KEEL_TRY(keel_writer_print(writer, "%.17g\n", s->cameras[i]));
    for (int64_t i = 0; i < POINT_SIZE * s->point_count; i++)
        KEEL_TRY(keel_writer_print(writer, "%.17g\n", s->points[i]));
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}

/* The centre is -R^T t. */
static void camera_centre(const double *camera, double *centre)
{
    double angle =
        sqrt(camera[0] * camera[0] + camera[1] * camera[1] + camera[2] * camera[2]) + 1e-100;
    const double minus_t[] = {-camera[3], -camera[4], -camera[5]};
    twist(camera, -sin(angle) / angle, 2 * pow(sin(angle / 2) / angle, 2), minus_t, centre);
}

keel_status scene_write_cloud(const char *path, const scene *s)
{
    keel_status status;
    keel_writer *writer = NULL;
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(keel_writer_print(
        writer,
        "ply\nformat ascii 1.0\nelement vertex %" PRId64 "\n"
        "property double x\nproperty double y\nproperty double z\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
        s->point_count + s->camera_count));
    for (int64_t i = 0; i < s->point_count + s->camera_count; i++) {
        double centre[3];
        const double *at = i < s->point_count ? s->points + POINT_SIZE * i : centre;
        if (at == centre) camera_centre(s->cameras + CAMERA_SIZE * (i - s->point_count), centre);
        KEEL_TRY(keel_writer_print(writer, "%.12g %.12g %.12g 255 %s\n", at[0], at[1], at[2],
                                   at == centre ? "0 0" : "255 255"));
    }
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}
