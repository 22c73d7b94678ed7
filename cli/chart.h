/* A curve of convergence, drawn as SVG on a logarithmic scale. */
#ifndef KEEL_CLI_CHART_H
#define KEEL_CLI_CHART_H

#include <keel.h>

enum { CHART_POINTS = 1024 };

typedef struct chart_point {
    double x, y;
    bool starts_line;
    const char *label; /* of the line that it starts, or NULL */
} chart_point;

/* Set the three texts, and leave the rest zero. A long curve is thinned out as it grows. */
typedef struct chart {
    const char *title, *x_label, *y_label;
    chart_point points[CHART_POINTS];
    int count;
    double spacing;   /* the least distance in x between points that stay */
    chart_point next; /* without its place */
} chart;

/* x rises from call to call. A y that is not positive and finite is left out. */
void chart_add(chart *c, double x, double y);
void chart_start_line(chart *c, const char *label);
keel_status chart_write(const chart *c, const char *path);

#endif
