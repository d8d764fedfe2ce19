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

/* The index of the nearest voxel, or -1 outside the image. */
MV_BOTH int mv_nearest_index(i64 position, i64 half_voxel, int size) {
    const int index = (int)((position + half_voxel) >> 32);
    return (u32)index < (u32)size ? index : -1;
}

#endif
