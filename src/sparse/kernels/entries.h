/* From entries in any order to CRS with rising columns, and from that to its dense blocks. */
#ifndef KEEL_SPARSE_KERNELS_ENTRIES_H
#define KEEL_SPARSE_KERNELS_ENTRIES_H

#include "sparse/kernels/structure.h"

typedef struct keel__entries {
    int64_t rows, cols, count;
    int32_t *row, *col;
    int32_t *start; /* of each row, once the entries are in order */
} keel__entries;

/* The first of each kind, or KEEL__NONE. */
typedef struct keel__entry_findings {
    uint32_t bad_row, bad_entry, out_of_order;
} keel__entry_findings;

typedef struct keel__entries_args {
    keel__entries e;
    keel__offsets offsets, columns; /* as given; `offsets` is NULL for triplets */
    keel__entry_findings *found;
} keel__entries_args;
KEEL__DECLARE_KERNEL(check_offsets, keel__entries_args);
KEEL__DECLARE_KERNEL(take_entries, keel__entries_args);
KEEL__DECLARE_KERNEL(check_entry_order, keel__entries_args);
KEEL__DECLARE_KERNEL(row_starts, keel__entries_args); /* over rows, and one more */

/* Stored entry k is the sum of the given ones from order[first[k]] up to order[first[k + 1]]. */
typedef struct keel__merging {
    int64_t given, stored;
    int32_t *order;
    int32_t *first; /* NULL if no entries share a place; it has no end */
} keel__merging;

typedef struct keel__merge_args {
    keel__merging merging;
    keel__entries from, to;
    int32_t *is_first;
    keel__reals given, stored;
} keel__merge_args;
KEEL__DECLARE_KERNEL(mark_places, keel__merge_args); /* over given entries; the rest over stored */
KEEL__DECLARE_KERNEL(merge_places, keel__merge_args);
KEEL__DECLARE_KERNEL(merge_values, keel__merge_args);
KEEL__DECLARE_KERNEL(unmerge_values, keel__merge_args);

/* A row or column stays in the block of the one before if some entry shows that it may, and none
 * that it may not. Its state starts as KEEL__NONE, and is only lowered. */
enum { KEEL__APART = 0, KEEL__JOINED };

typedef struct keel__detect_args {
    keel__entries e;
    uint32_t *row_state, *col_state;
    int32_t *is_corner; /* whether each entry is the first of a cell */
    int64_t row_blocks, col_blocks, cells;
    int32_t *row_start, *col_start, *corner; /* the lists of those */
    int32_t *first_cell, *cell_block;
} keel__detect_args;
KEEL__DECLARE_KERNEL(detect_joins, keel__detect_args);
KEEL__DECLARE_KERNEL(detect_corners, keel__detect_args);
KEEL__DECLARE_KERNEL(detect_cells, keel__detect_args); /* over cells */
KEEL__DECLARE_KERNEL(detect_rows, keel__detect_args);  /* over row blocks */

#endif
