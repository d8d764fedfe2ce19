// variants: T=f32|f64
#include "ops/common/border_index.h"
#include "ops/common/voxel_map.inc"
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

/* `column` is NULL if all of it is outside. Only the first `wanted` values are needed. */
DEVICE void load_column(T *values, GLOBAL const T *RESTRICT column, int y, int wanted,
                        const mv_correlation shape, T outside) {
    if (column && y >= 0 && y + MV_RUN <= shape.ny) {
        column += (i64)y * shape.nx;
        UNROLL
        for (int i = 0; i < MV_RUN; i++)
            values[i] = i < wanted ? STRIDED(const T, column, i * sizeof(T), shape.nx) : 0;
        return;
    }
    UNROLL
    for (int i = 0; i < MV_RUN; i++) {
        const int row = i < wanted && column ? mv_border_index(y + i, shape.ny, shape.border) : -1;
        values[i] = row < 0 ? outside : column[(i64)row * shape.nx];
    }
}

/* Any window. Weights run along y, then x, then z. Groups that share rows are launched together. */
KERNEL(correlate_columns, 128)
(GLOBAL const T *RESTRICT in, GLOBAL T *RESTRICT out, GLOBAL const T *RESTRICT weights,
 const mv_correlation shape, T outside, const mv_voxel_maps maps) {
    const int runs = (shape.out_ny + MV_RUN - 1) / MV_RUN;
    const int x = GROUP_X / runs * 128 + THREAD_X, y = GROUP_X % runs * MV_RUN, z = GROUP_Z;
    if (x >= shape.nx)
        return;
    T sums[MV_RUN] = {0}, window[2 * MV_RUN];
    for (int k = 0; k < shape.taps_z; k++) {
        const int plane = mv_border_index(z + shape.from_z + k, shape.nz, shape.border);
        for (int i = 0; i < shape.taps_x; i++) {
            const int at = mv_border_index(x + shape.from_x + i, shape.nx, shape.border);
            GLOBAL const T *column = (plane | at) < 0 ? 0 : in + (i64)plane * shape.ny * shape.nx + at;
            load_column(window, column, y + shape.from_y, MV_RUN, shape, outside);
            for (int j = 0; j < shape.taps_y; j += MV_RUN, weights += MV_RUN) {
                load_column(window + MV_RUN, column, y + shape.from_y + j + MV_RUN, shape.taps_y - j - 1,
                            shape, outside);
                add_taps(sums, window, weights);
            }
        }
    }
    const i64 first = ((i64)z * shape.out_ny + y) * shape.nx + x;
#if BYTES(T) == 4
    if (maps.after.count) {
        store_mapped(sums, 0, MV_RUN, shape.out_ny - y, out, first, shape.nx, &maps.after);
        return;
    }
#endif
    out += first;
    UNROLL
    for (int i = 0; i < MV_RUN; i++)
        if (y + i < shape.out_ny)
            STRIDED(T, out, i * sizeof(T), shape.nx) = sums[i];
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
