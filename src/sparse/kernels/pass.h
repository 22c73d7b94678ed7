/* One pass over a matrix A = [E F], by a kernel for its tiles and one for its bands.
 * M = T^T T is the inverse of E^T E + De^2. */
#ifndef KEEL_SPARSE_KERNELS_PASS_H
#define KEEL_SPARSE_KERNELS_PASS_H

#include "sparse/kernels/bands.h"
#include "sparse/kernels/side.h"
#include "sparse/kernels/tiles.h"

/* Where totals go: y = alpha total + beta y + d x. A total that one tile or band completes goes
 * straight there. The others gather in `sums`, which are folded after the pass. */
typedef struct keel__target {
    keel__reals y; /* NULL if they are not wanted */
    double alpha, beta;
    keel__sums sums;
    keel__reals d, x; /* NULL for no such term */
    bool d_twice;
    bool triangles; /* of the side's diagonal blocks, and not its columns */
    bool solve;     /* in split E blocks, y is then multiplied by M */
} keel__target;

KEEL_INLINE bool keel__is_plain(const keel__target *to)
{
    return !to->y.f32 && to->beta == 0 && !to->d.at;
}

KEEL_INLINE void keel__emit(const keel__target *to, int64_t i, double total)
{
    double y = to->alpha * total + keel__scaled(to->beta, to->y, i);
    if (to->d.at) {
        double d = keel__real(to->d, i);
        y += keel__real(to->x, i) * d * (to->d_twice ? d : 1);
    }
    keel__set_real(to->y, i, y);
}

/* y = scale A x + *keep times the pass's y, which lies elsewhere. */
typedef struct keel__recurrence {
    double *y;
    double scale;
    const double *keep;
} keel__recurrence;

typedef struct keel__pass {
    keel__side side[KEEL__SIDES];
    const void *x[KEEL__SIDES]; /* over columns; a side without one is passed over */
    const void *y;              /* over rows; it and x have the shape's precision */
    const double *t;            /* E's triangles T */
    keel__target rows, out[KEEL__SIDES], second[KEEL__SIDES];
    keel__recurrence next;
} keel__pass;

typedef struct keel__tile_args {
    keel__tiles tiles;
    keel__pass pass;
} keel__tile_args;

typedef struct keel__band_args {
    keel__bands bands;
    bool in_pieces;
    keel__pass pass;
} keel__band_args;

/* rows = A x. A piece leaves its sums for band_totals, which adds them up and, if there is no
 * target, gives each piece the totals. */
KEEL__DECLARE_KERNEL(tile_multiply, keel__tile_args);
KEEL__DECLARE_KERNEL(band_multiply, keel__band_args);
KEEL__DECLARE_KERNEL(band_totals, keel__band_args);

/* rows = the squared norms of a scalar matrix's rows, in the same way. */
KEEL__DECLARE_KERNEL(band_row_squares, keel__band_args);

/* out = A^T y. The last two also give second = the squared column norms, and need no y. */
KEEL__DECLARE_KERNEL(tile_transpose, keel__tile_args);
KEEL__DECLARE_KERNEL(tile_squares, keel__tile_args);
KEEL__DECLARE_KERNEL(band_transpose, keel__band_args);

/* out = A^T A x. Pieces take A x from band_totals. */
KEEL__DECLARE_KERNEL(tile_normal, keel__tile_args);
KEEL__DECLARE_KERNEL(band_normal, keel__band_args);

/* The same, with `next` in place of A x. */
KEEL__DECLARE_KERNEL(tile_recur, keel__tile_args);
KEEL__DECLARE_KERNEL(band_recur, keel__band_args);

/* out = the diagonal blocks of A^T A, as triangles. */
KEEL__DECLARE_KERNEL(tile_gram_e, keel__tile_args);
KEEL__DECLARE_KERNEL(tile_gram_f, keel__tile_args);
KEEL__DECLARE_KERNEL(band_gram, keel__band_args);

/* out[E] = E^T F xf */
KEEL__DECLARE_KERNEL(tile_couple, keel__tile_args);

/* out[F] = F^T (F xf + E xe) with xe = -M E^T F xf, which is given only for the split blocks. */
KEEL__DECLARE_KERNEL(tile_schur, keel__tile_args);

/* out[F] = F^T E xe, and second[F] = the diagonal blocks of F^T (I - E M E^T) F, taken row block by
 * row block. */
KEEL__DECLARE_KERNEL(tile_eliminate, keel__tile_args);
KEEL__DECLARE_KERNEL(band_eliminate, keel__band_args);

/* Empties the sums into their targets. Items are F's sums, and then the E blocks that no tile owns.
 */
typedef struct keel__fold_args {
    keel__target to[KEEL__SIDES];
    int64_t f_count;
    keel__side e;
    const int32_t *unowned;
    const double *t;
} keel__fold_args;
KEEL__DECLARE_KERNEL(fold, keel__fold_args);

#endif
