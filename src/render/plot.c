#include "render/plot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "render/markup.h"

enum { LEFT = 68, RIGHT = 18, TOP = 10, BOTTOM = 44, LEGEND_ROW = 20, MOST_TICKS = 16 };

/* `low` and `high` are powers of ten on a logarithmic axis. They lie at the pixels `from` and `to`. */
typedef struct axis {
    double low, high, from, to;
    bool logarithmic;
} axis;

typedef struct tick {
    double pixel;
    char label[32];
} tick;

double mv_round_step(double least) {
    const double power = pow(10, floor(log10(least))), factor = least / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static double pixel_of(const axis *along, double place) {
    return along->from + (place - along->low) / (along->high - along->low) * (along->to - along->from);
}

static double units_per_pixel(const axis *along) {
    return (along->high - along->low) / fabs(along->to - along->from);
}

static int find_ticks(const axis *along, double pixels_apart, tick ticks[MOST_TICKS]) {
    const bool decades = along->logarithmic && along->high - along->low >= 2;
    const bool undo_log = along->logarithmic && !decades;
    const double low = undo_log ? pow(10, along->low) : along->low;
    const double high = undo_log ? pow(10, along->high) : along->high;
    const double least =
        (high - low) * fmax(pixels_apart / fabs(along->to - along->from), 1.0 / (MOST_TICKS - 1));
    const double step = decades ? ceil(least) : mv_round_step(least), first = ceil(low / step - 1e-9);
    int count = 0;
    for (; count < MOST_TICKS && (first + count) * step <= high + 1e-9 * step; count++) {
        const double value = (first + count) * step + 0.0;
        tick *mark = &ticks[count];
        mark->pixel = pixel_of(along, undo_log ? log10(value) : value);
        if (decades)
            mv_format(mark->label, sizeof mark->label, fabs(value) < 4 ? "%g" : "1e%g",
                      fabs(value) < 4 ? pow(10, value) : value);
        else
            mv_format(mark->label, sizeof mark->label, step >= 1e5 ? "%.4g" : "%.12g", value);
    }
    return count;
}

static double field(const mv_curve *series, const double *first, int64_t index) {
    return *(const double *)((const char *)first + index * (series->stride ? series->stride : sizeof *first));
}

/* The point's place on both axes, and its radius. False if it has none. */
static bool locate(const mv_plot *plot, const mv_curve *series, int64_t index, double point[3]) {
    const double x = series->x ? field(series, series->x, index) : (double)index,
                 y = field(series, series->y, index);
    point[0] = x;
    point[1] = plot->log_y ? log10(y) : y;
    point[2] = series->radius ? fabs(field(series, series->radius, index)) : 0;
    return fabs(point[0]) + fabs(point[1]) + point[2] < 1e300;
}

static void widen(axis *along, double span) {
    const double middle = (along->low + along->high) / 2;
    along->low = middle - span / 2;
    along->high = middle + span / 2;
}

static void fit_axes(const mv_plot *plot, axis axes[2]) {
    for (int a = 0; a < 2; a++) {
        double low = INFINITY, high = -INFINITY, point[3];
        for (const mv_curve *series = plot->series; series < plot->series + plot->series_count; series++)
            for (int64_t i = 0; i < series->count; i++)
                if (locate(plot, series, i, point)) {
                    low = fmin(low, point[a] - point[2]);
                    high = fmax(high, point[a] + point[2]);
                }
        axes[a].low = low <= high ? low : 0;
        axes[a].high = low <= high ? high : 1;
        const double span = axes[a].high - axes[a].low, size = fabs(axes[a].high);
        widen(&axes[a], span > 1e-11 * size ? 1.06 * span : size > 0 ? 0.2 * size : 2);
    }
    const double scale = fmax(units_per_pixel(&axes[0]), units_per_pixel(&axes[1]));
    for (int a = 0; a < 2 && plot->equal_axes; a++)
        widen(&axes[a], scale * fabs(axes[a].to - axes[a].from));
}

static void open_svg(mv_text *svg, int width, int height) {
    mv_text_printf(
        svg, "<svg role='img' width='%d' height='%d' viewBox='0 0 %d %d' font-size='12' fill='#39424e'>",
        width, height, width, height);
}

static void write_text(mv_text *svg, double x, double y, const char *anchor, const char *text) {
    mv_text_printf(svg, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchor);
    mv_text_html(svg, text);
    mv_text_printf(svg, "</text>");
}

static void open_stroke(mv_text *svg, const mv_plot *plot, int index) {
    static const mv_colour palette[] = {0x1F6FB5, 0xE0702B, 0x2A9662, 0xC93A4A,
                                        0x8460B8, 0x9A7B2E, 0x20A2B3, 0xD066A8};
    const mv_curve *series = &plot->series[index];
    size_t automatic = 0;
    for (int i = 0; i < index; i++)
        automatic += plot->series[i].colour == 0;
    const double usual = series->mark == MV_MARK_POINTS || series->radius ? 4 : 1.5;
    mv_text_printf(svg,
                   "<g class='series' fill='none' stroke='#%06x' stroke-width='%g' stroke-linecap='round' "
                   "stroke-linejoin='round'%s>",
                   series->colour ? series->colour : palette[automatic % MV_COUNT(palette)],
                   series->thickness > 0 ? series->thickness : usual,
                   series->mark == MV_MARK_DASHES ? " stroke-dasharray='5 5'" : "");
}

/* Gives the height that the legend took. */
static int write_legend(mv_text *svg, const mv_plot *plot, int width) {
    int x = width, rows = 0;
    for (int i = 0; i < plot->series_count; i++) {
        const mv_curve *series = &plot->series[i];
        if (!series->name)
            continue;
        const int needed = 38 + (int)(6.6 * (double)strlen(series->name));
        if (x + needed > width) {
            x = LEFT;
            rows++;
        }
        const int y = rows * LEGEND_ROW - 8, length = series->mark == MV_MARK_POINTS ? 0 : 16;
        open_stroke(svg, plot, i);
        mv_text_printf(svg, "<path d='M%d %dh%d'/></g>", x + 8 - length / 2, y, length);
        write_text(svg, x + 22, y + 4, "start", series->name);
        x += needed;
    }
    return rows * LEGEND_ROW;
}

static void write_axes(mv_text *svg, const mv_plot *plot, const axis axes[2], int top, int right,
                       int bottom) {
    tick ticks[MOST_TICKS];
    for (int i = 0, count = find_ticks(&axes[0], 52, ticks); i < count; i++) {
        mv_text_printf(svg, "<path stroke='#e6e9ee' d='M%.1f %dV%d'/>", ticks[i].pixel, top, bottom);
        write_text(svg, ticks[i].pixel, bottom + 17, "middle", ticks[i].label);
    }
    for (int i = 0, count = find_ticks(&axes[1], plot->equal_axes ? 52 : 32, ticks); i < count; i++) {
        mv_text_printf(svg, "<path stroke='#e6e9ee' d='M%d %.1fH%d'/>", LEFT, ticks[i].pixel, right);
        write_text(svg, LEFT - 6, ticks[i].pixel + 4, "end", ticks[i].label);
    }
    mv_text_printf(svg, "<path fill='none' stroke='#9aa3af' d='M%d %dV%dH%d'/>", LEFT, top, bottom, right);
    write_text(svg, (LEFT + right) / 2.0, bottom + 37, "middle", plot->x_label);
    mv_text_printf(svg, "<g transform='rotate(-90)'>");
    write_text(svg, -(top + bottom) / 2.0, 13, "middle", plot->y_label);
    mv_text_printf(svg, "</g>");
}

/* `covered` has a byte for each pixel of the plot, which is `width` wide. */
static void write_series(mv_text *svg, const mv_plot *plot, const mv_curve *series, const axis axes[2],
                         unsigned char *covered, int width) {
    const bool points = series->mark == MV_MARK_POINTS || series->radius;
    double last_x = NAN, last_y = NAN, point[3];
    mv_text_printf(svg, "<path d='");
    for (int64_t i = 0; i < series->count; i++) {
        if (!locate(plot, series, i, point)) {
            last_x = NAN;
            continue;
        }
        const double x = pixel_of(&axes[0], point[0]), y = pixel_of(&axes[1], point[1]);
        unsigned char *seen = &covered[(size_t)y * width + (size_t)x];
        if (points ? *seen : fabs(x - last_x) < 0.5 && fabs(y - last_y) < 0.5)
            continue;
        if (series->radius)
            mv_text_printf(svg, "'/><path stroke-width='%.1f' d='", 2 * point[2] / units_per_pixel(&axes[0]));
        mv_text_printf(svg, points || isnan(last_x) ? "M%.1f %.1fh0" : "L%.1f %.1f", x, y);
        *seen = 1;
        last_x = x;
        last_y = y;
    }
    mv_text_printf(svg, "'/></g>");
}

void mv_plot_svg(mv_text *svg, const mv_plot *plot) {
    const int width = plot->width ? (int)mv_clamp(plot->width, 160, 4000) : 520;
    const int height = plot->height ? (int)mv_clamp(plot->height, 120, 4000) : 320;
    unsigned char *covered = malloc((size_t)width * height);
    if (!covered) {
        svg->failed = true;
        return;
    }
    open_svg(svg, width, height);
    const int top = TOP + (int)mv_min(write_legend(svg, plot, width), height / 3);
    const int right = width - RIGHT, bottom = height - BOTTOM;
    axis axes[2] = {{.from = LEFT, .to = right}, {.from = bottom, .to = top, .logarithmic = plot->log_y}};
    fit_axes(plot, axes);
    write_axes(svg, plot, axes, top, right, bottom);
    for (int i = 0; i < plot->series_count; i++) {
        memset(covered, 0, (size_t)width * height);
        open_stroke(svg, plot, i);
        write_series(svg, plot, &plot->series[i], axes, covered, width);
    }
    mv_text_printf(svg, "</svg>");
    free(covered);
}

void mv_colour_bar_svg(mv_text *svg, const mv_scale *scale) {
    enum { MARGIN = 22, STEPS = 64, STEP_WIDTH = 4, WIDTH = 2 * MARGIN + STEPS * STEP_WIDTH };
    const axis along = {.low = scale->low, .high = scale->high, .from = MARGIN, .to = WIDTH - MARGIN};
    open_svg(svg, WIDTH, scale->label ? 52 : 36);
    for (int i = 0; i < STEPS; i++)
        mv_text_printf(svg, "<path shape-rendering='crispEdges' fill='#%06x' d='M%d 4h%dv12h-%dz'/>",
                       mv_scale_colour(scale, scale->low + (scale->high - scale->low) * i / (STEPS - 1)),
                       MARGIN + i * STEP_WIDTH, STEP_WIDTH, STEP_WIDTH);
    tick ticks[MOST_TICKS];
    const int count = scale->high > scale->low ? find_ticks(&along, 44, ticks) : 0;
    for (int i = 0; i < count; i++) {
        mv_text_printf(svg, "<path stroke='#39424e' d='M%.1f 16v4'/>", ticks[i].pixel);
        write_text(svg, ticks[i].pixel, 32, "middle", ticks[i].label);
    }
    write_text(svg, WIDTH / 2.0, 48, "middle", scale->label);
    mv_text_printf(svg, "</svg>");
}
