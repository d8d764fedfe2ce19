#include "render/canvas.h"

#include <math.h>

#include "core/memory.h"
#include "core/numbers.h"

mivox_status mv_canvas_create(mv_canvas *canvas, int width, int height, mv_colour background) {
    *canvas = (mv_canvas){0};
    if (width < 1 || height < 1 || width > MV_CANVAS_LIMIT || height > MV_CANVAS_LIMIT)
        return mv_fail(MIVOX_ERROR_DATA, "a picture of %dx%d pixels is outside the limits of 1 to %d a side",
                       width, height, MV_CANVAS_LIMIT);
    u8 *pixels = mv_alloc((size_t)3 * width * height);
    if (!pixels)
        return MIVOX_ERROR_MEMORY;
    *canvas = (mv_canvas){width, height, pixels};
    mv_canvas_fill(canvas, 0, 0, width, height, background);
    return MIVOX_OK;
}

void mv_canvas_destroy(mv_canvas *canvas) {
    mv_free(canvas->pixels);
    *canvas = (mv_canvas){0};
}

void mv_canvas_blend(mv_canvas *canvas, int x, int y, mv_colour colour, double opacity) {
    if (x < 0 || y < 0 || x >= canvas->width || y >= canvas->height || !(opacity > 0))
        return;
    u8 *pixel = canvas->pixels + 3 * ((size_t)y * canvas->width + x);
    if (opacity < 1)
        colour = mv_colour_mix((mv_colour)(pixel[0] << 16 | pixel[1] << 8 | pixel[2]), colour, opacity);
    pixel[0] = (u8)(colour >> 16);
    pixel[1] = (u8)(colour >> 8);
    pixel[2] = (u8)colour;
}

void mv_canvas_fill(mv_canvas *canvas, int left, int top, int width, int height, mv_colour colour) {
    for (int y = top; y < top + height; y++)
        for (int x = left; x < left + width; x++)
            mv_canvas_blend(canvas, x, y, colour, 1);
}

static int clip(double position, int size) {
    return (int)fmin(fmax(position, 0), size);
}

void mv_canvas_line(mv_canvas *canvas, double x0, double y0, double x1, double y1, double thickness,
                    mv_colour colour) {
    const double dx = x1 - x0, dy = y1 - y0, squared_length = dx * dx + dy * dy, reach = thickness / 2 + 0.5;
    if (!isfinite(squared_length + reach))
        return;
    const int left = clip(fmin(x0, x1) - reach, canvas->width),
              top = clip(fmin(y0, y1) - reach, canvas->height);
    const int right = clip(fmax(x0, x1) + reach + 1, canvas->width);
    const int bottom = clip(fmax(y0, y1) + reach + 1, canvas->height);
    for (int y = top; y < bottom; y++)
        for (int x = left; x < right; x++) {
            const double px = x + 0.5 - x0, py = y + 0.5 - y0;
            double along = squared_length > 0 ? (px * dx + py * dy) / squared_length : 0;
            along = along > 1 ? 1 : along > 0 ? along : 0;
            const double ex = px - along * dx, ey = py - along * dy;
            mv_canvas_blend(canvas, x, y, colour, reach - sqrt(ex * ex + ey * ey));
        }
}

void mv_canvas_circle(mv_canvas *canvas, double x, double y, double radius, double thickness,
                      mv_colour colour) {
    const double reach = thickness / 2 + 0.5, outer = radius + reach;
    const int right = clip(x + outer + 1, canvas->width), bottom = clip(y + outer + 1, canvas->height);
    for (int row = clip(y - outer, canvas->height); row < bottom; row++)
        for (int column = clip(x - outer, canvas->width); column < right; column++) {
            const double dx = column + 0.5 - x, dy = row + 0.5 - y;
            mv_canvas_blend(canvas, column, row, colour, reach - fabs(sqrt(dx * dx + dy * dy) - radius));
        }
}

/* The two values on either side of a pixel's centre, along one axis. */
typedef struct neighbours {
    int nearest, other;
    double other_share;
} neighbours;

static neighbours neighbours_of(int pixel, int pixels, int values) {
    const double place = (pixel + 0.5) * values / pixels;
    const int nearest = (int)place;
    const double offset = place - nearest - 0.5;
    return (neighbours){nearest, (int)mv_clamp(nearest + (offset < 0 ? -1 : 1), 0, values - 1), fabs(offset)};
}

/* Beside a gap the nearest value stands alone, so that gaps do not grow. */
static double lean(double nearest, double other, double share) {
    return isfinite(nearest) && isfinite(other) ? nearest + (other - nearest) * share : nearest;
}

void mv_canvas_paint(mv_canvas *canvas, const f32 *values, int columns, int rows, const mv_scale *scale) {
    for (int y = 0; y < canvas->height; y++) {
        const neighbours down = neighbours_of(y, canvas->height, rows);
        const f32 *row = values + (size_t)down.nearest * columns,
                  *other = values + (size_t)down.other * columns;
        for (int x = 0; x < canvas->width; x++) {
            const neighbours across = neighbours_of(x, canvas->width, columns);
            double value = row[across.nearest];
            if (scale->map != MV_MAP_LABELS)
                value = lean(lean(value, row[across.other], across.other_share),
                             lean(other[across.nearest], other[across.other], across.other_share),
                             down.other_share);
            if (!isnan(value))
                mv_canvas_blend(canvas, x, y, mv_scale_colour(scale, value), 1);
        }
    }
}
