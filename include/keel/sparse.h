/* Sparse and block-sparse matrices, and their products. */
#ifndef KEEL_SPARSE_H
#define KEEL_SPARSE_H

#include <keel/dense.h>
#include <keel/device/rows.h>
#include <keel/structure.h>

KEEL_BEGIN_DECLS

/** A matrix in a device's memory, tied to a stream. Its vectors must be on the same stream, and may
 *  have either precision. An output must not overlap an input. */
typedef struct keel_sparse keel_sparse;

typedef struct keel_sparse_options {
    keel_precision storage; /**< of the values; products are summed in f64 either way */
    bool deterministic;     /**< the same bits from run to run, for slower sums over columns */
    int64_t reserved[6];
} keel_sparse_options;

/* ---- Making one. These wait, and do not need the description afterwards. */

/** All values start as 0. */
KEEL_API keel_status keel_sparse_from_structure(keel_stream *stream,
                                                const keel_structure *structure,
                                                const keel_sparse_options *options,
                                                keel_sparse **out);
KEEL_API keel_status keel_sparse_from_blocks(keel_stream *stream, const keel_blocks *blocks,
                                             const keel_sparse_options *options, keel_sparse **out);

/** These find dense blocks where there are some. Columns may come in any order, and repeat. */
KEEL_API keel_status keel_sparse_from_triplets(keel_stream *stream, const keel_triplets *triplets,
                                               const keel_sparse_options *options,
                                               keel_sparse **out);
KEEL_API keel_status keel_sparse_from_crs(keel_stream *stream, const keel_crs *crs,
                                          const keel_sparse_options *options, keel_sparse **out);

/** BSR: CRS in which rows, columns and entries count row-major blocks of this height and width. */
KEEL_API keel_status keel_sparse_from_bsr(keel_stream *stream, const keel_crs *bsr, int height,
                                          int width, const keel_sparse_options *options,
                                          keel_sparse **out);

/** A dense matrix, on the host or on the stream, as one cell. Its values go by rows. */
KEEL_API keel_status keel_sparse_from_view(keel_stream *stream, keel_view dense,
                                           const keel_sparse_options *options, keel_sparse **out);
KEEL_API void keel_sparse_destroy(keel_sparse *a);

typedef struct keel_sparse_info {
    int64_t rows, cols, entries;
    int64_t row_blocks, col_blocks, cells;
    int64_t e_blocks, e_cols;
    int64_t value_count; /**< in the caller's layout */
    keel_precision storage;
    int64_t reserved[8];
} keel_sparse_info;

KEEL_API keel_sparse_info keel_sparse_get_info(const keel_sparse *a);
KEEL_API int64_t keel_sparse_rows(const keel_sparse *a);
KEEL_API int64_t keel_sparse_cols(const keel_sparse *a);

/** The column blocks, given or found, into `col_blocks` places on the host. Waits. */
KEEL_API keel_status keel_sparse_get_col_blocks(const keel_sparse *a, keel_block *blocks);

/** The row blocks that were found in triplets or CRS, into `row_blocks` places on the host. */
KEEL_API keel_status keel_sparse_get_row_blocks(const keel_sparse *a, keel_block *blocks);

/* ---- Values: `value_count` numbers of the given precision, in the layout of the description. */

KEEL_API keel_status keel_sparse_set_values(keel_sparse *a, keel_precision precision,
                                            const void *values);

/** The same, for a matrix from CRS or triplets, after checking rows, columns and entries. */
KEEL_API keel_status keel_sparse_set_crs_values(keel_sparse *a, const keel_crs *crs);

/** Gaps are left as they are. Of entries at one place, the first gets their sum and the others 0.
 *  Waits. */
KEEL_API keel_status keel_sparse_get_values(keel_sparse *a, keel_precision precision, void *values);

/** The same with the device's memory, in the stream's order. */
KEEL_API keel_status keel_sparse_set_values_from_device(keel_sparse *a, keel_precision precision,
                                                        const void *values);
KEEL_API keel_status keel_sparse_get_values_to_device(keel_sparse *a, keel_precision precision,
                                                      void *values);

/** For the caller's own kernels, on the matrix's stream; valid as long as the matrix. After each
 *  kernel that writes, call keel_sparse_values_changed(). */
KEEL_API keel_status keel_sparse_open_rows(keel_sparse *a, keel_rows *rows);
KEEL_API keel_status keel_sparse_values_changed(keel_sparse *a);

/** A = A diag(scale). */
KEEL_API keel_status keel_sparse_scale_columns(keel_sparse *a, const keel_vector *scale);

/* ---- Products. A scalar matrix's first transposed product, column norms or block diagonal may
 * store the transpose, and waits. */

typedef enum keel_transpose { KEEL_PLAIN = 0, KEEL_TRANSPOSED } keel_transpose;

/** y = alpha op(A) x + beta y. With beta = 0, y may hold anything. */
KEEL_API keel_status keel_sparse_multiply(keel_sparse *a, keel_transpose op, double alpha,
                                          const keel_vector *x, double beta, keel_vector *y);

/** Y = op(A) X, column by column, for views on the matrix's stream or on the host. Waits if Y is
 *  on the host. */
KEEL_API keel_status keel_sparse_multiply_view(keel_sparse *a, keel_transpose op, keel_view x,
                                               keel_view y);

/** keel_sparse_multiply() with E or F in place of A. */
KEEL_API keel_status keel_sparse_multiply_part(keel_sparse *a, keel_part part, keel_transpose op,
                                               double alpha, const keel_vector *x, double beta,
                                               keel_vector *y);

/** y = (A^T A + D^2) x, in one pass over a block matrix.
 *  @param d  the diagonal of D, or NULL for D = 0 */
KEEL_API keel_status keel_sparse_normal_multiply(keel_sparse *a, const keel_vector *d,
                                                 const keel_vector *x, keel_vector *y);

/** The squared norm of each column. */
KEEL_API keel_status keel_sparse_squared_norms(keel_sparse *a, keel_vector *norms);

/** The diagonal blocks of A^T A, E^T E or F^T F: w by w values for each column block of width w,
 *  one block after another. The lower triangles of each side must hold fewer than 2^31 values. */
KEEL_API keel_status keel_sparse_block_diagonal(keel_sparse *a, keel_part part,
                                                keel_vector *blocks);
KEEL_API int64_t keel_sparse_block_diagonal_size(const keel_sparse *a, keel_part part);

/** The Schur complement of A^T A + D^2, for A = [E F] and a diagonal D:
 *
 *      S = F^T F + Df^2 - F^T E (E^T E + De^2)^-1 E^T F
 *
 *  S is never formed. */
typedef struct keel_schur keel_schur;

KEEL_API keel_status keel_schur_create(keel_sparse *a, keel_schur **out);
KEEL_API void keel_schur_destroy(keel_schur *s);

/** The number of F's columns. */
KEEL_API int64_t keel_schur_size(const keel_schur *s);

/** Take A's present values and a new D. Waits.
 *  @param d  one value for each column of A, or NULL for D = 0
 *  @return KEEL_ERR_NUMERIC, naming the block, if E^T E + De^2 is not positive definite */
KEEL_API keel_status keel_schur_update(keel_schur *s, const keel_vector *d);

/** y = S x. Needs a keel_schur_update() since A's values last changed. */
KEEL_API keel_status keel_schur_multiply(keel_schur *s, const keel_vector *x, keel_vector *y);

KEEL_END_DECLS
#endif
