/* The range of values that a picture's colours span. */
#ifndef MV_RENDER_WINDOW_H
#define MV_RENDER_WINDOW_H

#include "core/params.h"
#include "core/types.h"
#include "render/colour.h"

typedef struct mv_grey_window {
    bool automatic;
    mv_value ends[2];
} mv_grey_window;

/* Reads auto, full, a CT preset, or LOW,HIGH in numbers or percentiles. `name` is for messages. */
mivox_status mv_window_parse(const char *name, const char *text, mv_grey_window *window);
/* Sets the scale's range from the values that will be shown, which may include NaN. */
mivox_status mv_window_fit(const mv_grey_window *window, const f32 *values, int64_t count, mv_scale *scale);

#endif
