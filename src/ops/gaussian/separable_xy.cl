// variants: IN=u8|i16|u16|f32
/* Windows along x and y that are too long for separable.cl, where the halo would be most of a tile. A group
 * walks down a strip of one plane. It keeps the last two tiles of smoothed rows, so each row is smoothed
 * once.
 */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"

#define OUT f32
#define THREADS MV_STRIP_THREADS
#define HALO MV_WIDEST_RING
#define TILE_X MV_STRIP_WIDTH
#define TILE_ROWS (2 * HALO)
#define PITCH (TILE_X + 2 * HALO)
#include "ops/gaussian/smooth_rows.inc"

#define ROWS (TILE_X * TILE_ROWS / THREADS) /* the outputs of one thread, one under the other */
/* A thread fetches cells that lie 32 columns and 8 rows apart. */
#define ACROSS (PITCH / 32)
#define DOWN (TILE_ROWS / 8)
#define EACH_CELL(i, j)                                                                                      \
    UNROLL                                                                                                   \
    for (int j = 0; j < DOWN; j++)                                                                           \
        UNROLL                                                                                               \
    for (int i = 0; i < ACROSS; i++)

typedef struct strip {
    GLOBAL const IN *columns[ACROSS];
    IN fetched[DOWN][ACROSS];
    int left;
} strip;

DEVICE void fetch_rows(strip *own, int top, const mv_frame frame) {
    u32 rows[DOWN];
    UNROLL
    for (int j = 0; j < DOWN; j++)
        rows[j] = max(mv_border_index(top + THREAD_X / 32 + 8 * j, frame.ny, frame.border), 0) * frame.nx;
    EACH_CELL(i, j) own->fetched[j][i] = STRIDED(const IN, own->columns[i], rows[j], frame.voxel_bytes);
}

DEVICE void commit_rows(const strip *own, LOCAL f32 *tile, int top, const mv_frame frame, f32 outside) {
    tile += THREAD_X / 32 * PITCH + THREAD_X % 32;
    EACH_CELL(i, j) tile[8 * j * PITCH + 32 * i] = (f32)own->fetched[j][i];
    if (frame.border == MV_BORDER_CONSTANT) {
        EACH_CELL(i, j)
        if ((u32)(own->left + 32 * i) >= (u32)frame.nx || (u32)(top + THREAD_X / 32 + 8 * j) >= (u32)frame.ny)
            tile[8 * j * PITCH + 32 * i] = outside;
    }
}

DEVICE void smooth_strip(GLOBAL const IN *RESTRICT in, GLOBAL f32 *RESTRICT out, LOCAL f32 *tile,
                         LOCAL f32 *smoothed, const mv_frame frame, const line_taps *taps, f32 outside,
                         int rx, int ry) {
    const int strips = (frame.nx + TILE_X - 1) / TILE_X, z = GROUP_X / strips,
              left = GROUP_X % strips * TILE_X;
    const int first = GROUP_Z * frame.depth * TILE_ROWS, end = min(first + frame.depth * TILE_ROWS, frame.ny);
    const int own_x = THREAD_X % TILE_X, own_y = THREAD_X / TILE_X * ROWS;
    const u32 plane = frame.nx * frame.ny;
    strip own;
    own.left = left - HALO + THREAD_X % 32;
    UNROLL
    for (int i = 0; i < ACROSS; i++)
        own.columns[i] = in + (u64)plane * (u32)(z + frame.shift) +
                         max(mv_border_index(own.left + 32 * i, frame.nx, frame.border), 0);
    out += (u64)plane * (u32)z + left + own_x;
    fetch_rows(&own, first - HALO, frame);
    NO_UNROLL
    for (int y = first - TILE_ROWS; y < end; y += TILE_ROWS) {
        commit_rows(&own, tile, y + HALO, frame, outside);
        BARRIER();
        if (y + TILE_ROWS < end)
            fetch_rows(&own, y + TILE_ROWS + HALO, frame);
        smooth_rows(smoothed + (~y & TILE_ROWS) * TILE_X, tile, taps, rx);
        BARRIER();
        if (y < first || left + own_x >= frame.nx)
            continue;
        f32 values[2 * HALO + ROWS], sums[ROWS];
        UNROLL
        for (int i = 0; i < 2 * HALO + ROWS; i++)
            values[i] = smoothed[((y + own_y + i / ROWS * ROWS) & (2 * TILE_ROWS - 1)) * TILE_X + own_x +
                                 i % ROWS * TILE_X];
        SMOOTH(sums, values, ROWS, taps->y, ry)
        GLOBAL f32 *target = &STRIDED(f32, out, (y + own_y) * frame.nx, 4);
        UNROLL
        for (int row = 0; row < ROWS; row++, target = &STRIDED(f32, target, frame.nx, 4))
            if (y + own_y + row < end)
                *target = sums[row];
    }
}

/* The frame's depth counts the tiles that a group walks through. */
KERNEL_DENSE(smooth_xy, THREADS, MV_RESIDENT_STRIPS)
(GLOBAL const IN *RESTRICT in, GLOBAL f32 *RESTRICT out, const mv_frame frame, const line_taps taps,
 f32 outside) {
    SHARED f32 tile[TILE_ROWS * PITCH] ALIGNED(16);
    SHARED f32 smoothed[2 * TILE_ROWS * TILE_X] ALIGNED(16);
#if CUDA /* without the tests for unused taps */
    if (taps.rx == HALO && taps.ry == HALO) {
        smooth_strip(in, out, tile, smoothed, frame, &taps, outside, HALO, HALO);
        return;
    }
#endif
    smooth_strip(in, out, tile, smoothed, frame, &taps, outside, taps.rx, taps.ry);
}
