/* Dense views from the inside. */
#ifndef KEEL_DENSE_VIEW_H
#define KEEL_DENSE_VIEW_H

#include "core/dense_table.h"
#include "dense/kernels/elements.h"
#include "dense/vector.h"

#define KEEL__SHAPE_FORMAT "%" PRId64 " by %" PRId64

/* view.c */

/* Also gives an empty view the stride that BLAS insists on. */
keel_status keel__view_check(keel_view *v, const char *name);

/* Checks views that must share a stream, one for each letter of `names`, and puts those of host
 * memory on the CPU's default stream. */
keel_status keel__operands_check(keel_view *const *views, const char *names);

/* Never false for views that overlap, and exact for two parts of one matrix. */
bool keel__views_overlap(keel_view a, keel_view b);

static inline bool keel__is_empty(keel_view v)
{
    return v.rows == 0 || v.cols == 0;
}

/* As a column. */
static inline keel_view keel__diagonal_of(keel_view a)
{
    return keel_row_major(a.stream, a.precision, a.data, keel__min(a.rows, a.cols), 1,
                          a.stride + 1);
}

/* A row or a column as a column; false if it is neither, or has another length. */
bool keel__as_column(keel_view *v, int64_t length);

/* Packed, in the orientation of `like`, and not set. */
keel_status keel__new_view(keel__arrays *arrays, keel_view like, keel_view *out);

/* Checks a view on the host or the arrays' stream, and gives one on that stream whose columns are
 * vectors: the same memory, or new memory that is a copy if `read`. */
keel_status keel__columns_open(keel__arrays *temporary, keel_view given, const char *name,
                               bool read, keel_view *columns);
keel_status keel__columns_write_back(keel_view columns, keel_view given);
keel_vector keel__column(keel_view columns, int64_t j);

/* elements.c, on checked views of a device. */

/* to = alpha diag(by_row) from diag(by_col) + beta to. The scales are columns, or have no data. */
typedef struct keel__mapping {
    double alpha;
    keel_view from;
    double beta;
    keel_view to;
    keel_view by_row, by_col;
    bool divide;
    keel__region region;
} keel__mapping;

keel_status keel__map_view(keel__mapping m);

/* Reduces each column of diag(by_row) A diag(by_col) to one double. A is not empty. */
keel_status keel__reduce_columns(keel_view a, keel__reduction how, keel_view by_row,
                                 keel_view by_col, double *out);

/* See keel__scales_args. `size` is a column. */
keel_status keel__find_scales(keel_view size, bool root, bool again, double *scale);

/* blas.c */

/* For products: refuses mixed precisions, and sizes that BLAS cannot take. */
keel_status keel__blas_check(const keel_view *views, int count);
keel_status keel__product_check(keel_view a, keel_view b, keel_view c);

/* On the stream of call->c. */
keel_status keel__call_measure(keel__call *call);
keel_status keel__call_run(const keel__call *call);

#endif
