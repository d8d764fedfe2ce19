// variants: IN=u8|i16|u16|f32 HALO=4 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=4 HALO_Z=4 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=4 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=8 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=16 HALO_Z=0 TILE_X=32 TILE_Y=64 ROWS=8 RESIDENT=2 MAPPED=0 LOCAL_KB=36
// variants: IN=u8|i16|u16|f32 HALO=16 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0
// The cheapest comes first.
/* All three axes in one pass: x and y through group memory, and z in a ring of registers. The radii
 * may be less than the halos. Unused taps are skipped, as zero weights would spread NaN too far. */
#include "ops/common/tiles/float_tile.inc"
#include "ops/gaussian/separable_taps.h"

DEFINE_PACK(quad, f32, 4);

/* Smooths `count` neighbours, whose values start HALO before the first. */
#define SMOOTH(sums, values, count, weights, radius)                                                         \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)                                                                        \
        sums[i] = weights[0] * values[HALO + i];                                                             \
    UNROLL                                                                                                   \
    for (int k = 1; k <= HALO; k++)                                                                          \
        if (k <= (radius)) {                                                                                 \
            UNROLL                                                                                           \
            for (int i = 0; i < (count); i++)                                                                \
                sums[i] =                                                                                    \
                    fma(weights[k], values[HALO + i - k], fma(weights[k], values[HALO + i + k], sums[i]));   \
        }

DEVICE void smooth_rows(LOCAL f32 *smoothed, LOCAL const f32 *tile, const mv_separable_taps *taps) {
    const int x = THREAD_X % (TILE_X / 4) * 4;
    UNROLL
    for (int top = 0; top < TILE_Y + 2 * HALO; top += 4 * THREADS / TILE_X) {
        const int y = top + THREAD_X / (TILE_X / 4);
        if (top + 4 * THREADS / TILE_X > TILE_Y + 2 * HALO && y >= TILE_Y + 2 * HALO)
            break;
        f32 values[2 * HALO + 4];
        UNROLL
        for (int i = 0; i < 2 * HALO + 4; i += 4) {
            const quad four = *(LOCAL const quad *)(tile + y * PITCH + x + i);
            UNROLL
            for (int j = 0; j < 4; j++)
                values[i + j] = four.v[j];
        }
        quad sums;
        SMOOTH(sums.v, values, 4, taps->x, taps->rx)
        *(LOCAL quad *)(smoothed + y * TILE_X + x) = sums;
    }
}

KERNEL_DENSE(separable, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL f32 *RESTRICT out, const mv_frame frame, const mv_separable_taps taps,
 f32 outside, const mv_voxel_maps maps) {
    SHARED f32 tile[TILE_SIZE] ALIGNED(16);
    SHARED f32 smoothed[(TILE_Y + 2 * HALO) * TILE_X] ALIGNED(16);
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -taps.rz);
    f32 ring[2 * HALO_Z + 2][ROWS] = {{0}}; /* ring[k] lacks k planes */
    for (int z = -2 * taps.rz; z < walk.planes; z++) {
        tile_commit(&walk, tile, frame, outside, &maps);
        BARRIER();
        if (z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + taps.rz + 1);
        smooth_rows(smoothed, tile, &taps);
        BARRIER();
        f32 values[2 * HALO + ROWS], sums[ROWS];
        UNROLL
        for (int i = 0; i < 2 * HALO + ROWS; i++)
            values[i] = smoothed[(OWN_Y + i) * TILE_X + OWN_X];
        SMOOTH(sums, values, ROWS, taps.y, taps.ry)
        UNROLL
        for (int k = 0; k <= 2 * HALO_Z; k++)
            if ((k + 1) / 2 <= taps.rz || k == 0) {
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    ring[k][row] = HALO_Z ? fma(taps.z[k], sums[row], ring[k + 1][row]) : sums[row];
            }
        if (z >= 0)
            tile_store(&walk, out, frame, z, ring[0], &maps);
    }
}
