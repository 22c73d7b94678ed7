/* What differs between one process (alone.c) and several (together.c). A process's scene has all
 * the cameras, some of the points, and their observations. Failures are the same in all processes.
 */
#ifndef BUNDLE_ADJUST_RANKS_H
#define BUNDLE_ADJUST_RANKS_H

#include "program.h"
#include "scene.h"

/* From here on only the first process prints. Gives the number of processes. */
int ranks_start(void);

/* Runs in the first process alone. */
keel_status ranks_first(keel_status (*work)(const void *context), const void *context);
keel_status ranks_agree(keel_status status);

/* Reads the file, or without one generates. `whole` gets the counts alone. */
keel_status ranks_load(const char *file, scene_recipe recipe, scene *own, scene *whole);

/* `any_gpu` if the user named a GPU, but not which. */
keel_status ranks_open(device_choice choice, bool any_gpu, double bytes_moved, keel_stream **stream,
                       keel_reducer *reducer);

keel_status ranks_write(const char *path, const scene *own);
keel_status ranks_write_cloud(const char *path, const scene *own);

/* Before the stream is destroyed. */
void ranks_close(void);

#endif
