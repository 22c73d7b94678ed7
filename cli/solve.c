#include "commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const char usage[] =
    "usage: keel solve A.mtx [b.mtx] [OPTION...]\n"
    "\n"
    "Finds the x that minimises |b - A x|, and among several the shortest. The files are Matrix\n"
    "Market, plain or gzipped; - is standard input. Without b.mtx, b is all ones.\n"
    "\n"
    "  -o, --output x.mtx    write x, if the solver converged\n"
    "  --device D            cpu, cuda:N or auto (the default)\n"
    "  --method M            auto (the default), cg, cgnr, lsmr, schur, dense-schur, cholesky, "
    "lu,\n"
    "                        qr or svd\n"
    "  --preconditioner P    for a named method: none, jacobi or block-jacobi\n"
    "  --damping S           also minimise S^2 |x|^2\n"
    "  --tolerance T         relative; by default as far as rounding allows\n"
    "  --max-iterations N    default 1000 + 100 min(rows, columns)\n"
    "  --json                print the summary as JSON\n";

static keel_status new_values(int64_t count, double **values)
{
    *values = calloc((size_t)count + 1, sizeof **values);
    return *values ? KEEL_OK
                   : KEEL_FAIL(KEEL_ERR_MEMORY, "no memory for %" PRId64 " values", count);
}

static keel_status constant_vector(keel_stream *stream, int64_t size, double value,
                                   keel_vector **out)
{
    double *values;
    KEEL_PASS(new_values(size, &values));
    for (int64_t i = 0; i < size; i++) values[i] = value;
    keel_status status = keel_vector_create(stream, KEEL_F64, size, values, out);
    free(values);
    return status;
}

/* A header can promise any size. Refuse it before filling memory, which could get the process
 * killed. */
static keel_status check_room(const char *path, const keel_triplets *a, keel_device device)
{
    keel_device_properties properties;
    KEEL_PASS(keel_device_get_properties(device, &properties));
    double needed = 96 * (double)a->rows + 208 * (double)a->cols + 64 * (double)a->count;
    if (needed <= (double)properties.memory_bytes) return KEEL_OK;
    return KEEL_FAIL(KEEL_ERR_MEMORY,
                     "%s: solving %" PRId64 " by %" PRId64 " takes about %.0f GiB, but %s has %.0f",
                     path, a->rows, a->cols, needed / (1 << 30), properties.id,
                     (double)properties.memory_bytes / (1 << 30));
}

/* `path` is NULL for ones. */
static keel_status read_rhs(const char *path, const char *a_path, int64_t rows, double **b)
{
    keel_status status;
    keel_triplets t = {0};
    if (path) KEEL_TRY(keel_mtx_read(path, &t));
    if (path && !(t.rows == rows && t.cols == 1) && !(t.rows == 1 && t.cols == rows))
        KEEL_TRY(KEEL_FAIL(KEEL_ERR_FORMAT,
                           "%s: b is %" PRId64 " by %" PRId64 ", but %s needs %" PRId64 " by 1",
                           path, t.rows, t.cols, a_path, rows));
    KEEL_TRY(new_values(rows, b));
    for (int64_t i = 0; !path && i < rows; i++) (*b)[i] = 1;
    for (int64_t k = 0; k < t.count; k++) (*b)[t.row[k] + t.col[k]] += t.value[k];
done:
    keel_triplets_release(&t);
    return status;
}

static keel_status print_summary(const keel_triplets *a, const char *b_path,
                                 const keel_solve_summary *s, double read_seconds, bool json)
{
    keel_device_properties device;
    KEEL_PASS(keel_device_get_properties(s->device, &device));
    if (!json) {
        printf("A is %" PRId64 " by %" PRId64 "; b is %s\n", a->rows, a->cols,
               b_path ? b_path : "all ones, since no file was given");
        printf("%s on %s %s after %" PRId64 " iterations: %s\n", keel_method_name(s->method),
               device.id, s->converged ? "converged" : "did NOT converge", s->iterations,
               s->reason);
        printf("residual norm %.10e\nsolution norm %.10e\n", s->residual_norm, s->solution_norm);
        printf("solving %.3f s, reading %.3f s\n", s->seconds, read_seconds);
        return KEEL_OK;
    }
    json_open(NULL, '{');
    json_text("device", device.id);
    json_text("method", keel_method_name(s->method));
    json_text("preconditioner", keel_preconditioner_name(s->preconditioner));
    json_integer("rows", a->rows);
    json_integer("cols", a->cols);
    json_text("rhs", b_path ? b_path : "ones");
    json_bool("converged", s->converged);
    json_text("reason", s->reason);
    json_integer("iterations", s->iterations);
    json_real("residual_norm", s->residual_norm);
    json_real("solution_norm", s->solution_norm);
    json_real("solve_seconds", s->seconds);
    json_real("read_seconds", read_seconds);
    json_close('}');
    return KEEL_OK;
}

static keel_status write_solution(const char *path, const keel_vector *x)
{
    keel_status status;
    double *values = NULL;
    KEEL_TRY(new_values(keel_vector_size(x), &values));
    KEEL_TRY(keel_vector_download(x, values));
    KEEL_TRY(keel_mtx_write_array(path, keel_vector_size(x), 1, values));
done:
    free(values);
    return status;
}

keel_status command_solve(int argc, char **argv)
{
    const char *output = NULL, *device = "auto", *method = "auto", *preconditioner = "auto";
    double damping = 0;
    keel_solver_options plan = {0};
    bool json = false;
    keel_solve_options settings = {0};
    const option options[] = {{"output", 'o', .text = &output},
                              {"device", .text = &device},
                              {"method", .text = &method},
                              {"preconditioner", .text = &preconditioner},
                              {"damping", .real = &damping},
                              {"tolerance", .real = &settings.tolerance},
                              {"max-iterations", .integer = &settings.max_iterations},
                              {"json", .flag = &json}};
    char **files =
        parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 1, 2});
    device_choice choice;
    if (keel_method_parse(method, &plan.method) != KEEL_OK ||
        keel_preconditioner_parse(preconditioner, &plan.preconditioner) != KEEL_OK)
        usage_error("%s", keel_last_error());
    KEEL_PASS(parse_device(device, &choice));

    keel_status status;
    keel_triplets t = {0};
    double *b_values = NULL, started = keel_clock();
    keel_stream *stream = NULL;
    keel_sparse *a = NULL;
    keel_solver *solver = NULL;
    keel_vector *b = NULL, *x = NULL, *d = NULL;
    KEEL_TRY(keel_mtx_read(files[0], &t));
    double read_seconds = keel_clock() - started;

    const double typical_products = 2000, bytes_per_entry = 12;
    keel_device chosen =
        choose_device(choice, typical_products * bytes_per_entry * (double)t.count);
    KEEL_TRY(check_room(files[0], &t, chosen));
    started = keel_clock();
    KEEL_TRY(read_rhs(files[1], files[0], t.rows, &b_values));
    read_seconds += keel_clock() - started;
    KEEL_TRY(keel_stream_create(chosen, &stream));
    KEEL_TRY(keel_sparse_from_triplets(stream, &t, NULL, &a));
    KEEL_TRY(keel_vector_create(stream, KEEL_F64, t.rows, b_values, &b));
    KEEL_TRY(keel_vector_create(stream, KEEL_F64, t.cols, NULL, &x));

    if (damping > 0) KEEL_TRY(constant_vector(stream, t.cols, damping, &d));
    settings.d = d;
    KEEL_TRY(keel_solver_create(a, &plan, &solver));

    keel_solve_summary summary;
    keel_status solved = keel_solver_solve(solver, b, x, &settings, &summary);
    if (solved != KEEL_ERR_CONVERGENCE) KEEL_TRY(solved);
    if (solved == KEEL_OK && output) KEEL_TRY(write_solution(output, x));
    KEEL_TRY(print_summary(&t, files[1], &summary, read_seconds, json));
    status = solved;
done:
    keel_solver_destroy(solver);
    keel_vector_destroy(d);
    keel_vector_destroy(x);
    keel_vector_destroy(b);
    keel_sparse_destroy(a);
    keel_stream_destroy(stream);
    free(b_values);
    keel_triplets_release(&t);
    return status;
}
