/* What bundle_adjust tells of a solve: as text, as JSON and as a plot. */
#ifndef BUNDLE_ADJUST_REPORT_H
#define BUNDLE_ADJUST_REPORT_H

#include "scene.h"

typedef struct history {
    keel_step *steps;
    int count;
    bool live; /* show each step as it ends */
} history;

/* A progress callback, whose context is a history with room for every step. */
bool history_record(void *context, const keel_step *step);
keel_status history_draw(const history *h, const char *title, const char *path);

typedef struct report {
    int ranks;
    scene whole; /* the counts alone */
    keel_device_properties device;
    keel_minimize_summary summary;
    history history;
    keel_pool_stats pool;
    double read_seconds, startup_seconds;
} report;

void report_print_problem(const report *r);
void report_print_text(const report *r);
void report_print_json(const report *r);

#endif
