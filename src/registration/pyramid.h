/* An image as registration sees it: scaled to run from 0 to 1, at any coarseness. */
#ifndef MV_REGISTRATION_PYRAMID_H
#define MV_REGISTRATION_PYRAMID_H

#include "engine/volume.h"

/* One of the two images. */
typedef struct mv_scan {
    mivox_image *image, *mask; /* the mask may be NULL */
    /* A single slice is turned into the plane z = 0, wherever it lay. `to_world` puts it back. */
    mivox_geometry geometry;
    mv_affine to_world;
    bool is_flat;
    double low, high; /* the values that become 0 and 1 */
    double floor;     /* the least value: at it there is only air or padding */
    double filled;    /* the share of the voxels above that */
} mv_scan;

/* Refuses a series and a blank image. The mask lies on its grid. `role` names the image in messages. */
mivox_status mv_scan_survey(mv_scan *scan, mivox_image *image, mivox_image *mask, const char *role);

typedef struct mv_level {
    mivox_geometry geometry;
    double coarseness; /* mm; an axis whose voxels are wider keeps them */
    mv_volume values;
    mv_volume content; /* the share of each voxel that is above the floor */
    mv_volume mask;    /* likewise within the mask; without memory if there is none */
} mv_level;

/* Like all below, these take memory from the scope, and leave any failure in it. */
mv_level mv_level_of(mv_scope *scope, const mv_scan *scan);
mv_level mv_coarser_level(mv_scope *scope, const mv_level *finer, double coarseness);
/* Smooths by so many millimetres along each axis. */
mv_volume mv_smoothed(mv_scope *scope, const mivox_geometry *geometry, mv_volume volume, double sigma);
/* The values, with NaN where there is less content than `least`, and outside the mask. */
mv_volume mv_visible_values(mv_scope *scope, const mv_level *level, mv_volume values, double least);

static inline mv_volume mv_new_floats(mv_scope *scope, const mivox_geometry *geometry) {
    mv_volume volume = mv_volume_of(MIVOX_F32, geometry);
    mv_volume_alloc(scope, &volume);
    return volume;
}

/* The side of a cube, or in a slice a square, as large as a voxel. */
double mv_mean_spacing(const mivox_geometry *geometry);

#endif
