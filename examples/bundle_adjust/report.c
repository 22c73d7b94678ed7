#include "report.h"

#include "chart.h"
#include "program.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static void print_step(FILE *to, const keel_step *step)
{
    if (step->index == 0) fprintf(to, "step          cost  damping  iterations  seconds\n");
    fprintf(to, "%4d  %.6e  %.1e  %10" PRId64 "  %7.4f%s\n", step->index, step->cost, step->damping,
            step->linear_iterations, step->seconds, step->accepted ? "" : "  rejected");
}

bool history_record(void *context, const keel_step *step)
{
    history *h = context;
    h->steps[h->count++] = *step;
    if (h->live) print_step(stderr, step);
    return true;
}

keel_status history_draw(const history *h, const char *title, const char *path)
{
    chart costs = {title, "steps", "cost"};
    for (int i = 0; i < h->count; i++) chart_add(&costs, i, h->steps[i].cost);
    return chart_write(&costs, path);
}

void report_print_problem(const report *r)
{
    printf("%" PRId64 " cameras, %" PRId64 " points, %" PRId64 " observations, on %s (%s)\n",
           r->whole.camera_count, r->whole.point_count, r->whole.observation_count, r->device.id,
           r->device.name);
}

void report_print_json(const report *r)
{
    const scene *s = &r->whole;
    json_open(NULL, '{');
    json_text("device", r->device.id);
    json_integer("ranks", r->ranks);
    json_integer("cameras", s->camera_count);
    json_integer("points", s->point_count);
    json_integer("observations", s->observation_count);
    json_bool("converged", r->summary.converged);
    json_text("reason", r->summary.reason);
    json_real("initial_cost", r->summary.initial_cost);
    json_real("final_cost", r->summary.final_cost);
    json_open("steps", '[');
    for (const keel_step *step = r->history.steps; step < r->history.steps + r->history.count;
         step++) {
        json_open(NULL, '{');
        json_real("cost", step->cost);
        json_real("seconds", step->seconds);
        json_bool("accepted", step->accepted);
        json_real("damping", step->damping);
        json_integer("linear_iterations", step->linear_iterations);
        json_close('}');
    }
    json_close(']');
    json_real("setup_seconds", r->summary.setup_seconds);
    json_real("total_seconds", r->summary.seconds);
    json_integer("peak_bytes", r->pool.reserved_peak);
    json_real("read_seconds", r->read_seconds);
    json_real("startup_seconds", r->startup_seconds);
    json_close('}');
}

void report_print_text(const report *r)
{
    const keel_minimize_summary *s = &r->summary;
    for (int i = 0; i < r->history.count && !(r->history.live && isatty(STDOUT_FILENO)); i++)
        print_step(stdout, &r->history.steps[i]);
    printf("cost %.6e -> %.6e; %s: %s\n", s->initial_cost, s->final_cost,
           s->converged ? "converged" : "NOT converged", s->reason);
    printf("solved on %s in %.4f s, of which set-up %.4f s; before that, input %.3f s and start-up "
           "%.3f s\n",
           r->device.id, s->seconds, s->setup_seconds, r->read_seconds, r->startup_seconds);
}
