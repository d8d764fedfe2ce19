/* Measurements of an image, or of each labelled region in it. */
#ifndef MIVOX_MEASURE_H
#define MIVOX_MEASURE_H

#include "options.h"

/* Gives the CSV table of `mivox measure` (docs/measure.md), to be freed with mivox_free. Options:
 *   labels   an image of whole numbers on the same grid, given with mivox_options_set_image
 *   texture  1 to add the co-occurrence features
 *   levels   how many grey levels they tell apart (default 32) */
MIVOX_API mivox_status mivox_measure(mivox_context *context, mivox_image *image, const mivox_options *options,
                                     char **csv);

#endif
