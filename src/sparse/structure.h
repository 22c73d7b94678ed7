/* Descriptions of a matrix, checked and brought to the device. */
#ifndef KEEL_SPARSE_STRUCTURE_H
#define KEEL_SPARSE_STRUCTURE_H

#include "sparse/kernels/structure.h"
#include "sparse/order.h"

#include <keel/structure.h>

/* sides.c */

/* Adds blocks of one width to a side that began as zeros. */
void keel__side_add(keel__side *side, int64_t blocks, int width);

/* Makes the tables of a side whose widths differ, given its blocks on the host. */
keel_status keel__side_index(keel__arrays *arrays, keel__side *side, const keel_block *blocks);

/* Adds the table over columns, which a mere description does not pay for. */
keel_status keel__side_index_columns(keel__arrays *arrays, keel__side *side);

/* The bits of the sides that are not in the part. */
keel_status keel__left_out_of(keel_part part, int *left_out);

/* structure.c */

keel_status keel__count_check(int64_t count, const char *what);

/* The sides' tables go in `kept`, and all else in `temporary`. Set s->by_rows first. Waits. */
keel_status keel__structure_take(keel__arrays *kept, keel__arrays *temporary,
                                 const keel_structure *given, keel__structure *s,
                                 keel_structure_info *info);

#endif
