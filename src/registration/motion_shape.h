/* What the host and the kernels of motion correction agree on. */
#ifndef MV_REGISTRATION_MOTION_SHAPE_H
#define MV_REGISTRATION_MOTION_SHAPE_H

#include "registration/information_shape.h"

/* A volume's unknowns: a shift, a rotation, and the gain and offset of its values. */
#define MV_UNKNOWNS 8
/* The sums of each unknown's slope times the misfit; then of 1, of the square of the reference's value, and
 * of the misfit's square. */
#define MV_MOTION_SUMS (MV_UNKNOWNS + 3)

typedef struct mv_motion_sample {
    f32 place[3]; /* in voxels */
    f32 slopes[MV_UNKNOWNS -
               1]; /* of the reference's value by each unknown: by the gain that is the value itself */
} mv_motion_sample;

typedef struct mv_motion_pose {
    mv_map map; /* in voxels */
    f32 gain, offset;
    int volume; /* within the batch */
} mv_motion_pose;

#endif
