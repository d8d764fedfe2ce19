#ifndef MV_RENDER_VIEW_H
#define MV_RENDER_VIEW_H

#include <mivox/options.h>

#include "render/canvas.h"

/* mivox_view onto a new canvas, for a report. With bare=1 it holds the panels alone, side by side. */
mivox_status mv_view(const mivox_context *context, mivox_image *image, const mivox_options *options,
                     mv_canvas *canvas);

#endif
