/* Line and scatter plots and colour bars, as SVG. Fields left at zero take their defaults. */
#ifndef MV_RENDER_PLOT_H
#define MV_RENDER_PLOT_H

#include "core/text.h"
#include "render/colour.h"

typedef enum mv_mark { MV_MARK_LINE, MV_MARK_DASHES, MV_MARK_POINTS } mv_mark;

/* A point that is not finite, or not positive on a logarithmic axis, is left out and breaks the line:
 * put a NaN between the branches of a tree. Points that fall on one pixel are drawn once. */
typedef struct mv_curve {
    const char *name;    /* for the legend; NULL to stay out of it */
    const double *x, *y; /* without x, points count from 0 */
    int64_t count;
    size_t stride; /* bytes from one point to the next, to plot fields of an array of structs */
    mv_mark mark;
    mv_colour colour;     /* 0 for the next of a palette */
    double thickness;     /* of the line or points, in pixels */
    const double *radius; /* draws each point as a disc of this radius, in x's unit; for equal_axes */
} mv_curve;

typedef struct mv_plot {
    const mv_curve *series; /* drawn in order */
    int series_count;
    const char *x_label, *y_label;
    bool log_y;
    bool equal_axes;   /* one unit is as long on both, as for a map */
    int width, height; /* in pixels; by default two plots fit side by side in a report */
} mv_plot;

void mv_plot_svg(mv_text *svg, const mv_plot *plot);
void mv_colour_bar_svg(mv_text *svg, const mv_scale *scale);

/* The least of 1, 2 and 5 times a power of ten that is at least `least`. */
double mv_round_step(double least);

#endif
