/* Pictures whose pixels are indices into a table of colours, each 0xRRGGBB. */
#ifndef MV_IO_PALETTE_H
#define MV_IO_PALETTE_H

#include "io/formats.h"

/* Whether the indices are wanted, as labels, and not their colours. */
bool mv_palette_holds_labels(const mv_reading *reading, const i32 *colours, int count);
/* Gives each index that a newly read image uses its colour. */
mivox_status mv_colour_labels(mivox_image *image, const i32 *colours, int count);

#endif
