/* Positions among an image's voxels, for C and for kernels.
 *
 * A position is a fixed-point number with 32 bits after the point. That is finer than f32 in a large
 * image, needs no f64 on the device, and gives every device the same nearest voxel. */
#ifndef MV_OPS_POSITION_H
#define MV_OPS_POSITION_H

#include "ops/common/border_index.h"

/* The outputs of one thread, where it walks along z. */
#define MV_RESAMPLED_PLANES 32

/* Output voxel (x, y, z) lies at start + x * steps[0] + y * steps[1] + z * steps[2] in the input. */
typedef struct mv_sampling {
    i64 start[3], steps[3][3];
    i64 half_voxel; /* a half, and the most that the steps' rounding can add up to, so that ties round up */
    int in_size[3], out_size[3];
} mv_sampling;

DEVICE i64 mv_position_of(const mv_sampling *grid, int axis, u32 x, u32 y, u32 z) {
    return grid->start[axis] + x * grid->steps[0][axis] + y * grid->steps[1][axis] + z * grid->steps[2][axis];
}

/* A count of voxels as a position. One that is beyond any image, or no number, lies outside every image. */
DEVICE i64 mv_fixed_point(f32 voxels) {
    return (i64)((voxels > -0x1p29F && voxels < 0x1p29F ? voxels : -0x1p30F) * 0x1p32F);
}

/* The index of the nearest voxel, or -1 outside the image. */
DEVICE int mv_nearest_index(i64 position, i64 half_voxel, int size) {
    const int index = (int)((position + half_voxel) >> 32);
    return (u32)index < (u32)size ? index : -1;
}

#endif
