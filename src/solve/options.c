/* Methods and preconditioners: their names, and which go together. */
#include "dense/view.h"
#include "solve/solver.h"

static const char *const method_names[] = {"auto",     "cg", "cgnr", "lsmr", "schur", "dense-schur",
                                           "cholesky", "lu", "qr",   "svd",  NULL};
static const char *const preconditioner_names[] = {
    "auto", "none", "jacobi", "block-jacobi", "schur-jacobi", "custom", NULL};

const char *keel_method_name(keel_method method)
{
    return (unsigned)method <= KEEL_METHOD_SVD ? method_names[method] : "unknown";
}

const char *keel_preconditioner_name(keel_preconditioner preconditioner)
{
    return (unsigned)preconditioner <= KEEL_PRECONDITIONER_CUSTOM
               ? preconditioner_names[preconditioner]
               : "unknown";
}

keel_status keel_method_parse(const char *name, keel_method *method)
{
    KEEL__NOT_NULL(method);
    int number;
    KEEL_PASS(keel__find_name(name, method_names, "method", &number));
    *method = (keel_method)number;
    return KEEL_OK;
}

keel_status keel_preconditioner_parse(const char *name, keel_preconditioner *preconditioner)
{
    KEEL__NOT_NULL(preconditioner);
    int number;
    KEEL_PASS(keel__find_name(name, preconditioner_names, "preconditioner", &number));
    *preconditioner = (keel_preconditioner)number;
    return KEEL_OK;
}

static keel_status check_pair(const keel_solver_options *plan, bool has_matrix, int64_t rows,
                              int64_t cols)
{
    enum { AUTO = 1, NONE = 2, JACOBI = 4, BLOCK = 8, SCHUR = 16, CUSTOM = 32 };
    static const int takes[KEEL_METHOD_SVD + 1] = {[KEEL_METHOD_CG] = JACOBI | CUSTOM,
                                                   [KEEL_METHOD_CGNR] = JACOBI | BLOCK | CUSTOM,
                                                   [KEEL_METHOD_LSMR] = JACOBI,
                                                   [KEEL_METHOD_SCHUR] =
                                                       JACOBI | BLOCK | SCHUR | CUSTOM};
    keel_method m = plan->method;
    KEEL__REQUIRE((unsigned)m <= KEEL_METHOD_SVD, "%d is not a method", (int)m);
    KEEL__REQUIRE((unsigned)plan->preconditioner <= KEEL_PRECONDITIONER_CUSTOM,
                  "%d is not a preconditioner", (int)plan->preconditioner);
    const char *method = keel_method_name(m),
               *preconditioner = keel_preconditioner_name(plan->preconditioner);
    int bit = 1 << plan->preconditioner;
    KEEL__REQUIRE(bit & (takes[m] | AUTO | (m == KEEL_METHOD_AUTO ? 0 : NONE)),
                  "the method %s does not take the preconditioner %s", method, preconditioner);
    KEEL__REQUIRE(has_matrix || (m <= KEEL_METHOD_LSMR && bit & (AUTO | NONE | CUSTOM)),
                  "the method %s with the preconditioner %s needs a matrix, and not an operator",
                  method, preconditioner);
    KEEL__REQUIRE(!plan->reducer.sum ||
                      (has_matrix && bit != CUSTOM && m != KEEL_METHOD_CG && !keel__is_dense(m)),
                  "shares of a problem need a matrix, keel's own preconditioners, and the method "
                  "cgnr, lsmr, schur, dense-schur or auto");
    KEEL__REQUIRE((bit == CUSTOM) == (plan->custom.apply != NULL),
                  "the preconditioner is %s, but the custom operator is %s", preconditioner,
                  plan->custom.apply ? "set" : "not set");
    KEEL__REQUIRE(
        rows == cols || (m != KEEL_METHOD_CG && m != KEEL_METHOD_CHOLESKY && m != KEEL_METHOD_LU),
        "the method %s needs a square matrix, not " KEEL__SHAPE_FORMAT, method, rows, cols);
    return KEEL_OK;
}

keel_status keel__plan_check(const keel_solver *s)
{
    KEEL_PASS(keel__count_check(s->op.rows, "rows"));
    KEEL_PASS(keel__count_check(s->op.cols, "columns"));
    KEEL_PASS(check_pair(&s->plan, s->a != NULL, s->op.rows, s->op.cols));
    const keel_operator *custom = &s->plan.custom;
    int64_t unknowns =
        s->op.cols - (s->a && s->plan.method == KEEL_METHOD_SCHUR ? s->a->info.e_cols : 0);
    KEEL__REQUIRE(!custom->apply || (custom->rows == unknowns && custom->cols == unknowns),
                  "the custom preconditioner is %" PRId64 " by %" PRId64 ", but CG has %" PRId64
                  " unknowns",
                  custom->rows, custom->cols, unknowns);
    return KEEL_OK;
}

keel_preconditioner keel__preconditioner_for(const keel_solver *s, keel_method method)
{
    if (s->plan.preconditioner) return s->plan.preconditioner;
    if (!s->a ||
        (method != KEEL_METHOD_CG && method != KEEL_METHOD_CGNR && method != KEEL_METHOD_SCHUR))
        return KEEL_PRECONDITIONER_NONE;
    /* Blocks that are very wide cost more to factor than they save. */
    if (method == KEEL_METHOD_CG || s->widest > 64 || s->blocks_differ ||
        (s->widest <= 1 && method == KEEL_METHOD_CGNR))
        return KEEL_PRECONDITIONER_JACOBI;
    return method == KEEL_METHOD_SCHUR ? KEEL_PRECONDITIONER_SCHUR_JACOBI
                                       : KEEL_PRECONDITIONER_BLOCK_JACOBI;
}
