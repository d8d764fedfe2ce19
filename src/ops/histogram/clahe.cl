#include "ops/common/border_index.h"
#include "ops/histogram/tiling.h"

DEVICE int bin_of(f32 value, mv_tiling grid) {
    const f32 level = rint(rint((value - grid.low) * grid.scale) * (MV_CLAHE_TOP / 65535.0F));
    return (int)(level > MV_CLAHE_TOP ? (f32)MV_CLAHE_TOP : level > 0 ? level : 0) / grid.bin_width;
}

/* A thread for each row of each tile. The last tiles are filled by mirroring. */
PLAIN_KERNEL(count_tiles, 256)(GLOBAL const f32 *in, GLOBAL u32 *counts, i64 rows, mv_tiling grid) {
    FOR_ITEMS (item, rows) {
        const int height = grid.tiles[1] * grid.tile[1], column = (int)(item % grid.tiles[0]),
                  y = (int)(item / grid.tiles[0] % height), z = (int)(item / grid.tiles[0] / height);
        GLOBAL const f32 *row = in + ((i64)mv_border_index(z, grid.size[2], MV_BORDER_MIRROR) * grid.size[1] +
                                      mv_border_index(y, grid.size[1], MV_BORDER_MIRROR)) *
                                         grid.size[0];
        GLOBAL u32 *own =
            counts + (((i64)(z / grid.tile[2]) * grid.tiles[1] + y / grid.tile[1]) * grid.tiles[0] + column) *
                         grid.bins;
        int last = 0, run = 0;
        for (int x = column * grid.tile[0]; x < (column + 1) * grid.tile[0]; x++, run++) {
            const int bin = bin_of(row[mv_border_index(x, grid.size[0], MV_BORDER_MIRROR)], grid);
            if (bin != last && run) {
                atomic_add(own + last, (u32)run);
                run = 0;
            }
            last = bin;
        }
        atomic_add(own + last, (u32)run);
    }
}

/* Cuts the counts off at the limit, and shares out what was above it. */
DEVICE void limit_counts(GLOBAL int *counts, int bins, int limit) {
    int excess = 0, under = 0;
    for (int i = 0; i < bins; i++) {
        excess += max(counts[i] - limit, 0);
        counts[i] = min(counts[i], limit);
    }
    const int share = excess / bins;
    for (int i = 0; i < bins; i++) {
        const int raised = counts[i] + (counts[i] < limit - share ? share : 0),
                  count = raised >= limit - share ? limit : raised;
        excess -= count - counts[i];
        counts[i] = count;
        under += count < limit;
    }
    while (excess > 0 && under > 0)
        for (int first = 0; first < bins && excess > 0 && under > 0; first++)
            for (int i = first, stride = max(1, under / excess); i < bins; i += stride)
                if (counts[i] < limit) {
                    excess--;
                    under -= ++counts[i] == limit;
                }
}

/* Turns each tile's counts into the grey level of each bin. */
PLAIN_KERNEL(map_tiles, 256)(GLOBAL int *counts, i64 tiles, mv_tiling grid) {
    FOR_ITEMS (tile, tiles) {
        GLOBAL int *own = counts + tile * grid.bins;
        const i64 voxels = (i64)grid.tile[0] * grid.tile[1] * grid.tile[2];
        i64 sum = 0;
        limit_counts(own, grid.bins, grid.limit);
        for (int i = 0; i < grid.bins; i++) {
            sum += own[i];
            own[i] = (int)min(sum * MV_CLAHE_TOP / voxels, (i64)MV_CLAHE_TOP);
        }
    }
}

/* The tiles whose centres lie on either side of a voxel, and the second one's weight. */
DEVICE f32 between(int at, int tile, int tiles, int *pair) {
    const int shifted = at + tile / 2, next = shifted / tile;
    pair[0] = clamp(next - 1, 0, tiles - 1);
    pair[1] = min(next, tiles - 1);
    return (f32)(shifted - next * tile) / (f32)tile;
}

DEVICE f32 blend(f32 a, f32 b, f32 share) {
    return a + (b - a) * share;
}

PLAIN_KERNEL(equalise, 256)(GLOBAL const f32 *in, GLOBAL const int *levels, GLOBAL f32 *out, mv_tiling grid) {
    FOR_VOXELS (x, y, z, grid.size[0], grid.size[1]) {
        const i64 at = ((i64)z * grid.size[1] + y) * grid.size[0] + x;
        int xs[2], ys[2], zs[2];
        const f32 along_x = between(x, grid.tile[0], grid.tiles[0], xs),
                  along_y = between(y, grid.tile[1], grid.tiles[1], ys),
                  along_z = between(z, grid.tile[2], grid.tiles[2], zs), value = in[at];
        GLOBAL const int *own = levels + bin_of(value, grid);
        f32 rows[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            const i64 row = ((i64)zs[i / 2] * grid.tiles[1] + ys[i % 2]) * grid.tiles[0];
            rows[i] =
                blend((f32)own[(row + xs[0]) * grid.bins], (f32)own[(row + xs[1]) * grid.bins], along_x);
        }
        out[at] = value != value
                      ? value
                      : blend(blend(rows[0], rows[1], along_y), blend(rows[2], rows[3], along_y), along_z);
    }
}
