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

/* A thread makes 4 voxels along y. */
KERNEL(resample, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_sampling grid, OUT outside) {
    const int x = GROUP_X * 32 + THREAD_X, y = (GROUP_Y * 8 + THREAD_Y) * 4, z = GROUP_Z;
    if (x >= grid.out_size[0] || y >= grid.out_size[1])
        return;
    i64 position[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        position[axis] = grid.start[axis] + (u32)x * grid.steps[0][axis] + (u32)y * grid.steps[1][axis] +
                         (u32)z * grid.steps[2][axis];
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
