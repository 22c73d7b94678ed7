/* Sparse and block-sparse matrices, and their products. */
#ifndef KEEL_SPARSE_H
#define KEEL_SPARSE_H

#include <keel/dense.h>

KEEL_BEGIN_DECLS

/** Limits on a row group's shape. Counts of blocks, and of triplets, stay below 2^31. */
enum { KEEL_MAX_CELLS = 4, KEEL_MAX_HEIGHT = 8, KEEL_MAX_WIDTH = 16 };

/** A matrix in a device's memory, tied to a stream. Its vectors must be on the same stream. */
typedef struct keel_sparse keel_sparse;

/** Entries on the host, in any order. Entries at the same place add up. Indices start at 0. */
typedef struct keel_triplets {
    int64_t rows, cols, count;
    int32_t *row, *col;
    double *value;
} keel_triplets;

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
    const int32_t *block[KEEL_MAX_CELLS]; /**< on the host, in any order */
} keel_row_group;

/** A block structure. Columns follow the order of the sets, and rows that of the groups. */
typedef struct keel_blocks {
    int set_count, group_count;
    const keel_column_set *sets;
    const keel_row_group *groups;
    keel_precision storage; /**< of the values; products are summed in f64 either way */
    int64_t reserved[4];
} keel_blocks;

/** Make a scalar matrix. Waits; the triplets are not needed afterwards. */
KEEL_API keel_status keel_sparse_from_triplets(keel_stream *stream, const keel_triplets *triplets,
                                               keel_sparse **out);

/** Plan a block matrix, all of whose values are 0. Waits; `blocks` is not needed afterwards. */
KEEL_API keel_status keel_sparse_from_blocks(keel_stream *stream, const keel_blocks *blocks,
                                             keel_sparse **out);
KEEL_API void keel_sparse_destroy(keel_sparse *a);

KEEL_API int64_t keel_sparse_rows(const keel_sparse *a);
KEEL_API int64_t keel_sparse_cols(const keel_sparse *a);

/** Set one row group's values from the host: row block after row block, within it cell after
 *  cell, each cell row-major. */
KEEL_API keel_status keel_sparse_set_group(keel_sparse *a, int group, const double *values);

/** The same from the device's memory, in the stream's order. */
KEEL_API keel_status keel_sparse_set_group_from_device(keel_sparse *a, int group,
                                                       const double *values);

/** Read them back to the host, in the same layout. Waits. */
KEEL_API keel_status keel_sparse_get_group(const keel_sparse *a, int group, double *values);

/** A = A diag(scale). */
KEEL_API keel_status keel_sparse_scale_columns(keel_sparse *a, const keel_vector *scale);

/** The squared norm of each column. */
KEEL_API keel_status keel_sparse_squared_norms(keel_sparse *a, keel_vector *norms);

typedef enum keel_transpose { KEEL_PLAIN = 0, KEEL_TRANSPOSED } keel_transpose;

/** y = alpha op(A) x + beta y. With beta = 0, y may hold anything. x and y must differ. */
KEEL_API keel_status keel_sparse_multiply(keel_sparse *a, keel_transpose op, double alpha,
                                          const keel_vector *x, double beta, keel_vector *y);

/** y = (A^T A + D^2) x, in one pass over a block matrix. y must differ from x and d.
 *  @param d  the diagonal of D, or NULL for D = 0 */
KEEL_API keel_status keel_sparse_normal_multiply(keel_sparse *a, const keel_vector *d,
                                                 const keel_vector *x, keel_vector *y);

/** The Schur complement of A^T A + D^2, for a block matrix A = [E F] and a diagonal D:
 *
 *      S = F^T F + Df^2 - F^T E (E^T E + De^2)^-1 E^T F
 *
 *  S is never formed. Its columns are those of F, in their order in A. */
typedef struct keel_schur keel_schur;

KEEL_API keel_status keel_schur_create(keel_sparse *a, keel_schur **out);
KEEL_API void keel_schur_destroy(keel_schur *s);

/** The number of F's columns. */
KEEL_API int64_t keel_schur_size(const keel_schur *s);

/** Take A's present values and a new D. Waits.
 *  @param d  one value for each column of A, or NULL for D = 0
 *  @return KEEL_ERR_NUMERIC, naming the block, if E^T E + De^2 is not positive definite */
KEEL_API keel_status keel_schur_update(keel_schur *s, const keel_vector *d);

/** y = S x, in one pass over A. Needs a keel_schur_update() since A's values last changed. */
KEEL_API keel_status keel_schur_multiply(keel_schur *s, const keel_vector *x, keel_vector *y);

/** Joins solves that each hold a share of the rows, with whole eliminated blocks, and a copy
 *  of the other columns. */
typedef struct keel_reducer {
    /** Replace `values`, in device memory and ordered on `stream`, by their sum over all shares.
     *  Every share must get the same bits. */
    keel_status (*sum)(void *context, keel_stream *stream, double *values, int64_t count);
    void *context;
} keel_reducer;

KEEL_END_DECLS
#endif
