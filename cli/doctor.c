#include "commands.h"

#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: keel doctor [--json]\n"
    "\n"
    "Runs a short real check of each part on each device, and says how to mend what fails.\n"
    "A machine without a GPU can be healthy. Exit status 1 if a check fails.\n";

KEEL_RANGE_KERNEL(square, (double *x;), args->x[i] = (double)(i * i);)

enum { COUNT = 1 << 18, BYTES = COUNT * sizeof(double), DETAIL = 256 };

typedef struct patient {
    keel_device device;
    keel_stream *stream;
    double *on_device, *on_host;
    char detail[DETAIL];
} patient;

static keel_status check_driver(patient *p)
{
    keel_device_properties properties;
    KEEL_PASS(keel_device_get_properties(p->device, &properties));
    snprintf(p->detail, DETAIL, "%.200s, CUDA %d.%d", properties.name,
             properties.cuda_version / 1000, properties.cuda_version % 1000 / 10);
    return keel_stream_create(p->device, &p->stream);
}

static keel_status check_nvrtc(patient *p)
{
    /* A source that no cache can hold, so that the compiler really runs. */
    int version;
    keel_kernel *kernel;
    KEEL_PASS(keel_device_ptx_version(p->device, &version));
    snprintf(p->detail, DETAIL, "compiles for sm_%d", version / 10);
    keel_status status =
        keel_kernel_compile(p->device, &(keel_kernel_source){"#error it runs", "k"}, &kernel);
    return status == KEEL_ERR_COMPILE && strstr(keel_last_error(), "it runs") ? KEEL_OK : status;
}

static keel_status check_pool(patient *p)
{
    keel_pool_stats stats;
    if (!p->stream) KEEL_PASS(keel_stream_create(p->device, &p->stream));
    KEEL_PASS(keel_alloc(p->stream, BYTES, (void **)&p->on_device));
    KEEL_PASS(keel_pool_get_stats(p->device, KEEL_DEVICE_MEMORY, &stats));
    snprintf(p->detail, DETAIL, "from %s", keel_pool_source_name(stats.source));
    return KEEL_OK;
}

/* Downloads the array, and compares its start with offset + i^power. */
static keel_status expect(patient *p, int count, double offset, int power)
{
    memset(p->on_host, 0, BYTES);
    KEEL_PASS(keel_download(p->stream, p->on_host, p->on_device, BYTES));
    for (int i = 0; i < count; i++)
        if (!(fabs(p->on_host[i] - offset - pow(i, power)) < 1e-12))
            return KEEL_FAIL(KEEL_ERR_NUMERIC, "value %d came back wrong; test the hardware", i);
    snprintf(p->detail, DETAIL, "%d values are right", count);
    return KEEL_OK;
}

static keel_status check_copy(patient *p)
{
    for (int i = 0; i < COUNT; i++) p->on_host[i] = i;
    KEEL_PASS(keel_upload(p->stream, p->on_device, p->on_host, BYTES));
    return expect(p, COUNT, 0, 1);
}

static keel_status check_kernel(patient *p)
{
    KEEL_PASS(keel_for_each(p->stream, &square, COUNT, &(square_args){p->on_device}));
    return expect(p, COUNT, 0, 2);
}

static keel_status check_blas(patient *p)
{
    /* C, then A = [1 2; 3 4] and B, whose product is [5 7; 6 8]. */
    const double values[] = {0, 0, 0, 0, 1, 3, 2, 4, -4, 4.5, -6, 6.5};
    double *x = p->on_device;
    KEEL_PASS(keel_upload(p->stream, x, values, sizeof values));
    keel_view all = keel_column_major(p->stream, KEEL_F64, x, 2, 6, 2);
    KEEL_PASS(keel_gemm(1, keel_view_cols(all, 2, 2), keel_view_cols(all, 4, 2), 0,
                        keel_view_cols(all, 0, 2)));
    return expect(p, 4, 5, 1);
}

static keel_status check_lapack(patient *p)
{
    /* b, then A, for which x is [5 6]. */
    const double values[] = {26, 23, 4, 1, 1, 3};
    keel_factor *factor;
    KEEL_PASS(keel_upload(p->stream, p->on_device, values, sizeof values));
    keel_view all = keel_column_major(p->stream, KEEL_F64, p->on_device, 2, 3, 2),
              b = keel_view_col(all, 0);
    KEEL_PASS(keel_factor_create(KEEL_LU, keel_view_cols(all, 1, 2), &factor));
    keel_status status = keel_factor_solve(factor, b, b);
    keel_factor_destroy(factor);
    return status == KEEL_OK ? expect(p, 2, 5, 1) : status;
}

typedef struct findings {
    bool json;
    int failures;
} findings;

static void record(findings *f, const char *device, const char *name, const char *verdict,
                   const char *detail)
{
    bool failed = strcmp(verdict, "failed") == 0;
    f->failures += failed;
    if (!f->json) {
        printf("%-7s %-7s %-8s %s\n", device, name, verdict, detail);
        return;
    }
    json_open(NULL, '{');
    json_text("device", device);
    json_text("name", name);
    json_text("status", verdict);
    json_text("detail", detail);
    json_close('}');
}

static keel_status examine(findings *f, keel_device device)
{
    static const struct {
        const char *name;
        keel_status (*run)(patient *p);
        bool gpu_only, vital; /* the later ones need it */
    } checks[] = {{"driver", check_driver, true, true},
                  {"nvrtc", check_nvrtc, true},
                  {"pool", check_pool, false, true},
                  {"copy", check_copy},
                  {"kernel", check_kernel},
                  {"blas", check_blas},
                  {"lapack", check_lapack}};
    char id[32] = "cpu";
    if (device != KEEL_CPU) snprintf(id, sizeof id, "cuda:%d", device);
    patient p = {device, .on_host = malloc(BYTES)};
    if (!p.on_host) return KEEL_FAIL(KEEL_ERR_MEMORY, "out of host memory");
    bool alive = true;
    for (int i = 0; i < LENGTH(checks); i++) {
        if (checks[i].gpu_only && device == KEEL_CPU) continue;
        if (!alive) {
            record(f, id, checks[i].name, "skipped", "it needs the check that failed");
        } else if (checks[i].run(&p) == KEEL_OK) {
            record(f, id, checks[i].name, "ok", p.detail);
        } else {
            record(f, id, checks[i].name, "failed", keel_last_error());
            alive = !checks[i].vital;
        }
    }
    keel_free(p.stream, p.on_device);
    keel_stream_destroy(p.stream);
    free(p.on_host);
    return KEEL_OK;
}

keel_status command_doctor(int argc, char **argv)
{
    findings f = {};
    const option options[] = {{"json", .flag = &f.json}};
    parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, 0});
    keel_cache_info cache;
    KEEL_PASS(keel_cache_get_info(&cache));
    if (f.json) {
        json_open(NULL, '{');
        json_open("checks", '[');
    }
    for (keel_device device = KEEL_CPU; device < keel_cuda_count(); device++)
        KEEL_PASS(examine(&f, device));
    if (keel_cuda_count() == 0) {

        record(&f, "cuda", "driver", keel_cuda_broken() ? "failed" : "skipped",
               keel_cuda_unavailable());
    } else {
        record(&f, "cuda", "cache", cache.usable ? "ok" : "skipped",
               cache.usable ? cache.path : "kernels are compiled in every run; " CACHE_REMEDY);
    }
    if (f.json) {
        json_close(']');
        json_bool("ok", f.failures == 0);
        json_close('}');
    }
    return f.failures ? KEEL_FAIL(KEEL_ERR_BACKEND, "%d of the checks failed", f.failures)
                      : KEEL_OK;
}
