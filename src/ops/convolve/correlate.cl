// variants: T=f32|f64
#include "ops/common/border_index.h"
#include "ops/common/maps/voxel_map.inc"
#include "ops/convolve/correlate_shape.h"

/* Adds MV_RUN taps to MV_RUN outputs, and moves the window on. */
DEVICE void add_taps(T *sums, T *window, GLOBAL const T *RESTRICT weights) {
    T held[MV_RUN];
    UNROLL
    for (int tap = 0; tap < MV_RUN; tap++)
        held[tap] = weights[tap];
    UNROLL
    for (int tap = 0; tap < MV_RUN; tap++)
        if (held[tap] != 0) {
            UNROLL
            for (int i = 0; i < MV_RUN; i++)
                sums[i] = fma(held[tap], window[tap + i], sums[i]);
        }
    UNROLL
    for (int i = 0; i < MV_RUN; i++)
        window[i] = window[MV_RUN + i];
}

/* Only the first `wanted` values are needed. */
DEVICE void load_column(T *values, GLOBAL const T *RESTRICT column, int y, int wanted,
                        const mv_correlation shape, T outside) {
    if (y >= 0 && y + MV_RUN <= shape.ny) {
        column += (i64)y * shape.nx;
        UNROLL
        for (int i = 0; i < MV_RUN; i++)
            values[i] = i < wanted ? STRIDED(const T, column, i * sizeof(T), shape.nx) : 0;
        return;
    }
    UNROLL
    for (int i = 0; i < MV_RUN; i++) {
        const int row = i < wanted ? mv_border_index(y + i, shape.ny, shape.border) : -1;
        values[i] = row < 0 ? outside : column[(i64)row * shape.nx];
    }
}

/* Stores a run of outputs from (x, y) down, in the group's plane. */
DEVICE void store_run(T *sums, GLOBAL T *out, int x, int y, const mv_correlation shape,
                      const mv_voxel_map *map) {
    const i64 first = ((i64)GROUP_Z * shape.out_ny + y) * shape.nx + x;
#if BYTES(T) == 4
    if (map->count) {
        map_values(sums, 0, MV_RUN, map);
        store_mapped(sums, MV_RUN, shape.out_ny - y, out, first, shape.nx, map);
        return;
    }
#endif
    out += first;
    UNROLL
    for (int i = 0; i < MV_RUN; i++)
        if (y + i < shape.out_ny)
            STRIDED(T, out, i * sizeof(T), shape.nx) = sums[i];
}

/* A window along y alone. Groups that share rows are launched together. */
KERNEL(correlate_columns, 128)
(GLOBAL const T *RESTRICT in, GLOBAL T *RESTRICT out, GLOBAL const T *RESTRICT weights,
 const mv_correlation shape, T outside, const mv_voxel_maps maps) {
    const int runs = (shape.out_ny + MV_RUN - 1) / MV_RUN;
    const int x = GROUP_X / runs * 128 + THREAD_X, y = GROUP_X % runs * MV_RUN;
    if (x >= shape.nx)
        return;
    GLOBAL const T *column = in + (i64)(GROUP_Z + shape.from_z) * shape.ny * shape.nx + x;
    T sums[MV_RUN] = {0}, window[2 * MV_RUN];
    load_column(window, column, y + shape.from_y, MV_RUN, shape, outside);
    for (int j = 0; j < shape.taps_y; j += MV_RUN) {
        load_column(window + MV_RUN, column, y + shape.from_y + j + MV_RUN, shape.taps_y - j - 1, shape,
                    outside);
        add_taps(sums, window, weights + j);
    }
    store_run(sums, out, x, y, shape, &maps.after);
}

#define PATCH MV_PATCH_TAPS(BYTES(T))
#define PITCH (MV_PATCH_TILE_X + PATCH)
#define LINES (MV_PATCH_TILE_Y + PATCH - 1)
DEFINE_PACK(quad, T, 4);

/* Adds a line of `taps` weights along y. The line is padded with zeros to whole quads. */
DEVICE void add_line(T *sums, LOCAL const T *column, GLOBAL const quad *RESTRICT weights, int taps) {
    T window[MV_RUN + PATCH - 1];
    UNROLL
    for (int i = 0; i < MV_RUN - 1; i++)
        window[i] = column[i * PITCH];
    quad next = weights[0];
    UNROLL
    for (int first = 0; first < PATCH; first += 4) {
        if (first >= taps)
#if CUDA
            break;
#else /* NVIDIA's OpenCL would not unroll this loop with a break in it */
            continue;
#endif
        const quad held = next;
        next = weights[first / 4 + 1];
        UNROLL
        for (int i = first + MV_RUN - 1; i < first + MV_RUN + 3; i++)
            window[i] = column[i * PITCH];
        UNROLL
        for (int tap = 0; tap < 4; tap++)
            if (held.v[tap] != 0) {
                UNROLL
                for (int i = 0; i < MV_RUN; i++)
                    sums[i] = fma(held.v[tap], window[first + tap + i], sums[i]);
            }
    }
}

#define LOADS ((PITCH + 31) / 32) /* of a line, by each of 32 threads */

/* Loads `width` by `height` voxels from (left, top) on, in plane z, which is -1 for the constant. */
DEVICE void load_tile(LOCAL T *tile, GLOBAL const T *RESTRICT in, int left, int top, int z, int width,
                      int height, const mv_correlation shape, T outside) {
    const int lane = THREAD_X % 32, first = THREAD_X / 32;
    GLOBAL const T *columns[LOADS];
    u32 outside_columns = z < 0 ? ~0U : 0;
    UNROLL
    for (int i = 0; i < LOADS; i++) {
        const int x = mv_border_index(left + min(lane + 32 * i, width - 1), shape.nx, shape.border);
        columns[i] = in + (i64)max(z, 0) * (shape.nx * shape.ny) + max(x, 0);
        outside_columns |= (u32)(x < 0) << i;
    }
    if (top >= 0 && top + height <= shape.ny && !outside_columns) {
        _Pragma("unroll 4") for (int y = first; y < height; y += 4) {
            UNROLL
            for (int i = 0; i < LOADS; i++)
                if (32 * i + 32 <= PITCH || lane + 32 * i < PITCH)
                    tile[y * PITCH + lane + 32 * i] =
                        STRIDED(const T, columns[i], (top + y) * shape.nx, sizeof(T));
        }
        return;
    }
    for (int y = first; y < height; y += 4) {
        const int row = mv_border_index(top + y, shape.ny, shape.border);
        UNROLL
        for (int i = 0; i < LOADS; i++)
            if (lane + 32 * i < PITCH)
                tile[y * PITCH + lane + 32 * i] =
                    row < 0 || (outside_columns >> i & 1) ? outside : columns[i][row * shape.nx];
    }
}

/* Any window, in patches of up to PATCH by PATCH taps, each with a tile in group memory. Weights run along y,
 * then x, then z. */
KERNEL(correlate_patches, 128)
(GLOBAL const T *RESTRICT in, GLOBAL T *RESTRICT out, GLOBAL const T *RESTRICT weights,
 const mv_correlation shape, T outside, const mv_voxel_maps maps) {
    SHARED T tile[LINES * PITCH];
    const int across = (shape.nx + MV_PATCH_TILE_X - 1) / MV_PATCH_TILE_X;
    const int left = GROUP_X % across * MV_PATCH_TILE_X, top = GROUP_X / across * MV_PATCH_TILE_Y;
    const int own_x = THREAD_X % MV_PATCH_TILE_X, own_y = THREAD_X / MV_PATCH_TILE_X * MV_RUN;
    const int line = (shape.taps_y + MV_RUN - 1) / MV_RUN * MV_RUN;
    T sums[MV_RUN] = {0};
    for (int k = 0; k < shape.taps_z; k++) {
        const int z = mv_border_index(GROUP_Z + shape.from_z + k, shape.nz, shape.border);
        for (int j = 0; j < shape.taps_y; j += PATCH)
            for (int i = 0; i < shape.taps_x; i += PATCH) {
                const int width = min(PATCH, shape.taps_x - i), height = min(PATCH, shape.taps_y - j);
                load_tile(tile, in, left + shape.from_x + i, top + shape.from_y + j, z,
                          MV_PATCH_TILE_X + width - 1, MV_PATCH_TILE_Y + (height + 3) / 4 * 4 - 1, shape,
                          outside);
                BARRIER();
                NO_UNROLL
                for (int dx = 0; dx < width; dx++)
                    add_line(sums, tile + own_y * PITCH + own_x + dx,
                             (GLOBAL const quad *)(weights + (k * shape.taps_x + i + dx) * line + j), height);
                BARRIER();
            }
    }
    if (left + own_x < shape.nx)
        store_run(sums, out, left + own_x, top + own_y, shape, &maps.after);
}

#define TILE_Y MV_ROWS_TILE_Y(BYTES(T))
#define THREADS (TILE_Y * MV_ROWS_TILE_X / MV_RUN)
#define TAPS_AT_ONCE 64
#define SPAN (MV_ROWS_TILE_X + TAPS_AT_ONCE)

/* A window along x alone, on `rows` rows. A tile in group memory turns them so that neighbouring
 * threads take neighbouring rows, and each can keep a run in registers. */
KERNEL(correlate_rows, THREADS)
(GLOBAL const T *RESTRICT in, GLOBAL T *RESTRICT out, GLOBAL const T *RESTRICT weights,
 const mv_correlation shape, T outside, i64 first_row, i64 rows) {
    SHARED T tile[TILE_Y][SPAN + 1];
    const int across = (shape.nx + MV_ROWS_TILE_X - 1) / MV_ROWS_TILE_X;
    const int left = GROUP_X % across * MV_ROWS_TILE_X, own_y = THREAD_X % TILE_Y,
              own_x = THREAD_X / TILE_Y * MV_RUN;
    const i64 top = (i64)(GROUP_X / across) * TILE_Y;
    const int height = (int)min(rows - top, (i64)TILE_Y);
    in += (first_row + top) * shape.nx;
    T sums[MV_RUN] = {0}, window[2 * MV_RUN];
    for (int tap = 0; tap < shape.taps_x; tap += TAPS_AT_ONCE) {
        for (int i = THREAD_X % 64; i < SPAN; i += 64) {
            const int x = mv_border_index(left + shape.from_x + tap + i, shape.nx, shape.border);
            UNROLL
            for (int step = 0; step < TILE_Y; step += THREADS / 64) {
                const int y = step + THREAD_X / 64;
                tile[y][i] = x < 0 || y >= height ? outside : in[(i64)y * shape.nx + x];
            }
        }
        BARRIER();
        UNROLL
        for (int i = 0; i < MV_RUN; i++)
            window[i] = tile[own_y][own_x + i];
        for (int done = 0; done < min(TAPS_AT_ONCE, shape.taps_x - tap); done += MV_RUN) {
            UNROLL
            for (int i = 0; i < MV_RUN; i++)
                window[MV_RUN + i] = tile[own_y][own_x + done + MV_RUN + i];
            add_taps(sums, window, weights + tap + done);
        }
        BARRIER();
    }
    UNROLL
    for (int i = 0; i < MV_RUN; i++)
        tile[own_y][own_x + i] = sums[i];
    BARRIER();
    const int x = THREAD_X % MV_ROWS_TILE_X;
    for (int y = THREAD_X / MV_ROWS_TILE_X; y < height && left + x < shape.nx; y += THREADS / MV_ROWS_TILE_X)
        out[(top + y) * shape.nx + left + x] = tile[y][x];
}
