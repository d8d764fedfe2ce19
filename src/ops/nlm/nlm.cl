// variants: REAL=f32|f64 PATCH_Y=0
// variants: REAL=f32 PATCH_Y=1|2
#include "ops/common/decay.inc"

/* PATCH_Y is the patch's radius along y, or 0 to take any. */
#define ROWS 8

/* A thread makes ROWS voxels, one under the other. For each offset it sums squared differences along y and
 * z, and gets the sums along x from the threads beside it. The outermost of the 64 only serve the others. */
KERNEL(nlm, 256)
(GLOBAL const REAL *RESTRICT padded, GLOBAL REAL *RESTRICT out, int nx, int ny, int px, int any_py, int pz,
 int sx, int sy, int sz, REAL allowance, REAL factor) {
    SHARED REAL columns[ROWS * 256];
    const int py = PATCH_Y ? PATCH_Y : any_py, own = THREAD_Y * 64 + THREAD_X;
    const int x = GROUP_X * (64 - 2 * px) + THREAD_X - px, y = VOXEL_Y * ROWS;
    const int pitch = nx + 2 * (px + sx), plane = pitch * (ny + 2 * (py + sy) + ROWS);
    const bool makes = THREAD_X >= px && THREAD_X < 64 - px && x < nx && y < ny;
    padded +=
        (i64)(VOXEL_Z + pz + sz) * plane + (min(y, ny) + py + sy) * pitch + min(x, nx + px - 1) + px + sx;
    REAL sums[ROWS] = {0}, totals[ROWS] = {0};
    int i = -sx, j = -sy, k = -sz;
    while (k <= sz) {
        const int offset = k * plane + j * pitch + i;
        REAL distances[ROWS] = {0};
        for (int z = -pz; z <= pz; z++) {
            GLOBAL const REAL *at = padded + (z * plane - py * pitch);
#if PATCH_Y
            UNROLL
#endif
            for (int source = 0; source < ROWS + 2 * py; source++, at += pitch) {
                const REAL difference = at[offset] - at[0];
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    if (source >= row && source <= row + 2 * py)
                        distances[row] = fma(difference, difference, distances[row]);
            }
        }
        UNROLL
        for (int row = 0; row < ROWS; row++)
            columns[row * 256 + own] = distances[row];
        BARRIER();
        if (makes) {
            for (int side = 1; side <= px; side++) {
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    distances[row] += columns[row * 256 + own - side] + columns[row * 256 + own + side];
            }
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                const REAL exponent = fma(distances[row], factor, allowance),
                           weight = decay(exponent > 0 ? 0 : exponent);
                sums[row] = fma(weight, padded[row * pitch + offset] - padded[row * pitch], sums[row]);
                totals[row] += weight;
            }
        }
        BARRIER();
        i = i < sx ? i + 1 : -sx;
        j = i > -sx ? j : j < sy ? j + 1 : -sy;
        k += i == -sx && j == -sy;
    }
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (makes && y + row < ny)
            out[((i64)VOXEL_Z * ny + y + row) * nx + x] = padded[row * pitch] + sums[row] / totals[row];
}
