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

/* A retinal OCT scan, u8, and if `boundaries` is not NULL its true boundaries, laid out as by
 * mivox_oct_result. Options:
 *   size       A-scans x depth x B-scans, over 6 x 1.92 x 6 mm: 512x496x49 (default), or 768x496 for one
 *   pattern    raster (default), through the fovea; or circle, around the optic disc
 *   condition  healthy (default), oedema, drusen, detachment, hole, disc (in place of the fovea), or
 *              traction (a thick vitreous face)
 *   averages   frames averaged into each B-scan, which calms the speckle (default 9)
 *   display    root (default) or log: how brightness is compressed; or fluid, for the true labels of fluid
 *   gain       on the displayed brightness, which saturates (default 1)
 *   tilt       degrees (default 0)
 *   padding    none (default), white or black: wedges such as registration leaves
 *   icons      1 to burn a scale bar and a logo into the picture
 *   seed       picks the anatomy and the noise (default 1) */
MIVOX_API mivox_status mivox_phantom_retina(mivox_context *context, const mivox_options *options,
                                            mivox_image **image, mivox_image **boundaries);

#endif
