#include "memory/kernels/rows.h"

#include "core/entry.h"

#define COPY_WORDS(type)                                                                           \
    if (shape->width[0] == sizeof(type)) {                                                         \
        type word[KEEL__WORDS_EACH];                                                               \
        KEEL__UNROLLED (u, KEEL__WORDS_EACH) word[u] = ((const type *)a->from)[from[u]];           \
        KEEL__UNROLLED (u, KEEL__WORDS_EACH) ((type *)a->to)[to[u]] = word[u];                     \
    }

/* No branch may come between the loads, so an item that runs past the end takes its own again. */
KEEL_INLINE void copy_rows(const keel__copy_rows_args *a, const keel__shape *shape, int64_t i,
                           keel__part *part)
{
    int64_t from[KEEL__WORDS_EACH], to[KEEL__WORDS_EACH];
    KEEL__UNROLLED (u, KEEL__WORDS_EACH) {
        int64_t k = i + u * a->items < a->words ? i + u * a->items : i,
                row = keel__quotient(k, a->width), column = k - row * a->width;
        from[u] = row * a->from_pitch + column;
        to[u] = row * a->to_pitch + column;
    }
    COPY_WORDS(unsigned char)
    COPY_WORDS(uint16_t)
    COPY_WORDS(uint32_t)
    COPY_WORDS(uint64_t)
}
KEEL__IN_STEP_KERNEL(copy_rows, KEEL__LIGHT)
