/* How row blocks of any shape are stored, for kernels that are compiled for none.
 *
 * A band is up to 8 rows with the same columns, stored row-major: so the values of all the bands
 * are in CRS order. A strip is one column of a band. A team of threads shares each band, strip by
 * strip. A band that is too long for its team is cut into pieces, which get a whole warp each.
 *
 * A scalar matrix is plain CRS: each row is a band, and each strip has its column. Otherwise there
 * is one index for each cell, and a bit for each strip that says whether a cell starts there. */
#ifndef KEEL_SPARSE_KERNELS_BANDS_H
#define KEEL_SPARSE_KERNELS_BANDS_H

#include "core/kernel.h"

enum { KEEL__PIECE_STRIPS = 512 };

typedef struct keel__piece {
    int32_t band, index;
} keel__piece;

typedef struct keel__bands {
    int64_t count, strips, entries;
    void *values;
    keel__offsets strip; /* each band's first, and the end */
    uint32_t *column;    /* of each strip; or of each cell, less its first strip, modulo 2^32 */

    /* Not in a scalar matrix: */
    keel__offsets value; /* each band's first; as wide as `strip` */
    int32_t *row;
    unsigned char *height;
    uint32_t *cell_starts; /* a word for every 32 strips */
    int32_t *cells_before; /* that word */

    /* Where each cell is among the caller's values. NULL if they are in this order, from here on:
     */
    keel__offsets source;
    int64_t first_value;

    int longest; /* strips in a band that is not cut */
    int64_t piece_count;
    keel__piece *pieces;
    double *piece_sums; /* [piece][row] */
} keel__bands;

/* A band kernel's shape has the greatest height, an e_cell of -1 if the matrix has no E, a
 * width[0] of 1 if it is scalar, and teams of 2 to the power of width[1]. */
KEEL_INLINE bool keel__is_scalar(const keel__shape *shape)
{
    return shape->width[0] == 1;
}

#endif
