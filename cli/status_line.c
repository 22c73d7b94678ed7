#include "status_line.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const double first_delay = 0.3, period = 0.1;

static double due; /* 0 before the first call */
static bool shown;

void status_line_show(const char *format, ...)
{
    double now = keel_clock();
    if (due == 0) due = isatty(STDERR_FILENO) ? now + first_delay : INFINITY;
    if (now < due) return;
    due = now + period;
    char text[80];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *c = text; *c; c++)
        if ((unsigned char)*c < ' ') *c = '?'; /* a file's name must not drive the terminal */
    fprintf(stderr, "\r%s\033[K", text);
    shown = true;
}

void status_line_clear(void)
{
    if (shown) fputs("\r\033[K", stderr);
    shown = false;
}

static bool show_reading(void *path, int64_t done, int64_t size)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (size > 0)
        status_line_show("reading %.50s: %.0f%% of %.0f MB", name,
                         100 * (double)done / (double)size, (double)size / 1e6);
    else
        status_line_show("reading %.50s: %.0f MB", name, (double)done / 1e6);
    return true;
}

keel_read_options showing_progress(const char *path)
{
    return (keel_read_options){show_reading, (void *)path};
}
