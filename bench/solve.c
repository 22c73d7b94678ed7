/* The solve suite: the time of an iteration, as the mean over a whole solve with no preconditioner.
 */
#include "matrices.h"

typedef struct solving {
    keel_solver *solver;
    keel_vector *b, *x;
    keel_solve_options options;
    keel_solve_summary summary;
} solving;

static keel_status solve(void *context)
{
    solving *s = context;
    keel_status status = keel_solver_solve(s->solver, s->b, s->x, &s->options, &s->summary);
    return status == KEEL_ERR_CONVERGENCE ? KEEL_OK : status;
}

/* Gives a scalar grid the values of a Laplacian. */
static void make_definite(const block_matrix *m)
{
    for (int64_t i = 0; i < m->rows; i++)
        for (int64_t k = m->s.first_cell[i]; k < m->s.first_cell[i + 1]; k++)
            m->values[k] = m->s.cell_block[k] == i ? 6 : -1;
}

static keel_status time_method(const bench *b, factors *host, keel_sparse *a, keel_method method,
                               const char *label)
{
    const block_matrix *m = host->m;
    int iterations = m->entries < 1000000 ? 400 : 100;
    keel_status status;
    solving s = {.options = {.tolerance = 1e-300,
                             .min_iterations = iterations,
                             .max_iterations = iterations}};
    result r = {"solve", keel_method_name(method), label, m->s.cells};
    KEEL_TRY(keel_vector_create(b->stream, KEEL_F64, m->rows, m->rows == m->cols ? m->d : m->values,
                                &s.b));
    KEEL_TRY(keel_vector_create(b->stream, KEEL_F64, m->cols, NULL, &s.x));
    KEEL_TRY(
        keel_solver_create(a, &(keel_solver_options){method, KEEL_PRECONDITIONER_NONE}, &s.solver));
    KEEL_TRY(time_work(b, solve, &s, &r.keel_s));
#ifdef BENCH_CUDA
    if (b->device.sm_version && !b->alone)
        KEEL_TRY(composed_solve(b, host, method, (int)s.summary.iterations, &r));
#endif
    r.keel_s /= (double)s.summary.iterations;
    r.peer_s /= (double)s.summary.iterations;
    /* The floor reads the matrix for each product, and reads and writes x, r and p. */
    double passes = method == KEEL_METHOD_CG ? 1 : method == KEEL_METHOD_CGNR ? 1.1 : 2;
    r.floor_s =
        (passes * (double)(8 * m->entries + 4 * m->s.cells) + 48 * (double)m->cols) / b->bandwidth;
    report(b, &r);
done:
    keel_solver_destroy(s.solver);
    keel_vector_destroy(s.b);
    keel_vector_destroy(s.x);
    return status;
}

static keel_status time_case(const bench *b, const matrix_case *c, factors *host)
{
    keel_status status;
    keel_sparse *a = NULL;
    bool scalar = c->uses & FOR_CG;
    if (scalar) make_definite(host->m);
    KEEL_TRY(keel_sparse_from_structure(b->stream, &host->m->s, NULL, &a));
    KEEL_TRY(keel_sparse_set_values(a, KEEL_F64, host->m->values));
    KEEL_TRY(time_method(b, host, a, scalar ? KEEL_METHOD_CG : KEEL_METHOD_CGNR, c->label));
    if (scalar) KEEL_TRY(time_method(b, host, a, KEEL_METHOD_LSMR, c->label));
done:
    keel_sparse_destroy(a);
    return status;
}

keel_status suite_solve(const bench *b)
{
    return for_each_matrix(b, FOR_CG | FOR_CGNR, time_case);
}
