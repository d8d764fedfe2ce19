/* Generated images, for demonstrations and tests. */
#ifndef MIVOX_PHANTOM_H
#define MIVOX_PHANTOM_H

#include "options.h"

/* A head as in a T1-weighted MR scan: i16, 240 mm along each axis, white matter at 800. Options:
 *   size   voxels: 240 (default), 512x512x160, or 256x256 for one axial slice
 *   noise  of the Rician noise, as a percentage of white matter (default 7)
 *   seed   picks the noise (default 1) */
MIVOX_API mivox_status mivox_phantom_head(mivox_context *context, const mivox_options *options,
                                          mivox_image **image);

#endif
