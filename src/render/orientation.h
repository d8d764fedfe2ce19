/* How an image's axes lie in the patient. */
#ifndef MV_RENDER_ORIENTATION_H
#define MV_RENDER_ORIENTATION_H

#include "core/geometry.h"

/* For each of the patient's axes (L, P, S), the image axis that runs nearest to it. */
void mv_nearest_axes(const mivox_geometry *geometry, int image_axis[3]);

/* A rotation into LPS whose columns lie near L, P and S but follow the image's own slices. */
mv_affine mv_upright_frame(const mivox_geometry *geometry);

/* Where a unit vector points, such as "L", or "LP" if it is markedly oblique. */
const char *mv_direction_letters(char letters[static 4], const double vector[3]);

#endif
