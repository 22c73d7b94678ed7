#include "files.h"

#include "camera.h"
#include "status_line.h"

#include <inttypes.h>

keel_status bal_read_header(keel_reader *reader, int ways, scene *s)
{
    KEEL_PASS(keel_reader_integer(reader, "the number of cameras", 1, INT32_MAX, &s->camera_count));
    KEEL_PASS(keel_reader_integer(reader, "the number of points", 1, INT32_MAX, &s->point_count));
    KEEL_PASS(keel_reader_integer(reader, "the number of observations", 0, INT32_MAX,
                                  &s->observation_count));
    double observations = (double)s->observation_count,
           values = (double)(scene_length(s, CAMERA_VALUES) + scene_length(s, POINT_VALUES));
    return keel_reader_expect(reader, 4 * observations + values,
                              (24 * observations + 8 * values) / ways);
}

keel_table bal_table(const scene *s, scene_list list, int64_t first)
{
    int64_t rows = scene_length(s, list);
    if (list == CAMERA_VALUES)
        return (keel_table){
            "camera parameters", rows, 1, {{"a camera's parameter", s->cameras + first}}};
    if (list == POINT_VALUES)
        return (keel_table){
            "point coordinates", rows, 1, {{"a point's coordinate", s->points + first}}};
    double *pixel = s->pixels + PIXEL_SIZE * first;
    return (keel_table){
        "observations",
        rows,
        4,
        {{"an observation's camera", NULL, s->camera_of + first, 0, s->camera_count - 1},
         {"an observation's point", NULL, s->point_of + first, 0, s->point_count - 1},
         {"an observation's x", pixel, .step = PIXEL_SIZE},
         {"an observation's y", pixel + 1, .step = PIXEL_SIZE}}};
}

keel_status bal_read_end(keel_reader *reader)
{
    int next;
    KEEL_PASS(keel_reader_peek(reader, true, &next));
    return next == -1
               ? KEEL_OK
               : keel_reader_fail(reader, "there is more data than the header's counts allow");
}

/* Arrays grow with what the file holds, so a header cannot make them large by itself. */
static keel_status read_list(keel_reader *reader, scene *s, scene_list list)
{
    int64_t length = scene_length(s, list), done = 0;
    do {
        int64_t room = length < 8 * done + 65536 ? length : 8 * done + 65536;
        KEEL_PASS(scene_reserve(s, list, room));
        keel_table table = bal_table(s, list, done);
        KEEL_PASS(keel_reader_rows(reader, &table, done, room - done));
        done = room;
    } while (done < length);
    return KEEL_OK;
}

keel_status scene_read(const char *path, scene *s)
{
    keel_status status;
    keel_reader *reader = NULL;
    keel_read_options options = showing_progress(path);
    KEEL_TRY(keel_reader_open(path, &options, &reader));
    KEEL_TRY(bal_read_header(reader, 1, s));
    for (scene_list list = 0; list < SCENE_LISTS; list++) KEEL_TRY(read_list(reader, s, list));
    KEEL_TRY(bal_read_end(reader));
done:
    keel_reader_close(reader);
    return status;
}

keel_status bal_write_header(keel_writer *writer, const scene *s)
{
    return keel_writer_print(writer, "%" PRId64 " %" PRId64 " %" PRId64 "\n", s->camera_count,
                             s->point_count, s->observation_count);
}

keel_status scene_write(const char *path, const scene *s)
{
    keel_status status;
    keel_writer *writer = NULL;
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(bal_write_header(writer, s));
    for (scene_list list = 0; list < SCENE_LISTS; list++) {
        keel_table table = bal_table(s, list, 0);
        KEEL_TRY(keel_writer_rows(writer, &table, table.rows));
    }
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}

keel_status cloud_write_header(keel_writer *writer, const scene *s)
{
    return keel_writer_print(
        writer,
        "ply\nformat ascii 1.0\nelement vertex %" PRId64 "\n"
        "property double x\nproperty double y\nproperty double z\n"
        "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n",
        s->point_count + s->camera_count);
}

static keel_status write_vertex(keel_writer *writer, const double *at, const char *colour)
{
    return keel_writer_print(writer, "%.12g %.12g %.12g %s\n", at[0], at[1], at[2], colour);
}

keel_status cloud_write_points(keel_writer *writer, const double *points, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        KEEL_PASS(write_vertex(writer, points + POINT_SIZE * i, "255 255 255"));
    return KEEL_OK;
}

/* A camera's centre is -R^T t. */
keel_status cloud_write_cameras(keel_writer *writer, const scene *s)
{
    for (int64_t i = 0; i < s->camera_count; i++) {
        const double *c = s->cameras + CAMERA_SIZE * i, minus_t[] = {-c[3], -c[4], -c[5]};
        double centre[3], angle = sqrt(c[0] * c[0] + c[1] * c[1] + c[2] * c[2]) + 1e-100;
        twist(c, -sin(angle) / angle, 2 * pow(sin(angle / 2) / angle, 2), minus_t, centre);
        KEEL_PASS(write_vertex(writer, centre, "255 0 0"));
    }
    return KEEL_OK;
}

keel_status scene_write_cloud(const char *path, const scene *s)
{
    keel_status status;
    keel_writer *writer = NULL;
    KEEL_TRY(keel_writer_open(path, &writer));
    KEEL_TRY(cloud_write_header(writer, s));
    KEEL_TRY(cloud_write_points(writer, s->points, s->point_count));
    KEEL_TRY(cloud_write_cameras(writer, s));
    KEEL_TRY(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}
