/* Bringing a second image onto the grid of a first, without interpolation. Every step and command that reads
 * two images voxel by voxel goes through here. */
#ifndef MV_CORE_LATTICE_H
#define MV_CORE_LATTICE_H

#include "core/context.h"
#include "core/image.h"

/* Gives a reference to `image` as it lies on `grid`, or NULL after a failure. Its voxels must be on the
 * grid's lattice, but its axes may be flipped or permuted, and it may cover more or less: what it lacks is 0.
 * Contours are drawn. Its volumes stay as they are; see mv_merge_layers. */
mivox_status mv_image_on_grid(const mivox_context *context, mivox_image *image, const mivox_geometry *grid,
                              mivox_image **placed);

#endif
