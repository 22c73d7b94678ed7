/* Bundle adjustment with keel_minimize(). */
#include "camera.h"
#include "ranks.h"
#include "report.h"
#include "status_line.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

static const char usage[] =
    "usage: bundle_adjust [FILE] [OPTION...]\n"
    "\n"
    "Refines the cameras and points of a BAL file: plain, gzip or bzip2; - is standard input.\n"
    "Without FILE it generates a scene.\n"
    "\n"
    "  -o, --output OUT      write the refined problem as BAL\n"
    "  --cloud OUT           write the points and cameras as a PLY point cloud\n"
    "  --plot FILE.svg       draw the cost at each step\n"
    "  --loss L              squared (the default), huber or cauchy, with a scale of 1 pixel\n"
    "  --method M            for the steps: schur (the default) or dense-schur\n"
    "  --device D            cpu, cuda, cuda:N or auto (the default)\n"
    "  --precision P         of the stored Jacobian: f64 (the default) or f32\n"
    "  --max-steps N         default 200\n"
    "  --json                print the summary as JSON\n"
    "  --cameras N, --points N, --track MEAN, --seed N\n"
    "                        of the generated scene; default 500, 200000, 5 and 1\n";

extern const char camera_source[]; /* camera.h, embedded by the build */

static keel_status adjust(keel_stream *stream, scene *s, keel_loss loss,
                          const keel_minimize_options *options, keel_minimize_summary *summary)
{
    enum { CAMERAS, POINTS };
    const keel_parameters parameters[] = {
        [CAMERAS] = {{s->camera_count, CAMERA_SIZE, .eliminate = false}, s->cameras},
        [POINTS] = {{s->point_count, POINT_SIZE, .eliminate = true}, s->points},
    };
    const keel_residuals observations = {
        .rows =
            {s->observation_count, PIXEL_SIZE, 2, {CAMERAS, POINTS}, {s->camera_of, s->point_of}},
        .model = {reprojection_error, camera_source, "reprojection_error"},
        .data_size = PIXEL_SIZE,
        .data = s->pixels,
        .loss = loss,
    };
    return keel_minimize(stream, &(keel_problem){2, 1, parameters, &observations}, options,
                         summary);
}

typedef struct request {
    const char *file, *output, *cloud, *plot, *device;
    scene_recipe recipe;
    keel_loss loss;
    keel_minimize_options settings;
    bool json;
} request;

typedef struct drawing {
    const request *asked;
    const history *history;
} drawing;

static keel_status draw(const void *context)
{
    const drawing *d = context;
    return history_draw(d->history, d->asked->file ? d->asked->file : "a generated scene",
                        d->asked->plot);
}

static keel_status check_outputs(const void *context)
{
    const request *asked = context;
    KEEL_PASS(check_writable(asked->output));
    KEEL_PASS(check_writable(asked->cloud));
    return check_writable(asked->plot);
}

static keel_loss parse_loss(const char *name)
{
    static const char *const names[] = {"squared", "huber", "cauchy"};
    for (int i = 0; i < LENGTH(names); i++)
        if (strcmp(name, names[i]) == 0) return (keel_loss)i;
    usage_error("--loss takes squared, huber or cauchy, not \"%s\"", name);
}

static request parse_request(int argc, char **argv)
{
    const char *precision = "f64", *loss = "squared", *method = "auto";
    int64_t max_steps = 200, seed = 1;
    request q = {.device = "auto", .recipe = {500, 200000, 5}};
    const option options[] = {{"output", 'o', .text = &q.output},
                              {"cloud", .text = &q.cloud},
                              {"plot", .text = &q.plot},
                              {"loss", .text = &loss},
                              {"method", .text = &method},
                              {"device", .text = &q.device},
                              {"precision", .text = &precision},
                              {"json", .flag = &q.json},
                              {"max-steps", .integer = &max_steps},
                              {"cameras", .integer = &q.recipe.cameras},
                              {"points", .integer = &q.recipe.points},
                              {"track", .real = &q.recipe.mean_track},
                              {"seed", .integer = &seed}};
    q.file = *parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, 1});
    if (strcmp(precision, "f64") != 0 && strcmp(precision, "f32") != 0)
        usage_error("--precision takes f64 or f32, not \"%s\"", precision);
    if (keel_method_parse(method, &q.settings.method) != KEEL_OK)
        usage_error("%s", keel_last_error());
    if (max_steps < 1 || max_steps > 1000000) usage_error("--max-steps takes 1 to 1000000");
    if (q.json + is_standard(q.output) + is_standard(q.cloud) + is_standard(q.plot) > 1)
        usage_error("only one of --json, -o, --cloud and --plot can have standard output");
    q.loss = parse_loss(loss);
    q.recipe.seed = (uint64_t)seed;
    q.settings.max_steps = (int)max_steps;
    q.settings.storage = strcmp(precision, "f32") == 0 ? KEEL_F32 : KEEL_F64;
    return q;
}

static keel_status start(request *q, scene *s, keel_stream **stream, report *r)
{
    const double typical_passes = 300, bytes_per_observation = 200, started = keel_clock();
    device_choice choice;
    KEEL_PASS(ranks_agree(parse_device(q->device, &choice)));
    KEEL_PASS(ranks_agree(NEW_ARRAY(r->history.steps, q->settings.max_steps + 1)));
    KEEL_PASS(ranks_first(check_outputs, q));
    r->read_seconds = -keel_clock();
    KEEL_PASS(ranks_load(q->file, q->recipe, s, &r->whole));
    r->read_seconds += keel_clock();
    status_line_clear();
    KEEL_PASS(ranks_open(choice, strcasecmp(q->device, "cuda") == 0,
                         typical_passes * bytes_per_observation * (double)s->observation_count,
                         stream, &q->settings.reducer));
    r->startup_seconds = keel_clock() - started - r->read_seconds;
    return ranks_agree(keel_device_get_properties(keel_stream_device(*stream), &r->device));
}

static keel_status run(request *q, scene *s, keel_stream **stream, report *r)
{
    bool prints_text =
        !q->json && !is_standard(q->output) && !is_standard(q->cloud) && !is_standard(q->plot);
    KEEL_PASS(start(q, s, stream, r));
    if (prints_text) report_print_problem(r);

    q->settings.progress = history_record, q->settings.progress_context = &r->history;
    keel_status solved = adjust(*stream, s, q->loss, &q->settings, &r->summary);
    if (solved == KEEL_ERR_NUMERIC && q->file)
        keel_set_error("%s: %s; is that observation's point in its camera's plane?", q->file,
                       keel_last_error());
    if (solved != KEEL_ERR_CONVERGENCE) KEEL_PASS(solved);
    r->startup_seconds += r->summary.startup_seconds;
    if (q->output) KEEL_PASS(ranks_write(q->output, s));
    if (q->cloud) KEEL_PASS(ranks_write_cloud(q->cloud, s));
    if (q->plot) KEEL_PASS(ranks_first(draw, &(drawing){q, &r->history}));
    KEEL_PASS(keel_pool_get_stats(keel_stream_device(*stream), KEEL_DEVICE_MEMORY, &r->pool));
    if (q->json) report_print_json(r);
    if (prints_text) report_print_text(r);
    return solved;
}

int main(int argc, char **argv)
{
    report r = {ranks_start(), .history.live = isatty(STDERR_FILENO)};
    request q = parse_request(argc, argv);
    scene s = {};
    keel_stream *stream = NULL;
    keel_status status = run(&q, &s, &stream, &r);
    ranks_close();
    keel_stream_destroy(stream);
    scene_release(&s);
    free(r.history.steps);
    return finish(status);
}
