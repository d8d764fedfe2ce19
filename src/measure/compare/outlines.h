/* The surfaces of all labels, for C and for kernels. A label has a cell for each row of its box, which lists
 * the x of its surface voxels there in order. So the voxel nearest a point is found by searching rows
 * outwards. */
#ifndef MV_MEASURE_OUTLINES_H
#define MV_MEASURE_OUTLINES_H

#include "device/qualifiers.h"

typedef struct mv_outline_shape {
    int nx, ny, nz, pitch; /* the last in words of 32 voxels */
    f32 spacing[3];
    f32 tolerance;
} mv_outline_shape;

/* The rows nearest a voxel's own, in order. */
#define MV_NEAR_ROWS 128
typedef struct mv_near_row {
    f32 square; /* of its distance */
    int y, z;
} mv_near_row;

/* All zero for a label that is absent. */
typedef struct mv_label_box {
    u32 voxels, shared;
    u32 high[3], low[3]; /* the latter as complements, so that both only rise */
    u32 cells;           /* its first */
    u32 number;          /* from 1 among the labels that both maps have, and else 0 */
} mv_label_box;

DEVICE u32 mv_box_length(mv_label_box box, int axis) {
    return box.high[axis] - ~box.low[axis] + 1;
}

#endif
