/* Matrices and solvers. */
#include "binding.h"

enum { VALUES, OFFSETS, COLUMNS, PARTS };

typedef struct making {
    Py_ssize_t rows, cols;
    int deterministic;
    keel_sparse *made;
} making;

/* Without offsets the values are a dense matrix. */
static keel_status make_matrix(keel_stream *stream, const operand *o, void *context)
{
    making *m = context;
    keel_view values = o[VALUES].view, offsets = o[OFFSETS].view, columns = o[COLUMNS].view;
    keel_sparse_options options = {values.precision, m->deterministic};
    if (offsets.cols == 0) return keel_sparse_from_view(stream, values, &options, &m->made);
    if (offsets.rows != m->rows + 1 || columns.rows != values.rows ||
        offsets.precision != columns.precision)
        return KEEL_FAIL(KEEL_ERR_ARG, "the CSR arrays of A do not match its shape, or each other");
    keel_crs crs = {m->rows,
                    m->cols,
                    values.rows,
                    offsets.data,
                    columns.data,
                    values.data,
                    columns.precision == KEEL_F32 ? KEEL_INT32 : KEEL_INT64,
                    values.precision,
                    values.stream != NULL};
    return keel_sparse_from_crs(stream, &crs, &options, &m->made);
}

static void destroy_matrix(line *, void *a)
{
    keel_sparse_destroy(a);
}

FUNCTION(core_matrix_create)
{
    handle *h;
    making m = {};
    operand o[PARTS] = {};
    keel_status status = KEEL_ERR_ARG;
    if (PyArg_ParseTuple(args, "O&nnpO&O&O&", to_handle, &h, &m.rows, &m.cols, &m.deterministic,
                         to_operand, &o[VALUES], to_operand, &o[OFFSETS], to_operand, &o[COLUMNS]))
        ON_STREAM(status, h->line,
                  run_errand(h->line, (errand){o, PARTS, PARTS, PARTS, make_matrix, &m}));
    release_operands(o, PARTS);
    if (status != KEEL_OK) raise_error(status);
    PyObject *made =
        m.made ? handle_new((handle){m.made, destroy_matrix, h->line, PyTuple_GetItem(args, 0)})
               : NULL;
    if (status != KEEL_OK) Py_CLEAR(made);
    return made;
}

static keel_status refuse_if_busy(const handle *matrix)
{
    return matrix->busy ? KEEL_FAIL(KEEL_ERR_ARG, "a callback cannot change or solve with the "
                                                  "matrix of the solve that called it")
                        : KEEL_OK;
}

static keel_status set_values(keel_stream *, const operand *o, void *context)
{
    const handle *matrix = context;
    keel_sparse_info info = keel_sparse_get_info(matrix->object);
    keel_view v = o->view;
    KEEL_PASS(refuse_if_busy(matrix));
    if (v.rows * v.cols != info.value_count)
        return KEEL_FAIL(KEEL_ERR_ARG, "there are %lld values, but the matrix takes %lld",
                         (long long)(v.rows * v.cols), (long long)info.value_count);
    return (v.stream ? keel_sparse_set_values_from_device
                     : keel_sparse_set_values)(matrix->object, v.precision, v.data);
}

FUNCTION(core_matrix_set_values)
{
    handle *h;
    operand values = {};
    keel_status status = KEEL_ERR_ARG;
    if (PyArg_ParseTuple(args, "O&O&", to_handle, &h, to_operand, &values))
        ON_STREAM(status, h->line, run_errand(h->line, (errand){&values, 1, 1, 1, set_values, h}));
    release_operands(&values, 1);
    return none_unless_failed(status);
}

typedef struct product {
    handle *matrix;
    int transposed;
} product;

static keel_status multiply(keel_stream *, const operand *o, void *context)
{
    const product *p = context;
    return keel_sparse_multiply_view(p->matrix->object, (keel_transpose)p->transposed, o[0].view,
                                     o[1].view);
}

FUNCTION(core_multiply)
{
    product p;
    operand o[2] = {};
    keel_status status = KEEL_ERR_ARG;
    if (PyArg_ParseTuple(args, "O&pO&O&", to_handle, &p.matrix, &p.transposed, to_operand, &o[0],
                         to_operand, &o[1]))
        ON_STREAM(status, p.matrix->line,
                  run_errand(p.matrix->line, (errand){o, 2, 1, 1, multiply, &p}));
    release_operands(o, 2);
    return none_unless_failed(status);
}

static void destroy_solver(line *, void *solver)
{
    keel_solver_destroy(solver);
}

FUNCTION(core_solver_create)
{
    handle *h;
    const char *method, *preconditioner;
    keel_solver_options options = {};
    keel_solver *solver = NULL;
    if (!PyArg_ParseTuple(args, "O&ss", to_handle, &h, &method, &preconditioner)) return NULL;
    keel_status status = keel_method_parse(method, &options.method);
    if (status == KEEL_OK)
        status = keel_preconditioner_parse(preconditioner, &options.preconditioner);
    if (status == KEEL_OK)
        ON_STREAM(status, h->line, keel_solver_create(h->object, &options, &solver));
    if (status != KEEL_OK) return raise_error(status);
    return handle_new((handle){solver, destroy_solver, h->line, PyTuple_GetItem(args, 0)});
}

enum { B, DIAGONAL, GUESS, X, SOLVE_OPERANDS };

typedef struct solving {
    handle *solver, *matrix;
    double damp;
    keel_solve_options options;
    keel_solve_summary summary;
} solving;

static keel_status solve(keel_stream *stream, const operand *o, void *context)
{
    solving *s = context;
    keel_status status;
    keel_vector *d = NULL;
    KEEL_PASS(refuse_if_busy(s->matrix));
    s->matrix->busy = true;
    if (o[DIAGONAL].view.cols > 0 || s->damp != 0) {
        KEEL_TRY(
            keel_vector_create(stream, KEEL_F64, keel_sparse_cols(s->matrix->object), NULL, &d));
        KEEL_TRY(s->damp != 0 ? keel_vector_fill(d, s->damp)
                              : keel_view_copy(o[DIAGONAL].view, keel_vector_view(d)));
    }
    s->options.d = d;
    s->options.from_x = o[GUESS].view.cols > 0;
    if (s->options.from_x) KEEL_TRY(keel_view_copy(o[GUESS].view, o[X].view));
    KEEL_TRY(
        keel_solver_solve_view(s->solver->object, o[B].view, o[X].view, &s->options, &s->summary));
done:
    s->matrix->busy = false;
    keel_vector_destroy(d);
    return status;
}

/* Gives the summary, with the message at its end if the solver did not converge. */
FUNCTION(core_solve)
{
    watcher w = {};
    solving s = {.options = {.progress = watch_solve, &w}};
    operand o[SOLVE_OPERANDS] = {};
    int consistent;
    keel_status status = KEEL_ERR_ARG;
    if (PyArg_ParseTuple(args, "O&O&O&O&dO&pdnO", to_handle, &s.solver, to_operand, &o[B],
                         to_operand, &o[X], to_operand, &o[GUESS], &s.damp, to_operand,
                         &o[DIAGONAL], &consistent, &s.options.tolerance, &s.options.max_iterations,
                         &w.callback) &&
        to_handle(s.solver->parent, &s.matrix)) {
        s.options.consistent = consistent;
        ON_STREAM(status, s.solver->line,
                  run_errand(s.solver->line, (errand){o, SOLVE_OPERANDS, X, X, solve, &s}));
    }
    release_operands(o, SOLVE_OPERANDS);
    if (status != KEEL_OK && (status != KEEL_ERR_CONVERGENCE || PyErr_Occurred()))
        return raise_error(status);
    const keel_solve_summary *r = &s.summary;
    return Py_BuildValue("(Nsssnddd)z", PyBool_FromLong(r->converged), keel_method_name(r->method),
                         keel_preconditioner_name(r->preconditioner), r->reason, r->iterations,
                         r->residual_norm, r->solution_norm, r->seconds,
                         r->converged ? NULL : keel_last_error());
}
