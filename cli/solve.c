#include "chart.h"
#include "commands.h"
#include "status_line.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel solve A.mtx [b.mtx] [OPTION...]\n"
    "\n"
    "Finds the x that minimises |b - A x|, and among several the shortest. The files are Matrix\n"
    "Market: plain, gzip or bzip2; - is standard input. Each column of b gives a column of x.\n"
    "Without b.mtx, b is all ones.\n"
    "\n"
    "  -o, --output x.mtx    write x, if the solver converged; - prints it, and no summary\n"
    "  --plot FILE.svg       draw the convergence\n"
    "  --device D            cpu, cuda:N or auto (the default)\n"
    "  --method M            auto (the default), cg, cgnr, lsmr, schur, dense-schur, cholesky,\n"
    "                        lu, qr or svd\n"
    "  --preconditioner P    for a named method: none, jacobi or block-jacobi\n"
    "  --damping S           also minimise S^2 |x|^2\n"
    "  --tolerance T         relative; by default as far as rounding allows\n"
    "  --max-iterations N    default 1000 + 100 min(rows, columns)\n"
    "  --json                print the summary as JSON\n";

typedef struct request {
    const char *a_path, *b_path, *output, *plot;
    device_choice choice;
    keel_solver_options plan;
    keel_solve_options settings;
    double damping;
    bool json;
} request;

typedef struct job {
    keel_triplets a;
    int64_t columns;
    double *b, *x; /* column after column */
    keel_solve_summary summary;
    double read_seconds;
    chart chart;
    keel_solve_progress latest;
} job;

/* A header can promise any size. Refuse it before filling memory, which could get the process
 * killed. */
static keel_status check_room(const char *path, const job *j, keel_device device, double needed)
{
    keel_device_properties properties;
    KEEL_PASS(keel_device_get_properties(device, &properties));
    if (needed <= (double)properties.memory_bytes) return KEEL_OK;
    return KEEL_FAIL(KEEL_ERR_MEMORY,
                     "%s: solving %" PRId64 " by %" PRId64 " takes about %.1f GiB, but %s has %.1f",
                     path, j->a.rows, j->a.cols, needed / (1 << 30), properties.id,
                     (double)properties.memory_bytes / (1 << 30));
}

/* One row serves as well as one column. */
static keel_status take_rhs(const request *r, const keel_triplets *b, job *j)
{
    int64_t rows = j->a.rows;
    bool turned = r->b_path && b->rows == 1 && b->cols == rows;
    j->columns = r->b_path && !turned ? b->cols : 1;
    if (r->b_path && !turned && (b->rows != rows || b->cols == 0))
        return KEEL_FAIL(KEEL_ERR_FORMAT,
                         "%s: b is %" PRId64 " by %" PRId64 ", but %s needs %" PRId64
                         " rows and at least one column",
                         r->b_path, b->rows, b->cols, r->a_path, rows);
    KEEL_PASS(check_room(r->b_path ? r->b_path : r->a_path, j, KEEL_CPU,
                         (double)j->columns * 8 * (double)(rows + j->a.cols + 1)));
    KEEL_PASS(NEW_ARRAY(j->b, rows * j->columns));
    KEEL_PASS(NEW_ARRAY(j->x, j->a.cols * j->columns));
    for (int64_t i = 0; !r->b_path && i < rows; i++) j->b[i] = 1;
    for (int64_t k = 0; k < b->count; k++)
        j->b[b->row[k] + b->col[k] * (turned ? 1 : rows)] += b->value[k];
    return KEEL_OK;
}

static keel_status read_input(const request *r, job *j, keel_device *device)
{
    keel_status status;
    keel_triplets b = {};
    double started = keel_clock();
    KEEL_TRY(read_matrix(r->a_path, &j->a));
    if (r->b_path) KEEL_TRY(read_matrix(r->b_path, &b));
    j->read_seconds = keel_clock() - started;
    *device = r->choice.automatic ? keel_device_for_solve(j->a.count) : r->choice.device;
    KEEL_TRY(
        check_room(r->a_path, j, *device,
                   96 * (double)j->a.rows + 208 * (double)j->a.cols + 64 * (double)j->a.count));
    KEEL_TRY(take_rhs(r, &b, j));
done:
    keel_triplets_release(&b);
    return status;
}

static bool watch(void *context, const keel_solve_progress *p)
{
    job *j = context;
    if (p->method != j->latest.method || p->column != j->latest.column)
        chart_start_line(&j->chart, p->column == 0 ? keel_method_name(p->method) : NULL);
    j->latest = *p;
    chart_add(&j->chart, (double)p->iterations, p->residual);

    status_line_show("column %" PRId64 " of %" PRId64 ": %s, iteration %" PRId64 ", residual %.2e",
                     p->column + 1, j->columns, keel_method_name(p->method), p->iterations,
                     p->residual);
    return true;
}

static keel_status solve(const request *r, job *j, keel_device device)
{
    keel_status status;
    keel_stream *stream = NULL;
    keel_sparse *a = NULL;
    keel_solver *solver = NULL;
    keel_vector *d = NULL;
    int64_t rows = j->a.rows, cols = j->a.cols;
    KEEL_TRY(keel_stream_create(device, &stream));
    KEEL_TRY(keel_sparse_from_triplets(stream, &j->a, NULL, &a));
    keel_triplets_release(&j->a);
    j->a = (keel_triplets){rows, cols};
    KEEL_TRY(keel_solver_create(a, &r->plan, &solver));
    if (r->damping > 0) {
        KEEL_TRY(keel_vector_create(stream, KEEL_F64, cols, NULL, &d));
        KEEL_TRY(keel_vector_fill(d, r->damping));
    }
    keel_solve_options settings = r->settings;
    settings.d = d, settings.progress = watch, settings.progress_context = j;
    KEEL_TRY(keel_solver_solve_view(
        solver, keel_column_major(NULL, KEEL_F64, j->b, rows, j->columns, rows),
        keel_column_major(NULL, KEEL_F64, j->x, cols, j->columns, cols), &settings, &j->summary));
done:
    keel_vector_destroy(d);
    keel_solver_destroy(solver);
    keel_sparse_destroy(a);
    keel_stream_destroy(stream);
    return status;
}

static void print_json(const request *r, const job *j, const char *device)
{
    const keel_solve_summary *s = &j->summary;
    json_open(NULL, '{');
    json_text("device", device);
    json_text("method", keel_method_name(s->method));
    json_text("preconditioner", keel_preconditioner_name(s->preconditioner));
    json_integer("rows", j->a.rows);
    json_integer("cols", j->a.cols);
    json_text("rhs", r->b_path ? r->b_path : "ones");
    json_integer("rhs_columns", j->columns);
    json_bool("converged", s->converged);
    json_text("reason", s->reason);
    json_integer("iterations", s->iterations);
    json_real("residual_norm", s->residual_norm);
    json_real("solution_norm", s->solution_norm);
    json_real("solve_seconds", s->seconds);
    json_real("read_seconds", j->read_seconds);
    json_close('}');
}

static void print_text(const request *r, const job *j, const char *device)
{
    const keel_solve_summary *s = &j->summary;
    printf("A is %" PRId64 " by %" PRId64 "; b is %s", j->a.rows, j->a.cols,
           r->b_path ? r->b_path : "all ones, since no file was given");
    if (j->columns > 1) printf(", with %" PRId64 " columns", j->columns);
    printf("\n%s on %s %s after %" PRId64 " iterations: %s\n", keel_method_name(s->method), device,
           s->converged ? "converged" : "did NOT converge", s->iterations, s->reason);
    printf("residual norm %.10e\nsolution norm %.10e\n", s->residual_norm, s->solution_norm);
    printf("solving %.3f s, reading %.3f s\n", s->seconds, j->read_seconds);
}

static keel_status run(const request *r, job *j)
{
    keel_device device;
    keel_device_properties properties;
    KEEL_PASS(check_writable(r->output));
    KEEL_PASS(check_writable(r->plot));
    KEEL_PASS(read_input(r, j, &device));
    KEEL_PASS(keel_device_get_properties(device, &properties));
    keel_status solved = solve(r, j, device);
    status_line_clear();
    if (solved != KEEL_ERR_CONVERGENCE) KEEL_PASS(solved);
    if (solved == KEEL_OK && r->output)
        KEEL_PASS(keel_mtx_write_array(r->output, j->a.cols, j->columns, j->x));
    if (r->plot) KEEL_PASS(chart_write(&j->chart, r->plot));
    if (!is_standard(r->output) && !is_standard(r->plot))
        (r->json ? print_json : print_text)(r, j, properties.id);
    return solved;
}

keel_status command_solve(int argc, char **argv)
{
    const char *device = "auto", *method = "auto", *preconditioner = "auto";
    request r = {};
    const option options[] = {{"output", 'o', .text = &r.output},
                              {"plot", .text = &r.plot},
                              {"device", .text = &device},
                              {"method", .text = &method},
                              {"preconditioner", .text = &preconditioner},
                              {"damping", .real = &r.damping},
                              {"tolerance", .real = &r.settings.tolerance},
                              {"max-iterations", .integer = &r.settings.max_iterations},
                              {"json", .flag = &r.json}};
    char **files =
        parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 1, 2});
    r.a_path = files[0], r.b_path = files[1];
    if (keel_method_parse(method, &r.plan.method) != KEEL_OK ||
        keel_preconditioner_parse(preconditioner, &r.plan.preconditioner) != KEEL_OK)
        usage_error("%s", keel_last_error());
    if (is_standard(r.a_path) && is_standard(r.b_path))
        usage_error("only one file can come from standard input");
    if (r.json + is_standard(r.output) + is_standard(r.plot) > 1)
        usage_error("only one of --json, -o and --plot can have standard output");
    KEEL_PASS(parse_device(device, &r.choice));

    job j = {.chart = {r.a_path, "iterations", "relative residual"}};
    keel_status status = run(&r, &j);
    keel_triplets_release(&j.a);
    free(j.b);
    free(j.x);

    return status;
}
