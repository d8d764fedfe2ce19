// variants: REAL=f32|f64
#include "ops/common/decay.inc"

#define ROWS 8

/* A thread makes ROWS voxels, one under the other, and slides their neighbours through its registers. It sums
 * differences from the middle voxel, which are smaller than the values and so lose less. */
KERNEL(bilateral, 256)
(GLOBAL const REAL *RESTRICT padded, GLOBAL REAL *RESTRICT out, int nx, int ny, int rx, int ry, int rz,
 REAL by_x, REAL by_y, REAL by_z, REAL by_value, int first_x, int first_y, int first_z) {
    const int x = 64 * first_x + VOXEL_X, y = (4 * first_y + VOXEL_Y) * ROWS, z = first_z + VOXEL_Z;
    const int pitch = nx + 2 * rx, plane = pitch * (ny + 2 * ry + ROWS);
    if (x >= nx || y >= ny)
        return;
    padded += (i64)(z + rz) * plane + (y + ry) * pitch + x + rx;
    REAL own[ROWS], sums[ROWS], totals[ROWS];
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        own[row] = padded[row * pitch];
        sums[row] = totals[row] = 0;
    }
    for (int k = -rz; k <= rz; k++)
        for (int i = -rx; i <= rx; i++) {
            const REAL of_column = (REAL)(k * k) * by_z + (REAL)(i * i) * by_x;
            GLOBAL const REAL *next = padded + (k * plane - ry * pitch + i);
            REAL others[ROWS], j = -ry;
            UNROLL
            for (int row = 0; row < ROWS; row++, next += pitch)
                others[row] = *next;
            for (int left = 2 * ry; left >= 0; left--, j += 1, next += pitch) {
                const REAL of_offset = fma(j * j, by_y, of_column), coming = *next;
                UNROLL
                for (int row = 0; row < ROWS; row++) {
                    const REAL difference = others[row] - own[row];
                    const REAL weight = decay(fma(difference * by_value, difference, of_offset));
                    sums[row] = fma(weight, difference, sums[row]);
                    totals[row] += weight;
                    others[row] = row + 1 < ROWS ? others[(row + 1) % ROWS] : coming;
                }
            }
        }
    out += ((i64)z * ny + y) * nx + x;
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (y + row < ny)
            out[row * nx] = own[row] + sums[row] / totals[row];
}
