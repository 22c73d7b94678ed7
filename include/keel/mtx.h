/* Matrix Market files. <keel/text.h> says what a path may name. */
#ifndef KEEL_MTX_H
#define KEEL_MTX_H

#include <keel/structure.h>
#include <keel/text.h>

KEEL_BEGIN_DECLS

/** Read a real, integer or pattern matrix, in coordinate or array form. Symmetry is expanded.
 *  Release the result with keel_triplets_release(). */
KEEL_API keel_status keel_mtx_read(const char *path, const keel_read_options *options,
                                   keel_triplets *out);

/** Free the arrays that keel_mtx_read() made. */
KEEL_API void keel_triplets_release(keel_triplets *triplets);

/** Write triplets, or a column-major host array, so that they read back bit for bit. */
KEEL_API keel_status keel_mtx_write(const char *path, const keel_triplets *triplets);
KEEL_API keel_status keel_mtx_write_array(const char *path, int64_t rows, int64_t cols,
                                          const double *values);

KEEL_END_DECLS
#endif
