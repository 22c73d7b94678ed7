/* What `auto` tries. An iteration may end in a few steps or never, and a factorisation has a known
 * cost. So the iteration goes first, for as long as the factorisation would take. */
#include "solve/solver.h"

/* Only their rough sizes matter. */
typedef struct speeds {
    double iteration, entry,
        operation;  /* seconds: for launches, a sparse entry, a dense operation */
    double latency; /* of a factorisation: loading its library, and its steps in series */
} speeds;

/* A small factorisation keeps only some of the processors busy. */
static speeds speeds_of(const keel_solver *s)
{
    const keel_stream *stream = s->job.stream;
    double processors = stream->queue.processors, order = (double)keel__min(s->op.rows, s->op.cols);
    if (stream->queue.device == KEEL_CPU)
        return (speeds){1e-6, 2e-9 / sqrt(processors), 4e-11 / fmin(processors, 1 + order / 500),
                        0};
    return (speeds){1e-5, 1e-9 / processors, 2e-11 / processors,
                    3e-6 * order + (stream->blas.object ? 1e-3 : 0.1)};
}

/* Infinite if it does not fit, or would take over an hour. */
static double dense_seconds(const keel_solver *s, keel_method method, double free_bytes)
{
    static const double weight[] = {[KEEL_METHOD_CHOLESKY] = 1.0 / 3,
                                    [KEEL_METHOD_LU] = 1,
                                    [KEEL_METHOD_QR] = 3,
                                    [KEEL_METHOD_SVD] = 60};
    double rows = (double)(s->op.rows + (s->options.d ? s->op.cols : 0)), cols = (double)s->op.cols;
    speeds at = speeds_of(s);
    double seconds =
        at.latency + at.operation * rows * cols * (100 + weight[method] * fmin(rows, cols));
    return s->a && !s->job.shares &&
                   rows * cols * (method == KEEL_METHOD_SVD ? 64 : 9) < free_bytes && seconds < 3600
               ? seconds
               : INFINITY;
}

typedef struct plan {
    const keel_solver *s;
    keel__attempt *next;
    double free_bytes;
} plan;

static void add_dense(plan *p, keel_method method)
{
    if (isfinite(dense_seconds(p->s, method, p->free_bytes))) *p->next++ = (keel__attempt){method};
}

/* For no longer than `instead` would take, and not at all if that is brief. */
static void add_iterative(plan *p, keel_method method, keel_method instead)
{
    speeds at = speeds_of(p->s);
    double entries = p->s->a ? (double)p->s->a->info.entries : 0,
           vectors = 4 * (double)(p->s->op.rows + p->s->op.cols);
    double iterations = dense_seconds(p->s, instead, p->free_bytes) /
                        (at.iteration + at.entry * (entries + vectors));
    if (iterations >= 200)
        *p->next++ =
            (keel__attempt){method, (int64_t)fmin(iterations, (double)p->s->options.max_iterations),
                            method == KEEL_METHOD_CG};
}

/* Square matrices that are largely full are seldom conditioned well enough for LSMR to win. */
static bool is_for_lu(const plan *p)
{
    return isfinite(dense_seconds(p->s, KEEL_METHOD_LU, p->free_bytes)) &&
           p->s->a->info.entries > p->s->op.rows * p->s->op.cols / 4;
}

keel_status keel__choose_attempts(keel_solver *s, keel__attempt *attempts)
{
    keel_method named = s->plan.method;
    bool definite = false, unique = false;
    int64_t free_bytes = INT64_MAX, most = s->options.max_iterations;
    memset(attempts, 0, KEEL__MOST_ATTEMPTS * sizeof *attempts);
    KEEL__REQUIRE(!s->options.d || (named != KEEL_METHOD_CG && named != KEEL_METHOD_CHOLESKY &&
                                    named != KEEL_METHOD_LU),
                  "the method %s takes no damping; use cgnr, dense-schur, qr or auto",
                  keel_method_name(named));
    if ((named <= KEEL_METHOD_CG || named == KEEL_METHOD_CHOLESKY) && !s->job.shares)
        KEEL_PASS(keel__system_may_be_definite(s, &definite));
    KEEL__REQUIRE(definite || (named != KEEL_METHOD_CG && named != KEEL_METHOD_CHOLESKY),
                  "%s needs a symmetric matrix with a positive diagonal; use lsmr or auto",
                  keel_method_name(named));
    if (named != KEEL_METHOD_AUTO) {
        *attempts = (keel__attempt){named, most};
        return KEEL_OK;
    }

    if (s->b_gradient == 0 && !s->options.from_x) { /* x = 0, which LSMR sees at once */
        *attempts = (keel__attempt){KEEL_METHOD_LSMR, most};
        return KEEL_OK;
    }

    /* Asking takes longer than a small solve. */
    if ((double)(s->op.rows + s->op.cols) * (double)s->op.cols > 1e5)
        KEEL_PASS(keel_device_free_bytes(s->job.stream->queue.device, &free_bytes));
    KEEL_PASS(keel__system_is_damped_throughout(s, &unique));
    plan p = {s, attempts, (double)free_bytes};
    bool square = s->op.rows == s->op.cols && !s->options.d;
    if (keel__factored_by(s)) *p.next++ = (keel__attempt){keel__factored_by(s)};
    if (unique)
        *p.next++ =
            (keel__attempt){s->has_e ? KEEL_METHOD_SCHUR : KEEL_METHOD_CGNR, keel__min(most, 5000)};
    if (definite) {
        add_iterative(&p, KEEL_METHOD_CG, KEEL_METHOD_CHOLESKY);
        add_dense(&p, KEEL_METHOD_CHOLESKY);
    }
    if (!square || !is_for_lu(&p))
        add_iterative(&p, KEEL_METHOD_LSMR, square ? KEEL_METHOD_LU : KEEL_METHOD_QR);
    const keel__attempt *before_dense = p.next;
    if (square) add_dense(&p, KEEL_METHOD_LU);
    add_dense(&p, KEEL_METHOD_QR);
    /* What remains lacks full rank. */
    if (p.next == before_dense) return KEEL_OK;
    add_iterative(&p, KEEL_METHOD_LSMR, KEEL_METHOD_SVD);
    add_dense(&p, KEEL_METHOD_SVD);
    return KEEL_OK;
}

keel_device keel_device_for_solve(int64_t entries)
{
    const double typical_products = 2000, bytes_per_entry = 12;
    return keel_device_for_job(typical_products * bytes_per_entry * (double)entries);
}
