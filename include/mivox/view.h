/* Pictures of images. */
#ifndef MIVOX_VIEW_H
#define MIVOX_VIEW_H

#include "options.h"

/* Draws three planes or projections as the bytes of a PNG file, to be freed with mivox_free.
 * The options are the flags of `mivox view` (docs/commands.md). Give `overlay` and `compare` with
 * mivox_options_set_image; `title` and `compare-title` are written above their rows. */
MIVOX_API mivox_status mivox_view(mivox_context *context, mivox_image *image, const mivox_options *options,
                                  void **png, size_t *png_size);

#endif
