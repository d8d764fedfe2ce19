// variants: ORDER=0 IN=u8|u16|u32|u64
// variants: ORDER=1 IN=u8|i16|u16|f32|f64
// variants: ORDER=3 IN=f32|f64
#if ORDER == 0
#define OUT IN
#elif BYTES(IN) == 8
#define OUT f64
#else
#define OUT f32
#endif
#if ORDER == 0
#define REAL f32
#else
#define REAL OUT
#endif
#define OFFSET u32
#define TYPED(name) name
#include "ops/resample/interpolate.inc"

DEVICE i64 position_of(const mv_sampling *grid, int axis, u32 x, u32 y, u32 z) {
    return grid->start[axis] + x * grid->steps[0][axis] + y * grid->steps[1][axis] + z * grid->steps[2][axis];
}

/* A thread makes 4 voxels along y. */
KERNEL(resample, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_sampling grid, OUT outside) {
    const int x = GROUP_X * 32 + THREAD_X, y = (GROUP_Y * 8 + THREAD_Y) * 4, z = GROUP_Z;
    if (x >= grid.out_size[0] || y >= grid.out_size[1])
        return;
    i64 position[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        position[axis] = position_of(&grid, axis, x, y, z);
    out += ((i64)z * grid.out_size[1] + y) * grid.out_size[0] + x;
    OUT values[4];
    UNROLL
    for (int row = 0; row < 4; row++) {
        int nearest[3];
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            nearest[axis] = mv_nearest_index(position[axis], grid.half_voxel, grid.in_size[axis]);
        values[row] = outside;
        if ((nearest[0] | nearest[1] | nearest[2]) >= 0)
#if ORDER == 0
            values[row] = in[(u32)(nearest[2] * grid.in_size[1] + nearest[1]) * grid.in_size[0] + nearest[0]];
#else
            values[row] = interpolate(in, grid.in_size, position, ORDER);
#endif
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
        const i64 position = position_of(&grid, 2, 0, 0, first + THREAD_X);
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
        const i64 position = position_of(&grid, axis, x, y, 0);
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
