/* What a program sees after one of its kernels has spoiled the GPU's context. */
#include <keel.h>

KEEL_RANGE_KERNEL(write_wildly, (double *x;), args->x[i] = 1;)

static keel_status solve(keel_stream *stream, double *x)
{
    double a = 3, b = 6;
    keel_status status;
    keel_sparse *matrix = NULL;
    keel_solver *solver = NULL;
    KEEL_TRY(
        keel_sparse_from_view(stream, keel_row_major(NULL, KEEL_F64, &a, 1, 1, 1), NULL, &matrix));
    KEEL_TRY(keel_solver_create(matrix, &(keel_solver_options){KEEL_METHOD_LSMR}, &solver));
    KEEL_TRY(keel_solver_solve_view(solver, keel_column_major(NULL, KEEL_F64, &b, 1, 1, 1),
                                    keel_column_major(NULL, KEEL_F64, x, 1, 1, 1), NULL, NULL));
done:
    keel_solver_destroy(solver);
    keel_sparse_destroy(matrix);
    return status;
}

int main(void)
{
    keel_stream *gpu, *cpu;
    double x = 0;
    if (keel_stream_create(0, &gpu) || keel_stream_default(KEEL_CPU, &cpu) || solve(gpu, &x) ||
        keel_for_each(gpu, &write_wildly, 1, &(write_wildly_args){NULL}))
        return 1;
    keel_status status = keel_stream_wait(gpu);
    printf("wait: %s %s\n", keel_status_name(status), keel_last_error());
    status = solve(gpu, &x);
    printf("solve: %s %s\n", keel_status_name(status), keel_last_error());
    keel_stream_destroy(gpu);
    x = 0;
    status = solve(cpu, &x);
    printf("cpu: %s %g\n", keel_status_name(status), x);
    return 0;
}
