/* Closed contours in the patient, which become labels on any grid whose slices they lie along. Until then an
 * image of one voxel carries them, with their names. */
#ifndef MV_CORE_CONTOURS_H
#define MV_CORE_CONTOURS_H

#include "core/context.h"
#include "core/image.h"

/* The points of one contour follow each other, and share a number that no other has. */
typedef struct mv_contour_point {
    double label, contour, place[3];
} mv_contour_point;

mivox_status mv_attach_contours(mivox_image *image, const mv_contour_point *points, i64 count);
bool mv_has_contours(const mivox_image *image);
/* A voxel is inside if its centre lies within an odd number of a label's contours, or on one. */
mivox_status mv_draw_contours(const mivox_context *context, const mivox_image *carrier,
                              const mivox_geometry *grid, mivox_image **labels);

#endif
