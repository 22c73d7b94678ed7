#include "chart.h"

#include "program.h"

enum { WIDTH = 720, HEIGHT = 440, LEFT = 76, RIGHT = 690, TOP = 50, BOTTOM = 380 };

static void thin_out(chart *c)
{
    for (int i = 0; i < CHART_POINTS; i += 2)
        c->points[i / 2] =
            c->points[i + (c->points[i + 1].starts_line && !c->points[i].starts_line)];
    c->count = CHART_POINTS / 2;
    c->spacing = c->points[c->count - 1].x / c->count;
}

/* The newest point is always there, but makes way for the next if it is too near its forerunner. */
void chart_add(chart *c, double x, double y)
{
    if (!(y > 0 && isfinite(y))) return;
    if (c->count > 1 && !c->next.starts_line) {
        const chart_point *last = &c->points[c->count - 1];
        c->count -= !last->starts_line && last->x - last[-1].x < c->spacing;
    }
    if (c->count == CHART_POINTS) thin_out(c);
    c->points[c->count] = (chart_point){x, y, c->count == 0 || c->next.starts_line, c->next.label};
    c->count++;
    c->next = (chart_point){};
}

void chart_start_line(chart *c, const char *label)
{
    c->next = (chart_point){.starts_line = true, label};
}

typedef struct axes {
    double x_end, x_tick;
    int low, high; /* powers of ten */
} axes;

static axes axes_for(const chart *c)
{
    double least = INFINITY, most = 0, x_end = 1;
    for (const chart_point *p = c->points; p < c->points + c->count; p++)
        least = fmin(least, p->y), most = fmax(most, p->y), x_end = fmax(x_end, p->x);
    if (c->count == 0) least = most = 1;
    double unit = pow(10, floor(log10(fmax(x_end / 2, 1))));
    int low = (int)floor(log10(least));
    return (axes){x_end, unit * (x_end > 10 * unit ? 2 : 1), low,
                  (int)fmax(low + 1, ceil(log10(most)))};
}

static double across(const axes *a, double x)
{
    return LEFT + (RIGHT - LEFT) * x / a->x_end;
}

static double down(const axes *a, double power)
{
    return BOTTOM - (BOTTOM - TOP) * (power - a->low) / (a->high - a->low);
}

/* The text may be a file's name, and so any bytes. */
static keel_status write_label(keel_writer *w, const char *placement, const char *text)
{
    KEEL_PASS(keel_writer_print(w, "<text %s text-anchor=\"middle\">", placement));
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = character_length(c);
        if (length == 0 || *c < ' ' || (length == 3 && c[0] == 0xef && c[1] == 0xbf && c[2] > 0xbd))
            KEEL_PASS(keel_writer_print(w, "&#xfffd;"));
        else if (*c == '<' || *c == '>' || *c == '&')
            KEEL_PASS(keel_writer_print(w, "&#%d;", *c));
        else
            KEEL_PASS(keel_writer_print(w, "%.*s", length, (const char *)c));
        c += length ? length : 1;
    }
    return keel_writer_print(w, "</text>\n");
}

static keel_status write_grid(keel_writer *w, const axes *a)
{
    for (int power = a->high; power >= a->low; power -= 1 + (a->high - a->low) / 12)
        KEEL_PASS(keel_writer_print(w,
                                    "<path d=\"M%d %.1fH%d\" stroke=\"#ddd\"/><text x=\"%d\" "
                                    "y=\"%.1f\" text-anchor=\"end\">1e%d</text>\n",
                                    LEFT, down(a, power), RIGHT, LEFT - 8, down(a, power) + 4,
                                    power));
    for (int k = 0; k * a->x_tick <= a->x_end; k++)
        KEEL_PASS(keel_writer_print(w,
                                    "<path d=\"M%.1f %dV%d\" stroke=\"#ddd\"/><text x=\"%.1f\" "
                                    "y=\"%d\" text-anchor=\"middle\">%.0f</text>\n",
                                    across(a, k * a->x_tick), TOP, BOTTOM, across(a, k * a->x_tick),
                                    BOTTOM + 18, k * a->x_tick));
    return KEEL_OK;
}

/* A line of one point shows as a dot. */
static keel_status write_curve(keel_writer *w, const chart *c, const axes *a)
{
    KEEL_PASS(keel_writer_print(w, "<path id=\"curve\" fill=\"none\" stroke=\"#1f5fa8\" "
                                   "stroke-width=\"2.5\" stroke-linecap=\"round\" d=\""));
    for (const chart_point *p = c->points; p < c->points + c->count; p++)
        KEEL_PASS(keel_writer_print(w, p->starts_line ? "M%.1f %.1fh0\n" : "L%.1f %.1f\n",
                                    across(a, p->x), down(a, log10(p->y))));
    KEEL_PASS(keel_writer_print(w, "\"/>\n"));
    for (const chart_point *p = c->points; p < c->points + c->count; p++) {
        char placement[64];
        snprintf(placement, sizeof placement, "x=\"%d\" y=\"%d\" fill=\"#1f5fa8\"",
                 (int)across(a, p->x), TOP - 5);
        if (p->label) KEEL_PASS(write_label(w, placement, p->label));
    }
    return KEEL_OK;
}

keel_status chart_write(const chart *c, const char *path)
{
    keel_status status;
    keel_writer *w = NULL;
    const axes a = axes_for(c);
    KEEL_TRY(keel_writer_open(path, &w));
    KEEL_TRY(
        keel_writer_print(w,
                          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                          "font-family=\"sans-serif\" font-size=\"13\">\n"
                          "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
                          WIDTH, HEIGHT));
    KEEL_TRY(write_grid(w, &a));
    KEEL_TRY(write_curve(w, c, &a));
    KEEL_TRY(write_label(w, "x=\"383\" y=\"30\" font-size=\"16\"", c->title));
    KEEL_TRY(write_label(w, "x=\"383\" y=\"424\"", c->x_label));
    KEEL_TRY(write_label(w, "transform=\"translate(20 215) rotate(-90)\"", c->y_label));
    KEEL_TRY(keel_writer_print(w, "</svg>\n"));
    KEEL_TRY(keel_writer_commit(w));
done:
    keel_writer_close(w);
    return status;
}
