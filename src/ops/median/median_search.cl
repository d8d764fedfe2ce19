// variants: T=u8|u16|u32|f32|f64
/* The median of any window, by bisection on its value: count the keys below a guess, and halve the
 * range. It reads a copy of the keys that is padded along x and y, so its loops know no border. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/common/keys.inc"

#define ROWS 4

/* Plane nz of the copy holds the constant. */
KERNEL(pad_keys, 256)
(GLOBAL const BITS *RESTRICT in, GLOBAL BITS *RESTRICT keys, const mv_frame frame, int rx, int ry,
 u64 outside, u64 flip) {
    const int width = frame.nx + 2 * rx, height = frame.ny + 2 * ry + ROWS;
    if (VOXEL_X >= width || VOXEL_Y >= height)
        return;
    const int x = mv_border_index(VOXEL_X - rx, frame.nx, frame.border);
    const int y = mv_border_index(VOXEL_Y - ry, frame.ny, frame.border), z = VOXEL_Z;
    const KEY bits = (x | y) < 0 || z == frame.nz ? (KEY)outside : in[((i64)z * frame.ny + y) * frame.nx + x];
    keys[((i64)z * height + VOXEL_Y) * width + VOXEL_X] = (BITS)key_of(bits, (KEY)flip);
}

DEVICE GLOBAL const BITS *window_corner(GLOBAL const BITS *keys, const mv_frame frame, int width, int height,
                                        int z) {
    z = mv_border_index(z, frame.nz, frame.border);
    return keys + ((i64)(z < 0 ? frame.nz : z) * height + VOXEL_Y * ROWS) * width + VOXEL_X;
}

/* A thread makes ROWS outputs, one under the other, so that each key it loads is counted for all. */
KERNEL(median_search, 256)
(GLOBAL const BITS *RESTRICT keys, GLOBAL BITS *RESTRICT out, const mv_frame frame, int rx, int ry, int rz,
 u64 flip) {
    const int width = frame.nx + 2 * rx, height = frame.ny + 2 * ry + ROWS, z = VOXEL_Z + frame.shift;
    const int rank = (2 * rx + 1) * (2 * ry + 1) * (2 * rz + 1) / 2;
    if (VOXEL_X >= frame.nx || VOXEL_Y * ROWS >= frame.ny)
        return;
    KEY least = ~(KEY)0, most = 0;
    for (int k = -rz; k <= rz; k++) {
        GLOBAL const BITS *line = window_corner(keys, frame, width, height, z + k);
        for (int j = 0; j < 2 * ry + ROWS; j++, line += width)
            for (int i = 0; i <= 2 * rx; i++) {
                least = min(least, (KEY)line[i]);
                most = max(most, (KEY)line[i]);
            }
    }
    KEY medians[ROWS];
    UNROLL
    for (int row = 0; row < ROWS; row++)
        medians[row] = least;
    for (KEY range = most - least; range; range /= 2) {
        const KEY step = range - range / 2;
        int below[ROWS] = {0};
        for (int k = -rz; k <= rz; k++) {
            GLOBAL const BITS *line = window_corner(keys, frame, width, height, z + k);
            for (int j = 0; j < 2 * ry + ROWS; j++, line += width) {
                int counts[ROWS] = {0};
                for (int i = 0; i <= 2 * rx; i++) {
                    const KEY key = line[i];
                    UNROLL
                    for (int row = 0; row < ROWS; row++)
                        counts[row] += key < medians[row] + step;
                }
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    below[row] += j >= row && j <= row + 2 * ry ? counts[row] : 0;
            }
        }
        UNROLL
        for (int row = 0; row < ROWS; row++)
            medians[row] += below[row] <= rank ? step : 0;
    }
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (VOXEL_Y * ROWS + row < frame.ny)
            out[((i64)VOXEL_Z * frame.ny + VOXEL_Y * ROWS + row) * frame.nx + VOXEL_X] =
                (BITS)bits_of(medians[row], (KEY)flip);
}
