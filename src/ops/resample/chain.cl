// variants: IS_SPLINE=0|1 IS_INVERTED=0|1
#define REAL f32
#include "ops/resample/vectors.inc"

#define CLOSE_ENOUGH 2e-4F /* voxels */
#define NOWHERE 1e9F       /* millimetres: beyond every image */

/* Takes each voxel of a grid through one more link. So far it has come to a linear place, which `to_place`
 * gives in the link's voxels, plus its vector in `field` as turned by `carry`. The new vector is that and the
 * link's, turned by `onward`, plus `rest` of the voxel. */
PLAIN_KERNEL(follow_link, 256)
(GLOBAL const f32 *RESTRICT vectors, GLOBAL f32 *RESTRICT field, mv_vector_grid grid, mv_vector_grid out,
 int is_first, mv_map to_place, mv_map carry, mv_map onward, mv_map rest) {
    const i64 volume = (i64)out.size[0] * out.size[1] * out.size[2];
    FOR_VOXELS (x, y, z, out.size[0], out.size[1]) {
        GLOBAL f32 *own = field + ((i64)z * out.size[1] + y) * out.size[0] + x;
        f32 before[3], carried[3], place[3], mm[3];
        UNROLL
        for (int k = 0; k < 3; k++)
            before[k] = !is_first && k < out.components ? own[k * volume] : 0;
        UNROLL
        for (int k = 0; k < 3; k++)
            carried[k] = MV_TURNED(carry, k, before[0], before[1], before[2]);
        UNROLL
        for (int k = 0; k < 3; k++)
            place[k] = MV_MAPPED(to_place, k, (f32)x, (f32)y, (f32)z) + grid.to_voxels[k][0] * carried[0] +
                       grid.to_voxels[k][1] * carried[1] + grid.to_voxels[k][2] * carried[2];
#if IS_INVERTED
        if (!displace_back(vectors, &grid, place, IS_SPLINE, CLOSE_ENOUGH, mm))
            mm[0] = NOWHERE;
#else
        displace(vectors, &grid, place, IS_SPLINE, mm);
#endif
        UNROLL
        for (int k = 0; k < 3; k++)
            if (k < out.components)
                own[k * volume] =
                    MV_TURNED(onward, k, carried[0] + mm[0], carried[1] + mm[1], carried[2] + mm[2]) +
                    MV_MAPPED(rest, k, (f32)x, (f32)y, (f32)z);
    }
}
