#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    keel_triplets t, again;
    keel_status status = keel_mtx_read(file_of(0, data, size), NULL, &t);
    HOLDS(status == KEEL_OK || status == KEEL_ERR_FORMAT || status == KEEL_ERR_MEMORY);
    for (int64_t k = 0; k < t.count; k++)
        HOLDS(t.row[k] >= 0 && t.row[k] < t.rows && t.col[k] >= 0 && t.col[k] < t.cols &&
              isfinite(t.value[k]));
    if (may_be_shifted(data, size)) {
        keel_status shifted = keel_mtx_read(file_of(1 + size % 5, data, size), NULL, &again);
        HOLDS((shifted == KEEL_OK) == (status == KEEL_OK) && again.count == t.count);
        HOLDS(same_bytes(t.row, again.row, 4 * t.count) &&
              same_bytes(t.col, again.col, 4 * t.count) &&
              same_bytes(t.value, again.value, 8 * t.count));
        keel_triplets_release(&again);
    }
    keel_triplets_release(&t);
    return 0;
}
