/* A camera that looks at the rotating stage along parallel rays, and takes a picture for each source. */
#ifndef MV_FDOT_CAMERA_H
#define MV_FDOT_CAMERA_H

#include "apps/fdot/model.h"

/* The options that simulate and reconstruct share. They start both lists. */
enum { MV_CAMERA_PIXEL, MV_CAMERA_AXIS, MV_CAMERA_ANGLE, MV_CAMERA_PARAM_COUNT };
#define MV_CAMERA_PARAMS                                                                                     \
    [MV_CAMERA_PIXEL] = {"pixel", MV_PARAM_LENGTHS, .low = 1e-4, .high = 100},                               \
    [MV_CAMERA_AXIS] = {"axis-pixel", .kind = MV_PARAM_TEXT},                                                \
    [MV_CAMERA_ANGLE] = {"camera-angle", MV_PARAM_NUMBER, .fallback = "180", .low = -360, .high = 360}

typedef struct mv_camera {
    i64 width, height;
    double pixel[2]; /* mm at the object */
    double axis[2];  /* the column and row at which the stage's centre is seen */
    double angle;    /* from the laser, in radians */
} mv_camera;

mivox_status mv_camera_set(mv_camera *camera, const mv_value *values, i64 width, i64 height);
/* The place that a pixel sees, as for mv_turntable_hit. */
double mv_camera_hit(const mivox_fdot *model, const mv_camera *camera, i64 frame, double column, double row,
                     double place[3]);

typedef struct mv_pictures {
    mivox_image *stacks[MV_COLOURS], *dark;
    double saturation; /* NaN for the highest value of an integer type */
    double bin;        /* the side of a detector, in mm */
} mv_pictures;

/* Bins the pixels into detectors, which become the model's, and gives rows of source, detector, excitation
 * and emission. */
mivox_status mv_camera_measure(mivox_fdot *model, const mv_camera *camera, const mv_pictures *pictures,
                               mv_arena *scratch, mv_sheet *sheet);

#endif
