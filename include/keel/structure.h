/* The ways to describe a sparse matrix. Arrays are on the host unless said otherwise, and indices
 * start at 0.
 *
 * Rows, columns, blocks and cells each number less than 2^31; in triplets and CRS every entry
 * counts as a cell. Entries may number more. A stored zero counts as an entry. */
#ifndef KEEL_STRUCTURE_H
#define KEEL_STRUCTURE_H

#include <keel/vector.h>

KEEL_BEGIN_DECLS

/* ---- Entry by entry */

/** Entries in any order. Those at the same place add up. */
typedef struct keel_triplets {
    int64_t rows, cols, count;
    int32_t *row, *col;
    double *value;
} keel_triplets;

typedef enum keel_index_type { KEEL_INT32 = 0, KEEL_INT64 } keel_index_type;

/** Compressed rows: row i has the entries from offsets[i] up to offsets[i + 1]. */
typedef struct keel_crs {
    int64_t rows, cols, entries;
    const void *offsets, *columns, *values;
    keel_index_type index_type; /**< of `offsets` and `columns` */
    keel_precision precision;   /**< of `values` */
    bool on_device; /**< the arrays are in the memory of the stream's device, and in its order */
} keel_crs;

/* ---- Any block structure, in the manner of Ceres */

/** The blocks of an axis tile it: each starts where the last ended. A size may be 0. */
typedef struct keel_block {
    int32_t size, position;
} keel_block;

/** Row block i has the cells from first_cell[i] up to first_cell[i + 1]. They may come in any
 * order, but lie in different column blocks. Entry (r, c) of a cell of width w is value number
 *  cell_position + r w + c. Cells may leave gaps among the values, but must not overlap. */
typedef struct keel_structure {
    int64_t row_blocks, col_blocks, cells;
    const keel_block *rows, *cols;
    const int32_t *first_cell;    /**< row_blocks + 1 of them */
    const int32_t *cell_block;    /**< each cell's column block */
    const int64_t *cell_position; /**< NULL if each cell follows the one before */
    int64_t value_count; /**< the length of the values, gaps included; needed with positions */
    /** A = [E F], where E is this many leading column blocks. A row block has at most one cell in
     * E. */
    int64_t e_blocks;
    int64_t reserved[4];
} keel_structure;

typedef struct keel_structure_info {
    int64_t rows, cols, entries, value_count;
    bool sequential;     /**< the cells, in order, fill the values from 0 without gaps */
    bool crs_compatible; /**< and each row block has height 1 or at most one cell */
    int64_t reserved[4];
} keel_structure_info;

/** Check a structure on the stream's device, without making room for any values. Waits.
 *  @param out  may be NULL */
KEEL_API keel_status keel_structure_inspect(keel_stream *stream, const keel_structure *structure,
                                            keel_structure_info *out);

/* ---- Uniform blocks, by index arrays alone */

/** Limits on a row group's shape. A keel_structure has none. */
enum { KEEL_MAX_CELLS = 4, KEEL_MAX_HEIGHT = 8, KEEL_MAX_WIDTH = 16 };

/** Consecutive column blocks of one width, such as all the points of a scene. */
typedef struct keel_column_set {
    int64_t blocks;
    int width;
    bool eliminate; /**< part of E in A = [E F]; a row block has at most one cell in E */
} keel_column_set;

/** Consecutive row blocks of one shape, such as all the observations of a scene. Cell k of row
 *  block i lies in block `block[k][i]` of column set `set[k]`. */
typedef struct keel_row_group {
    int64_t blocks;
    int height, cells;
    int set[KEEL_MAX_CELLS];
    const int32_t *block[KEEL_MAX_CELLS]; /**< in any order */
} keel_row_group;

/** Columns follow the order of the sets, of which the eliminated ones come first. Rows follow the
 *  order of the groups. Values go row block after row block, cell after cell, each row-major. */
typedef struct keel_blocks {
    int set_count, group_count;
    const keel_column_set *sets;
    const keel_row_group *groups;
} keel_blocks;

/** A matrix A = [E F], or one side of it with all the rows and its own columns, numbered from 0. */
typedef enum keel_part { KEEL_WHOLE = 0, KEEL_PART_E, KEEL_PART_F } keel_part;

KEEL_END_DECLS
#endif
