/* An RGB picture to draw on. Positions are in pixels from the top left corner, so the first pixel's
 * centre is (0.5, 0.5). Shapes have smooth edges, are clipped, and are skipped where a position is NaN. */
#ifndef MV_RENDER_CANVAS_H
#define MV_RENDER_CANVAS_H

#include "core/text.h"
#include "core/types.h"
#include "render/colour.h"

enum { MV_CANVAS_LIMIT = 16384 }; /* pixels a side */

typedef struct mv_canvas {
    int width, height;
    u8 *pixels; /* red, green, blue, row by row */
} mv_canvas;

mivox_status mv_canvas_create(mv_canvas *canvas, int width, int height, mv_colour background);
/* Also safe on a canvas that is {0}, or whose creation failed. */
void mv_canvas_destroy(mv_canvas *canvas);

void mv_canvas_blend(mv_canvas *canvas, int x, int y, mv_colour colour, double opacity);
void mv_canvas_fill(mv_canvas *canvas, int left, int top, int width, int height, mv_colour colour);
/* A line with round ends. One of no length is a dot. */
void mv_canvas_line(mv_canvas *canvas, double x0, double y0, double x1, double y1, double thickness,
                    mv_colour colour);
/* The outline of a circle. */
void mv_canvas_circle(mv_canvas *canvas, double x, double y, double radius, double thickness,
                      mv_colour colour);

/* Stretches `columns` by `rows` values over the whole canvas, interpolated unless they are labels.
 * A NaN leaves the canvas as it was. Size the canvas to give the data its true proportions. */
void mv_canvas_paint(mv_canvas *canvas, const f32 *values, int columns, int rows, const mv_scale *scale);

typedef struct mv_lettering {
    double height; /* of a capital; 10 or more reads well */
    mv_colour colour;
    double anchor; /* where x lies: 0 at the text's left, 0.5 in its middle, 1 at its right */
    bool edged;    /* with a dark rim, to stand out on a picture */
} mv_lettering;

double mv_text_width(const char *text, double height);
/* Writes one short line, centred on y. The font has ASCII letters, digits and common signs. */
MV_PRINTF(5)
void mv_canvas_text(mv_canvas *canvas, double x, double y, const mv_lettering *lettering, const char *format,
                    ...);

/* Append the encoded picture. JPEG is several times smaller on a noisy scan. */
mivox_status mv_canvas_png(const mv_canvas *canvas, mv_text *bytes);
mivox_status mv_canvas_jpeg(const mv_canvas *canvas, mv_text *bytes);

#endif
