/* Every rank runs these together; test_mpi.py starts them. */
#include "models.h"
#include "reference.h"

#include <keel/mpi.h>

extern const char models_source[];

static int rank, ranks;

static void finalise(void)
{
    MPI_Finalize();
}

/* Ranks count as the last one where there are too few. */
static bool is_rank(int number)
{
    return rank == (number < ranks ? number : ranks - 1);
}

static const char *naming(int number, const char *text)
{
    return text_of("rank %d: %s", number < ranks ? number : ranks - 1, text);
}

static void start_mpi(void)
{
    if (ranks > 0) return;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    atexit(finalise);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
}

/* The real reducer, with a count of its calls and a fault at one of them. */
typedef struct watched {
    keel_reducer real;
    int64_t sums, failing_sum;
} watched;

static keel_status watched_sum(void *context, keel_stream *stream, double *values, int64_t count)
{
    watched *w = context;
    KEEL_PASS(w->real.sum(w->real.context, stream, values, count));
    return ++w->sums == w->failing_sum ? KEEL_FAIL(KEEL_ERR_BACKEND, "a planted fault") : KEEL_OK;
}

static keel_status watched_agree(void *context, keel_status status, uint64_t token)
{
    watched *w = context;
    return w->real.agree(w->real.context, status, token);
}

static void release_team(void *team)
{
    keel_mpi_destroy(team);
}

/* A single rank goes through a transport too: on a GPU, NCCL. */
static keel_reducer reducer_on(keel_stream *stream)
{
    start_mpi();
    bool alone = ranks == 1, on_cpu = keel_stream_device(stream) == KEEL_CPU;
    keel_mpi *team;
    keel_status status = keel_mpi_create(MPI_COMM_WORLD, stream,
                                         !alone   ? KEEL_TRANSPORT_AUTO
                                         : on_cpu ? KEEL_TRANSPORT_MPI
                                                  : KEEL_TRANSPORT_NCCL,
                                         &team);
    if (status == KEEL_ERR_UNAVAILABLE) SKIP(keel_last_error());
    OK(status);
    defer(release_team, team);
    CHECK(alone || keel_mpi_transport(team) == KEEL_TRANSPORT_MPI); /* they share the device */
    watched *w = zeroed(1, sizeof *w);
    keel_reducer reducer = w->real = keel_mpi_reducer(team);
    reducer.sum = watched_sum, reducer.agree = watched_agree, reducer.context = w;
    return reducer;
}

enum { POINTS = 40, CAMERAS = 6, TRACK = 4, E = 3, F = 4, ROWS = 2 * TRACK * POINTS };
enum { E_COLS = E * POINTS, COLS = E_COLS + F * CAMERAS };

/* The whole of a small problem, which every rank draws alike, and this rank's share. */
typedef struct problem {
    dense whole;
    double *b, *d;
    int64_t first, count; /* points */
    bool eliminates;      /* otherwise it is scalar, and every rank has all the columns */
    keel_sparse *a;
} problem;

static double *own_columns(const problem *p, const double *all)
{
    double *own = zeroed(COLS, sizeof *own);
    int64_t e_cols = p->eliminates ? E * p->count : E_COLS;
    memcpy(own, all + (p->eliminates ? E * p->first : 0), (size_t)e_cols * sizeof *own);
    memcpy(own + e_cols, all + E_COLS, (COLS - E_COLS) * sizeof *own);
    return own;
}

static keel_sparse *blocks_of(keel_stream *stream, const problem *p, const int32_t *camera_of)
{
    int32_t *point_of = zeroed(TRACK * p->count, sizeof *point_of);
    double *values = zeroed(TRACK * p->count, sizeof(double[2 * (E + F)])), *next = values;
    for (int64_t k = 0; k < TRACK * p->count; k++) {
        const double *rows = p->whole.at + 2 * (TRACK * p->first + k) * COLS;
        point_of[k] = (int32_t)(k / TRACK);
        for (int64_t j = 0; j < 2L * E; j++)
            *next++ = rows[j / E * COLS + E * (p->first + k / TRACK) + j % E];
        for (int64_t j = 0; j < 2L * F; j++)
            *next++ = rows[j / F * COLS + E_COLS + (int64_t)F * camera_of[k] + j % F];
    }
    keel_sparse *a;
    const keel_column_set sets[] = {{p->count, E, true}, {CAMERAS, F}};
    const keel_row_group group = {TRACK * p->count, 2, 2, {0, 1}, {point_of, camera_of}};
    OK(keel_sparse_from_blocks(stream, &(keel_blocks){2, 1, sets, &group}, NULL, &a));
    defer(release_sparse, a);
    OK(keel_sparse_set_values(a, KEEL_F64, values));
    return a;
}

/* Of three ranks or more, the first has no rows. */
static problem draw_problem(keel_stream *stream, bool eliminates)
{
    uint64_t random = 1;
    int idle = ranks > 2, place = rank < idle ? 0 : rank - idle;
    problem p = {dense_zeros(ROWS, COLS),
                 random_values(&random, ROWS),
                 random_values(&random, COLS),
                 POINTS * place / (ranks - idle),
                 0,
                 eliminates};
    if (rank >= idle) p.count = POINTS * (place + 1) / (ranks - idle) - p.first;
    int32_t *camera_of = zeroed(ROWS / 2, sizeof *camera_of);
    for (int64_t row = 0; row < ROWS; row++) {
        int64_t point = row / 2 / TRACK, camera = (point + row / 2 % TRACK) % CAMERAS;
        camera_of[row / 2] = (int32_t)camera;
        memcpy(p.whole.at + row * COLS + E * point, random_values(&random, E), sizeof(double[E]));
        memcpy(p.whole.at + row * COLS + E_COLS + F * camera, random_values(&random, F),
               sizeof(double[F]));
    }
    p.a = eliminates ? blocks_of(stream, &p, camera_of + TRACK * p.first)
                     : sparse_of(stream, (dense){2L * TRACK * p.count, COLS,
                                                 p.whole.at + 2L * TRACK * p.first * COLS});
    return p;
}

static void release_solver(void *solver)
{
    keel_solver_destroy(solver);
}

static keel_solver *solver_of(const problem *p, keel_method method,
                              keel_preconditioner preconditioner, keel_reducer reducer)
{
    keel_solver *s;
    OK(keel_solver_create(p->a, &(keel_solver_options){method, preconditioner, .reducer = reducer},
                          &s));
    defer(release_solver, s);
    return s;
}

static keel_status solve(keel_solver *s, const problem *p, const keel_solve_options *options,
                         double *x, keel_solve_summary *summary)
{
    int64_t rows = keel_sparse_rows(p->a), cols = keel_sparse_cols(p->a);
    return keel_solver_solve_view(
        s, keel_column_major(NULL, KEEL_F64, p->b + 2L * TRACK * p->first, rows, 1, rows),
        keel_column_major(NULL, KEEL_F64, x, cols, 1, cols), options, summary);
}

static void check_every_method(keel_stream *stream, keel_reducer reducer, const problem *p,
                               bool damped)
{
    static const keel_solver_options plans[] = {
        {KEEL_METHOD_AUTO},
        {KEEL_METHOD_CGNR},
        {KEEL_METHOD_CGNR, KEEL_PRECONDITIONER_JACOBI},
        {KEEL_METHOD_CGNR, KEEL_PRECONDITIONER_NONE},
        {KEEL_METHOD_LSMR},
        {KEEL_METHOD_LSMR, KEEL_PRECONDITIONER_JACOBI},
        {KEEL_METHOD_SCHUR},
        {KEEL_METHOD_SCHUR, KEEL_PRECONDITIONER_BLOCK_JACOBI},
        {KEEL_METHOD_SCHUR, KEEL_PRECONDITIONER_NONE},
        {KEEL_METHOD_DENSE_SCHUR}};
    dense t = dense_transpose(p->whole), normal = dense_product(t, p->whole);
    for (int64_t j = 0; damped && j < COLS; j++) normal.at[j * COLS + j] += p->d[j] * p->d[j];
    double *expected = dense_solve(normal, dense_multiply(t, p->b)),
           *fit = dense_multiply(p->whole, expected), norms[2] = {};
    for (int i = 0; i < ROWS; i++) norms[0] = hypot(norms[0], p->b[i] - fit[i]);
    for (int j = 0; j < COLS; j++) norms[1] = hypot(norms[1], expected[j]);

    int64_t cols = keel_sparse_cols(p->a);
    keel_solve_options options = {damped ? vector_of(stream, cols, own_columns(p, p->d)) : NULL};
    for (int i = 0; i < LENGTH(plans); i++) {
        keel_solve_summary summary;
        double *x = own_columns(p, p->d);
        options.from_x = i % 2;
        if (!p->eliminates && plans[i].preconditioner == KEEL_PRECONDITIONER_BLOCK_JACOBI) continue;
        OK(solve(solver_of(p, plans[i].method, plans[i].preconditioner, reducer), p, &options, x,
                 &summary));
        CLOSE(x, own_columns(p, expected), cols, 1e-9);
        CLOSE(((double[]){summary.residual_norm, summary.solution_norm}), norms, 2, 1e-9);
    }
}

DEVICE_TEST(every_method_gives_the_dense_answer)
{
    keel_reducer reducer = reducer_on(stream);
    for (int eliminates = 0; eliminates < 2; eliminates++) {
        problem p = draw_problem(stream, eliminates);
        for (int damped = 0; damped < 2; damped++) check_every_method(stream, reducer, &p, damped);
    }
}

DEVICE_TEST(an_iteration_takes_the_fewest_sums)
{
    static const struct {
        keel_method method;
        bool eliminates;
        int64_t sums;
    } cases[] = {{KEEL_METHOD_SCHUR, true, 1},
                 {KEEL_METHOD_LSMR, true, 2},
                 {KEEL_METHOD_LSMR, false, 1},
                 {KEEL_METHOD_CGNR, true, 2},
                 {KEEL_METHOD_CGNR, false, 1}};
    keel_reducer reducer = reducer_on(stream);
    watched *w = reducer.context;
    for (int i = 0; i < LENGTH(cases); i++) {
        problem p = draw_problem(stream, cases[i].eliminates);
        keel_solver *s = solver_of(&p, cases[i].method, KEEL_PRECONDITIONER_AUTO, reducer);
        int64_t sums[2];
        for (int batches = 1; batches <= 2; batches++) { /* of four iterations */
            w->sums = 0;
            REFUSED(KEEL_ERR_CONVERGENCE, "limit on iterations",
                    solve(s, &p, &(keel_solve_options){.max_iterations = 4L * batches},
                          zeroed(COLS, 8), NULL));
            sums[batches - 1] = w->sums;
        }
        CHECK((sums[1] - sums[0]) / 4 == cases[i].sums && (sums[1] - sums[0]) % 4 <= 1);
    }
}

DEVICE_TEST(a_fault_at_any_sum_ends_the_solve_on_all_ranks)
{
    keel_reducer reducer = reducer_on(stream);
    watched *w = reducer.context;
    problem p = draw_problem(stream, true);
    keel_solve_options options = {.tolerance = 0.01};
    if (reducer.asynchronous) SKIP("a fault may end NCCL");
    for (keel_method method = KEEL_METHOD_CGNR; method <= KEEL_METHOD_DENSE_SCHUR; method++) {
        keel_solver *s = solver_of(&p, method, KEEL_PRECONDITIONER_AUTO, reducer);
        double x[COLS];
        w->sums = w->failing_sum = 0;
        OK(solve(s, &p, &options, x, NULL));
        for (int64_t k = w->sums; k > 0; k--) {
            w->sums = 0, w->failing_sum = is_rank(1) ? k : 0;
            REFUSED(KEEL_ERR_BACKEND, naming(1, "a planted fault"),
                    solve(s, &p, &options, x, NULL));
        }
        w->failing_sum = 0;
        OK(solve(s, &p, &options, x, NULL));
    }
}

static bool cancel_solve(void *, const keel_solve_progress *)
{
    return false;
}

DEVICE_TEST(what_is_wrong_on_one_rank_is_named_on_all)
{
    keel_reducer reducer = reducer_on(stream);
    problem p = draw_problem(stream, true);
    keel_solver *s = solver_of(&p, KEEL_METHOD_LSMR, KEEL_PRECONDITIONER_AUTO, reducer), *none;
    keel_solve_summary summary;
    double x[COLS], first = p.b[2L * TRACK * p.first];

    REFUSED(KEEL_ERR_CANCELLED, naming(1, "the progress callback"),
            solve(s, &p, &(keel_solve_options){.progress = is_rank(1) ? cancel_solve : NULL}, x,
                  &summary));
    CHECK(summary.iterations == 4 && summary.solution_norm > 0);
    REFUSED(KEEL_ERR_ARG, naming(2, "the tolerance is -1"),
            solve(s, &p, &(keel_solve_options){.tolerance = is_rank(2) ? -1 : 0}, x, NULL));
    if (ranks > 1)
        REFUSED(KEEL_ERR_ARG, "rank 1: it is out of step",
                solve(s, &p, &(keel_solve_options){.tolerance = rank == 1 ? 0.1 : 0}, x, NULL));
    REFUSED(KEEL_ERR_ARG, naming(1, "the matrix is NULL"),
            keel_solver_create(is_rank(1) ? NULL : p.a, &(keel_solver_options){.reducer = reducer},
                               &none));
    REFUSED(
        KEEL_ERR_ARG, "rank 0: shares of a problem need",
        keel_solver_create(p.a, &(keel_solver_options){KEEL_METHOD_QR, .reducer = reducer}, &none));

    problem scalar = draw_problem(stream, false); /* each rank finds blocks of its own */
    if (ranks > 1)
        REFUSED(KEEL_ERR_ARG, "needs the same column blocks",
                keel_solver_create(scalar.a,
                                   &(keel_solver_options){KEEL_METHOD_CGNR,
                                                          KEEL_PRECONDITIONER_BLOCK_JACOBI,
                                                          .reducer = reducer},
                                   &none));

    if (is_rank(2)) p.b[2L * TRACK * p.first] = NAN;
    REFUSED(KEEL_ERR_NUMERIC, naming(2, "b holds a NaN"), solve(s, &p, NULL, x, NULL));
    p.b[2L * TRACK * p.first] = first;
    OK(solve(s, &p, NULL, x, NULL));
    if (is_rank(3))
        OK(keel_sparse_set_values(p.a, KEEL_F64, repeated(NAN, (int64_t)ROWS * (E + F))));
    REFUSED(KEEL_ERR_NUMERIC, naming(3, "A holds a NaN"), solve(s, &p, NULL, x, NULL));
}

static bool cancel_after_a_step(void *, const keel_step *step)
{
    return step->index < 1;
}

/* Rank r says that log x is r. */
static keel_status fit_logarithm(keel_stream *stream, keel_minimize_options options, double target,
                                 int64_t blocks, double *x)
{
    const keel_parameters parameters = {{1, 1}, x};
    double *data = zeroed(2 * blocks, sizeof *data);
    for (int64_t i = 0; i < blocks; i++) data[2 * i] = target, data[2 * i + 1] = 1;
    const keel_residuals residuals = {
        {blocks, 1, 1, {0}, {zeroed(blocks, 4)}}, {logarithm, models_source, "logarithm"}, 2, data};
    options.cost_tolerance = 1e-14;
    return keel_minimize(stream, &(keel_problem){1, 1, &parameters, &residuals}, &options, NULL);
}

DEVICE_TEST(a_minimization_succeeds_or_fails_on_all_ranks)
{
    keel_minimize_options options = {.reducer = reducer_on(stream)}, cancelling = options;
    double x = 1.2;
    cancelling.progress = is_rank(2) ? cancel_after_a_step : NULL;
    REFUSED(KEEL_ERR_CANCELLED, naming(2, "the progress callback"),
            fit_logarithm(stream, cancelling, rank, 1, &x));
    CHECK(x != 1.2);
    REFUSED(KEEL_ERR_NUMERIC, naming(1, "at the starting point, residual block 0"),
            fit_logarithm(stream, options, is_rank(1) ? NAN : 0, 1, &x));
    CHECK(use_pool(keel_stream_device(stream), KEEL_POOL_SLABS, is_rank(1) ? 8 << 20 : 0));
    REFUSED(KEEL_ERR_MEMORY, naming(1, "out of"),
            fit_logarithm(stream, options, rank, 1000000, &x));
    OK(fit_logarithm(stream, options, rank, 1, &x));
    CHECK(fabs(log(x) - (ranks - 1) / 2.0) < 1e-6);
}

TEST(shares_are_balanced_by_cells)
{
    enum { BLOCKS = 500000, COUNT = 100000 };
    start_mpi();
    uint64_t random = (uint64_t)rank;
    int32_t *block = zeroed(COUNT, 4), *cells = zeroed(COUNT, 4);
    int64_t *bounds = zeroed(ranks + 1, 8), *got = zeroed(ranks, 8), all = 0;
    for (int i = 0; i < COUNT; i++) {
        block[i] = (int32_t)(pow(random_between(&random, 0, 1), 2) * (BLOCKS - 1));
        cells[i] = block[i] > BLOCKS / 2 ? 9 : 1;
    }
    OK(keel_mpi_balance(MPI_COMM_WORLD, BLOCKS, COUNT, block, cells, bounds));
    for (int i = 0; i < COUNT; i++)
        for (int r = 0; r < ranks; r++)
            got[r] += block[i] >= bounds[r] && block[i] < bounds[r + 1] ? cells[i] : 0;
    MPI_Allreduce(MPI_IN_PLACE, got, ranks, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    for (int r = 0; r < ranks; r++) all += got[r];
    CHECK(bounds[0] == 0 && bounds[ranks] == BLOCKS && llabs(got[rank] * ranks - all) < all / 500);

    block[7] = is_rank(1) ? BLOCKS : 0;
    REFUSED(KEEL_ERR_ARG, naming(1, "row block 7"),
            keel_mpi_balance(MPI_COMM_WORLD, BLOCKS, COUNT, block, NULL, bounds));
}
