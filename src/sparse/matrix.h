/* Sparse matrices from the inside. */
#ifndef KEEL_SPARSE_MATRIX_H
#define KEEL_SPARSE_MATRIX_H

#include "dense/vector.h"
#include "sparse/kernels/diagonal.h"
#include "sparse/kernels/entries.h"
#include "sparse/kernels/pass.h"
#include "sparse/shares.h"
#include "sparse/storage.h"

#include <keel/sparse.h>

/* How the entries of a large scalar matrix on a GPU fall on its columns, by a sample. */
typedef enum keel__spread {
    KEEL__UNSAMPLED,
    KEEL__HEAVY_COLUMN, /* atomic additions to it would queue up */
    KEEL__CLUSTERED,
    KEEL__SCATTERED
} keel__spread;

struct keel_sparse {
    keel__arrays arrays;
    keel_sparse_info info;
    bool exact;        /* its sums are */
    uint64_t revision; /* of the values */
    keel__storage stored;
    keel__sums sums[KEEL__SIDES]; /* over columns */

    bool from_entries;
    keel_block *found_rows; /* on the host, if those formed blocks */
    keel__merging merging;  /* has an order if those did not come as CRS with rising columns */
    uintptr_t *row_starts;  /* for keel_rows, once they are asked for */

    /* Of a scalar matrix, once it is needed: */
    keel__spread spread;
    keel__storage transpose;
    double *over_rows;
    bool written_in_graph; /* which would not refresh a transpose made later */
};

/* matrix.c */

keel_status keel__sparse_create(keel_stream *stream, const keel_sparse_options *options,
                                keel_sparse **out);

/* Ends a constructor: completes a matrix whose storage is planned, or destroys it. */
keel_status keel__sparse_conclude(keel_status status, keel_sparse *a, keel_sparse **out);
keel_status keel__sparse_complete(keel_sparse *a);

/* plan.c. Waits. */
keel_status keel__sparse_plan(keel_sparse *a, const keel_structure *given, bool by_rows);

/* entries.c */

/* Checks the counts and the ends of the offsets. `has_rows` if something gives each entry's row. */
keel_status keel__crs_check(keel_stream *stream, const keel_crs *crs, bool has_rows);

static inline keel__offsets keel__indices_of(const keel_crs *crs, const void *at)
{
    return (keel__offsets){(void *)at, crs->index_type == KEEL_INT64};
}

/* detect.c: plans the matrix if the entries, in CRS order, form blocks. Waits. */
keel_status keel__sparse_plan_blocks_in(keel_sparse *a, const keel__entries *entries, bool *found);

/* blocks.c */

/* Where a column set starts within its side. */
typedef struct keel__set_place {
    int side;
    int64_t block, column;
} keel__set_place;

/* Checks the description and sizes the matrix, with no work on the device. The sets may come in any
 * order; those of E are put first. */
keel_status keel__blocks_describe(keel_sparse *a, const keel_blocks *blocks,
                                  keel__set_place *places);

/* Lays every group out in tiles, and leaves their values unset. Waits. */
keel_status keel__blocks_plan(keel_sparse *a, const keel_blocks *blocks,
                              const keel__set_place *places);

/* transpose.c */

/* Stores the transpose of a scalar matrix, where that pays and the stream is not capturing. Waits.
 */
keel_status keel__transpose_expect(keel_sparse *a);

/* The same for a solver, where it pays less often: an iteration that reads the matrix once, with
 * atomic additions, is about as fast as two products without. */
keel_status keel__transpose_for_solver(keel_sparse *a);

/* The same for the sums of the columns' squares, where it pays only if some column is very full.
 * Without the memory for it, they do without. */
keel_status keel__transpose_for_squares(keel_sparse *a);

/* Whether one pass for A x and A^T y is faster than a pass for each. */
bool keel__one_pass_pays(const keel_sparse *a);
keel_status keel__transpose_refresh(const keel_sparse *a);

/* pass.c */

/* Zeroed sums over one side's columns or triangles; none for an E that tiles own wholly. */
keel_status keel__sums_create(keel__arrays *arrays, const keel_sparse *a, int side, bool triangles,
                              keel__sums *sums);
/* The same for `size` sums of any kind that all rows add to. */
keel_status keel__shared_sums_create(keel__arrays *arrays, const keel_sparse *a, int64_t size,
                                     keel__sums *sums);

/* Empties a pass's sums into the targets of both sides. `t` is for those that solve. */
keel_status keel__fold_sums(const keel__job *job, const keel__storage *stored,
                            const keel__target *to, const double *t);

/* Gives the target for this share's totals over F, whose sum over all shares is to reach `to`. */
keel_status keel__own_target(const keel__job *job, keel__target to, int64_t size,
                             keel__target *own);

typedef enum keel__extent { KEEL__ALL_TILES, KEEL__E_TILES, KEEL__SPLIT_TILES } keel__extent;

typedef struct keel__pass_kernels {
    const keel__kernel *tiles, *bands;
    keel__extent extent;
    int left_out;
    bool f32_x;
} keel__pass_kernels;

/* Runs the kernels, and folds the sums into their targets. */
keel_status keel__pass_run(const keel__job *job, const keel__storage *stored,
                           keel__pass_kernels kernels, const keel__pass *pass);

/* products.c */

/* The kernels of the products with vectors of doubles, and one more for the tiles. */
void keel__sparse_want(keel__wanted *wanted, const keel_sparse *a, const keel__kernel *for_tiles);

/* y = alpha op(A) x + beta y */
keel_status keel__sparse_multiply(const keel__job *job, const keel_sparse *a, keel_transpose op,
                                  double alpha, const double *x, double beta, double *y);

/* y = (A^T A + diag(damping)) x; `damping` may be NULL. */
keel_status keel__sparse_normal(const keel__job *job, const keel_sparse *a, const double *damping,
                                const double *x, double *y);

/* Sets next.y from x and `last`, and then product = next.scale A^T next.y, in one pass. */
keel_status keel__sparse_recur(const keel__job *job, const keel_sparse *a, const double *x,
                               const double *last, keel__recurrence next, double *product);

/* product = A^T y, unless both are NULL, and the squared column norms, in one pass. */
keel_status keel__sparse_gradient(const keel__job *job, const keel_sparse *a, const double *y,
                                  double *product, const keel__sums *square_sums, double *squares);

/* diagonal.c */

/* Refuses a side whose triangles are too many. */
keel_status keel__triangles_check(const keel_sparse *a, int side);

/* The diagonal blocks of E^T E or F^T F, as triangles. */
keel_status keel__sparse_gram(const keel__job *job, const keel_sparse *a, int side,
                              const keel__sums *sums, double *triangles);

/* For the kernels in kernels/diagonal.h. */
keel__shape keel__diagonal_shape(const keel__side *side);
keel_status keel__diagonal_factor_blocks(const keel__job *job, keel__diagonal_factor_args args);
keel_status keel__diagonal_solve_blocks(const keel__job *job, keel__diagonal_solve_args args);

#endif
