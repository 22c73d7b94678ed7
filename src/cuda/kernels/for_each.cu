/* The GPU side of keel_for_each(). The model is the text that KEEL_RANGE_KERNEL made. */
#include "core/entry.h"

#include <keel/device/rows.h>

namespace keel__user
{
#include "model"
}

KEEL__DECLARE_KERNEL(for_each, keel__user::arguments);

KEEL_INLINE void for_each(const keel__user::arguments *a, const keel__shape *shape, int64_t i,
                          keel__part *part)
{
    keel__user::body(i, a);
}
KEEL__KERNEL(for_each, 0)
