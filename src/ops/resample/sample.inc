/* Sampling for a kernel with the variants ORDER and IN, which it makes into OUT. Order 0 only moves voxels,
 * so its IN is an unsigned type of their size. */
#if ORDER == 0
#define OUT IN
#define REAL f32
#elif BYTES(IN) == 8
#define OUT f64
#define REAL f64
#else
#define OUT f32
#define REAL f32
#endif
#ifdef MV_KERNEL_CODE
#define OFFSET u32
#else
#define OFFSET i64
#endif
#define TYPED(name) name
#include "ops/resample/interpolate.inc"

DEVICE OUT sample(GLOBAL const IN *RESTRICT in, const mv_sampling *grid, const i64 position[3], OUT outside) {
    int nearest[3];
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        nearest[axis] = mv_nearest_index(position[axis], grid->half_voxel, grid->in_size[axis]);
    if ((nearest[0] | nearest[1] | nearest[2]) < 0)
        return outside;
#if ORDER == 0
    return in[((OFFSET)nearest[2] * grid->in_size[1] + nearest[1]) * grid->in_size[0] + nearest[0]];
#else
    return interpolate(in, grid->in_size, position, ORDER);
#endif
}
