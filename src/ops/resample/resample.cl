// variants: ORDER=0 IN=u8|u16|u32|u64
// variants: ORDER=1 IN=u8|i16|u16|f32|f64
// variants: ORDER=3 IN=f32|f64
#include "ops/resample/sample.inc"

/* A thread makes 4 voxels along y. */
KERNEL(resample, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_sampling grid, OUT outside) {
    const int x = GROUP_X * 32 + THREAD_X, y = (GROUP_Y * 8 + THREAD_Y) * 4, z = GROUP_Z;
    if (x >= grid.out_size[0] || y >= grid.out_size[1])
        return;
    i64 position[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        position[axis] = mv_position_of(&grid, axis, x, y, z);
    out += ((i64)z * grid.out_size[1] + y) * grid.out_size[0] + x;
    OUT values[4];
    UNROLL
    for (int row = 0; row < 4; row++) {
        values[row] = sample(in, &grid, position, outside);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            position[axis] += grid.steps[1][axis];
    }
    UNROLL
    for (int row = 0; row < 4; row++)
        if (y + row < grid.out_size[1])
            out[row * grid.out_size[0]] = values[row];
}

#if ORDER
#define OUTSIDE (-2)

/* For a grid whose z rises along the input's. A thread walks along it, and interpolates within each plane
 * once. */
KERNEL(resample_along_z, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_sampling grid, OUT outside) {
    SHARED REAL along_z[MV_RESAMPLED_PLANES][4] ALIGNED(16);
    SHARED int lowest[MV_RESAMPLED_PLANES]; /* the plane below each output, or OUTSIDE */
    const int x = VOXEL_X, y = VOXEL_Y, first = GROUP_Z * MV_RESAMPLED_PLANES;
    const int planes = min(MV_RESAMPLED_PLANES, grid.out_size[2] - first);
    int indices[3][4];
    REAL weights[3][4];
    if (THREAD_Y == 0 && THREAD_X < planes) {
        const i64 position = mv_position_of(&grid, 2, 0, 0, first + THREAD_X);
        const bool is_inside = mv_nearest_index(position, grid.half_voxel, grid.in_size[2]) >= 0;
        taps(is_inside ? position : 0, grid.in_size[2], ORDER, indices[2], weights[2]);
        lowest[THREAD_X] = is_inside ? (int)(position >> 32) : OUTSIDE;
        UNROLL
        for (int k = 0; k <= ORDER; k++)
            along_z[THREAD_X][k] = weights[2][k];
    }
    BARRIER();
    if (x >= grid.out_size[0] || y >= grid.out_size[1])
        return;
    bool is_inside = true;
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const i64 position = mv_position_of(&grid, axis, x, y, 0);
        is_inside &= mv_nearest_index(position, grid.half_voxel, grid.in_size[axis]) >= 0;
        taps(is_inside ? position : 0, grid.in_size[axis], ORDER, indices[axis], weights[axis]);
    }
    const int plane = grid.out_size[0] * grid.out_size[1];
    out += (i64)first * plane + y * grid.out_size[0] + x;
    REAL values[4] = {0};
    for (int z = 0, next = LOWEST(i32); z < planes; z++, out += plane) {
        const int below = lowest[z];
        if (!is_inside || below == OUTSIDE) {
            *out = outside;
            continue;
        }
        NO_UNROLL
        for (next = max(next, below - ORDER / 2); next <= below + ORDER / 2 + 1; next++) {
            UNROLL
            for (int k = 0; k < ORDER; k++)
                values[k] = values[k + 1];
            const int index =
                mv_border_index(next, grid.in_size[2], ORDER == 1 ? MV_BORDER_NEAREST : MV_BORDER_MIRROR);
            values[ORDER] = within_plane(in, grid.in_size, index, indices, weights, ORDER);
        }
        UNROLL
        for (int k = 0; k <= ORDER; k++)
            weights[2][k] = along_z[z][k];
        /* Exactly on a plane, NaN in the next must not spread. */
        const REAL alone[2] = {values[0], values[0]};
        *out =
            ORDER == 1 && weights[2][1] == 0 ? blend(alone, weights[2], 1) : blend(values, weights[2], ORDER);
    }
}
#endif
