/* The key to the labels that a picture shows. */
#ifndef MV_RENDER_LEGEND_H
#define MV_RENDER_LEGEND_H

#include "core/image.h"
#include "render/canvas.h"

enum { MV_LEGEND_ENTRIES = 120 };

typedef struct mv_legend {
    const mivox_image *image;          /* for the names and colours */
    int64_t labels[MV_LEGEND_ENTRIES]; /* the lowest, rising */
    int count;
    bool has_more;
} mv_legend;

/* The image's own colour for it, or else the usual one. */
mv_colour mv_colour_of_label(const mivox_image *image, double value);

void mv_legend_gather(mv_legend *legend, const mivox_image *image, const f32 *values, int64_t count);
int mv_legend_height(const mv_legend *legend, int width);
void mv_legend_draw(const mv_legend *legend, mv_canvas *canvas, int left, int top, int width, mv_colour ink);

#endif
