/* Turning stored values into the values that they stand for. */
#ifndef MV_IO_RESCALE_H
#define MV_IO_RESCALE_H

#include "core/context.h"
#include "core/image.h"

typedef struct mv_scaling {
    double slope, intercept;
} mv_scaling;

/* Applies one scale to all of a newly read image, or one to each slice; `*image` may be replaced.
 * The type stays an integer one where that loses nothing. */
mivox_status mv_rescale(const mivox_context *context, mivox_image **image, const mv_scaling *scales,
                        i64 count);

#endif
