/* S = F^T F - Z^T Z + Df^2, with Z = T E^T F, as sums of products of strips. A strip of F meets
 * those of its own band, and a strip of Z those of its E block. */
#ifndef KEEL_SPARSE_KERNELS_EXPLICIT_H
#define KEEL_SPARSE_KERNELS_EXPLICIT_H

#include "sparse/kernels/side.h"

typedef struct keel__strip_place {
    int32_t column, first, end; /* of its band's strips; all -1 in padding */
} keel__strip_place;

typedef struct keel__explicit_args {
    int64_t strips, coupled; /* all, and those of F in a band with an E cell */
    int64_t height, e_width; /* the greatest */
    int64_t stride;          /* of S */
    keel__side e;
    keel__strip_place *place;
    double *values;    /* [strip][row] */
    uint32_t *e_strip; /* at a band's first strip: where its E cell starts */
    int32_t *key;      /* the E block that a strip is coupled to, or their number */

    /* For the coupled strips, by E block: */
    int32_t *order, *e_block, *column;
    int32_t *start; /* of each E block */
    double *z;      /* [strip][row of Z] */

    const double *t;
    keel__sums sums;
} keel__explicit_args;
KEEL__DECLARE_KERNEL(strips_find_e, keel__explicit_args);
KEEL__DECLARE_KERNEL(strips_key, keel__explicit_args);
KEEL__DECLARE_KERNEL(strips_list, keel__explicit_args);
KEEL__DECLARE_KERNEL(strips_start, keel__explicit_args); /* over E blocks, and one more */
KEEL__DECLARE_KERNEL(strips_couple, keel__explicit_args);
KEEL__DECLARE_KERNEL(add_f_pairs, keel__explicit_args);
KEEL__DECLARE_KERNEL(add_z_pairs, keel__explicit_args);

#endif
