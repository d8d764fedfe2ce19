// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#include "ops/bias/lattice.h"

#if BYTES(IN) == 8
#define OUT f64
#else
#define OUT f32
#endif

/* The voxels nearest to a lattice's points. */
PLAIN_KERNEL(pick, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL f32 *RESTRICT out, mv_lattice lattice, int nx, int ny) {
    FOR_VOXELS (x, y, z, lattice.count[0], lattice.count[1])
        out[(z * lattice.count[1] + y) * lattice.count[0] + x] =
            (f32)in[((i64)mv_lattice_voxel(&lattice, 2, z) * ny + mv_lattice_voxel(&lattice, 1, y)) * nx +
                    mv_lattice_voxel(&lattice, 0, x)];
}

/* `lines` has the gain along x for each row of a lattice over y and z, and one more row and plane. */
PLAIN_KERNEL(divide, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, GLOBAL f32 *RESTRICT gains,
 GLOBAL const f32 *RESTRICT lines, int nx, int ny, int rows, f32 y_scale, f32 z_scale) {
    FOR_VOXELS (x, y, z, nx, ny) {
        const int row = (int)((f32)y * y_scale), plane = (int)((f32)z * z_scale);
        const f32 down = (f32)y * y_scale - (f32)row, deep = (f32)z * z_scale - (f32)plane;
        GLOBAL const f32 *a = lines + (i64)(plane * rows + row) * nx + x, *b = a + (i64)rows * nx;
        const f32 near = a[0] + down * (a[nx] - a[0]), far = b[0] + down * (b[nx] - b[0]),
                  gain = near + deep * (far - near);
        const i64 i = ((i64)z * ny + y) * nx + x;
        out[i] = (OUT)in[i] / gain;
        if (gains)
            gains[i] = gain;
    }
}

/* From the gain's logarithm as cosines along x, for each such row, to its lines. */
PLAIN_KERNEL(make_lines, 256)
(GLOBAL const f32 *RESTRICT coefficients, GLOBAL const f32 *RESTRICT cosines, GLOBAL f32 *RESTRICT lines,
 int nx, int rows) {
    FOR_VOXELS (x, y, z, nx, rows) {
        f32 sum = 0;
        UNROLL
        for (int k = 0; k < MV_COSINES; k++)
            sum += coefficients[(z * rows + y) * MV_COSINES + k] * cosines[x * MV_COSINES + k];
        lines[(i64)(z * rows + y) * nx + x] = exp(sum);
    }
}
