#include "files.h"
#include "ranks.h"

int ranks_start(void)
{
    return 1;
}

keel_status ranks_first(keel_status (*work)(const void *context), const void *context)
{
    return work(context);
}

keel_status ranks_agree(keel_status status)
{
    return status;
}

keel_status ranks_load(const char *file, scene_recipe recipe, scene *own, scene *whole)
{
    KEEL_PASS(file ? scene_read(file, own) : scene_generate(&recipe, own));
    *whole = (scene){own->camera_count, own->point_count, own->observation_count};
    return KEEL_OK;
}

keel_status ranks_open(device_choice choice, bool, double bytes_moved, keel_stream **stream,
                       keel_reducer *)
{
    return keel_stream_create(choose_device(choice, bytes_moved), stream);
}

keel_status ranks_write(const char *path, const scene *own)
{
    return scene_write(path, own);
}

keel_status ranks_write_cloud(const char *path, const scene *own)
{
    return scene_write_cloud(path, own);
}

void ranks_close(void) {}
