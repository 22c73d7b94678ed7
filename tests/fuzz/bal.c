#include "files.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    scene s = {}, again = {};
    keel_status status = scene_read(file_of(0, data, size), &s);
    HOLDS(status == KEEL_OK || status == KEEL_ERR_FORMAT || status == KEEL_ERR_MEMORY);
    for (int64_t i = 0; status == KEEL_OK && i < s.observation_count; i++)
        HOLDS(s.camera_of[i] >= 0 && s.camera_of[i] < s.camera_count && s.point_of[i] >= 0 &&
              s.point_of[i] < s.point_count);
    if (may_be_shifted(data, size)) {
        keel_status shifted = scene_read(file_of(1 + size % 5, data, size), &again);
        HOLDS((shifted == KEEL_OK) == (status == KEEL_OK));
        HOLDS(status != KEEL_OK ||
              (same_bytes(s.pixels, again.pixels, 16 * s.observation_count) &&
               same_bytes(s.points, again.points, 8 * scene_length(&s, POINT_VALUES))));
    }
    scene_release(&s);
    scene_release(&again);
    return 0;
}
