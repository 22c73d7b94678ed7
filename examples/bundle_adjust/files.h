/* A scene's files: BAL, and PLY to look at. */
#ifndef BUNDLE_ADJUST_FILES_H
#define BUNDLE_ADJUST_FILES_H

#include "scene.h"

KEEL_BEGIN_DECLS

/* Release the scene even if this fails. */
keel_status scene_read(const char *path, scene *s);
keel_status scene_write(const char *path, const scene *s);

/* A point cloud: the points in white, and the cameras in red. */
keel_status scene_write_cloud(const char *path, const scene *s);

/* The parts of those, for a scene that is not in one place. A BAL file is its header and then the
 * lists in turn. */

/* `ways` is the number of machines that will share the scene. */
keel_status bal_read_header(keel_reader *reader, int ways, scene *s);
keel_table bal_table(const scene *s, scene_list list, int64_t first);
keel_status bal_read_end(keel_reader *reader);
keel_status bal_write_header(keel_writer *writer, const scene *s);

keel_status cloud_write_header(keel_writer *writer, const scene *s);
keel_status cloud_write_points(keel_writer *writer, const double *points, int64_t count);
keel_status cloud_write_cameras(keel_writer *writer, const scene *s);

KEEL_END_DECLS
#endif
