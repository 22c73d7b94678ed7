/* The upkeep suite: making sparse matrices, and the calls on them that the sparse suite leaves out.
 * Floors count each entry's value, and its indices only where the caller gives them. */
#include "matrices.h"
#include "random.h"

#include <stdlib.h>

enum { COLUMNS = 4 }; /* of a view that is multiplied */

typedef struct fixture {
    keel_stream *stream;
    const block_matrix *m;
    keel_crs crs;
    keel_triplets sorted, shuffled;
    double *host;
    keel_sparse *a, *made;
    keel_schur *schur;
    keel_vector *values, *d, *ones, *norms, *blocks;
    keel_matrix *x, *y;
} fixture;

static keel_sparse **anew(fixture *f)
{
    keel_sparse_destroy(f->made);
    return &f->made;
}

static keel_status make_crs_view(const fixture *f)
{
    keel_crs_view *view;
    KEEL_PASS(keel_crs_view_create(f->stream, &f->m->s, NULL, &view));
    keel_crs_view_destroy(view);
    return KEEL_OK;
}

/* A scalar matrix stores its transpose, if it will, for its first product with that. */
static keel_status first_transpose(fixture *f)
{
    KEEL_PASS(keel_sparse_from_crs(f->stream, &f->crs, NULL, anew(f)));
    return keel_sparse_multiply_view(f->made, KEEL_TRANSPOSED,
                                     keel_view_col(keel_matrix_view(f->y), 0),
                                     keel_vector_view(f->norms));
}

#define OPERATIONS(X)                                                                              \
    X(inspect, 0, keel_structure_inspect(f->stream, &f->m->s, NULL))                               \
    X(from_structure, 8, keel_sparse_from_structure(f->stream, &f->m->s, NULL, anew(f)))           \
    X(from_crs, 20, keel_sparse_from_crs(f->stream, &f->crs, NULL, anew(f)))                       \
    X(crs_and_Aty, 28, first_transpose(f))                                                         \
    X(from_sorted, 24, keel_sparse_from_triplets(f->stream, &f->sorted, NULL, anew(f)))            \
    X(from_shuffled, 24, keel_sparse_from_triplets(f->stream, &f->shuffled, NULL, anew(f)))        \
    X(crs_view, 12, make_crs_view(f))                                                              \
    X(set_on_device, 16,                                                                           \
      keel_sparse_set_values_from_device(f->a, KEEL_F64, keel_vector_data(f->values)))             \
    X(get_on_device, 16,                                                                           \
      keel_sparse_get_values_to_device(f->a, KEEL_F64, keel_vector_data(f->values)))               \
    X(get_values, 16, keel_sparse_get_values(f->a, KEEL_F64, f->host))                             \
    X(scale_columns, 16, keel_sparse_scale_columns(f->a, f->ones))                                 \
    X(squared_norms, 8, keel_sparse_squared_norms(f->a, f->norms))                                 \
    X(block_diagonal, 8, keel_sparse_block_diagonal(f->a, KEEL_WHOLE, f->blocks))                  \
    X(schur_update, 0, keel_schur_update(f->schur, f->d))                                          \
    X(multiply_view, 8,                                                                            \
      keel_sparse_multiply_view(f->a, KEEL_PLAIN, keel_matrix_view(f->x), keel_matrix_view(f->y)))

OPERATIONS(DEFINE_OPERATION)

static keel_triplets triplets_of(const csr *a, bool shuffled)
{
    uint64_t random = 1;
    keel_triplets t = {a->rows,
                       a->cols,
                       a->entries,
                       host_array(a->entries, sizeof *t.row),
                       host_array(a->entries, sizeof *t.col),
                       host_array(a->entries, sizeof *t.value)};
    for (int32_t i = 0; i < a->rows; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
            int64_t to = shuffled ? random_below(&random, k + 1) : k;
            t.row[k] = t.row[to], t.col[k] = t.col[to], t.value[k] = t.value[to];
            t.row[to] = i, t.col[to] = a->col[k], t.value[to] = a->value[k];
        }
    return t;
}

static keel_status set_up(fixture *f)
{
    const block_matrix *m = f->m;
    KEEL_PASS(keel_sparse_from_structure(f->stream, &m->s, NULL, &f->a));
    KEEL_PASS(keel_sparse_set_values(f->a, KEEL_F64, m->values));
    KEEL_PASS(keel_schur_create(f->a, &f->schur));
    KEEL_PASS(keel_vector_create(f->stream, KEEL_F64, m->entries, m->values, &f->values));
    KEEL_PASS(keel_vector_create(f->stream, KEEL_F64, m->cols, m->d, &f->d));
    KEEL_PASS(keel_vector_create(f->stream, KEEL_F64, m->cols, NULL, &f->ones));
    KEEL_PASS(keel_vector_fill(f->ones, 1));
    KEEL_PASS(keel_vector_create(f->stream, KEEL_F64, m->cols, NULL, &f->norms));
    KEEL_PASS(keel_vector_create(
        f->stream, KEEL_F64, keel_sparse_block_diagonal_size(f->a, KEEL_WHOLE), NULL, &f->blocks));
    KEEL_PASS(keel_matrix_from_view(
        f->stream, keel_column_major(NULL, KEEL_F64, m->values, m->cols, COLUMNS, m->cols), &f->x));
    return keel_matrix_from_view(
        f->stream, keel_column_major(NULL, KEEL_F64, m->values, m->rows, COLUMNS, m->rows), &f->y);
}

static keel_status time_case(const bench *b, const matrix_case *c, factors *host)
{
    static const operation operations[] = {OPERATIONS(LIST_OPERATION)};
    const csr *a = chain_for(host, AX).links[0].a;
    fixture f = {b->stream,
                 host->m,
                 {a->rows, a->cols, a->entries, a->start, a->col, a->value},
                 triplets_of(a, false),
                 triplets_of(a, true),
                 host_array(a->entries, sizeof *f.host)};
    keel_status status = set_up(&f);
    if (status == KEEL_OK)
        status = time_operations(b, operations, LENGTH(operations), &f, (double)a->entries,
                                 (result){"upkeep", .label = c->label, f.m->s.cells});
    keel_vector *vectors[] = {f.values, f.d, f.ones, f.norms, f.blocks};
    for (int i = 0; i < LENGTH(vectors); i++) keel_vector_destroy(vectors[i]);
    keel_matrix_destroy(f.x);
    keel_matrix_destroy(f.y);
    keel_schur_destroy(f.schur);
    keel_sparse_destroy(f.made);
    keel_sparse_destroy(f.a);
    keel_triplets_release(&f.sorted);
    keel_triplets_release(&f.shuffled);
    free(f.host);
    return status;
}

keel_status suite_upkeep(const bench *b)
{
    return for_each_matrix(b, FOR_UPKEEP, time_case);
}
