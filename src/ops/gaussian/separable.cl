// variants: IN=u8|i16|u16|f32 HALO=4 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=4 HALO_Z=4 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=4 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=8 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0 LAG=2
// variants: IN=u8|i16|u16|f32 HALO=8 HALO_Z=8 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=1
// variants: IN=f64 HALO=8 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0
// variants: IN=f64 HALO=4 HALO_Z=4 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0
// The cheapest comes first, and one without a ring before any with one that reaches no further.
/* All three axes in one pass: x and y through group memory, and z in a ring of registers. The radii
 * may be less than the halos. Unused taps are skipped, as zero weights would spread NaN too far. */
#if BYTES(IN) == 8
#define OUT f64
#endif
#include "ops/common/tiles/float_tile.inc"
#define TILE_ROWS (TILE_Y + 2 * HALO)
#include "ops/gaussian/smooth_rows.inc"

/* With a lag, three planes are at different stages at once, and one barrier serves them all. That pays
 * where the ring leaves room for few threads. What the first two turns find in the buffers never gets out. */
#ifndef LAG
#define LAG 0
#endif
#define BUFFERS (LAG ? 2 : 1)
#define SMOOTHED_SIZE (TILE_ROWS * TILE_X)

/* `is_full` says that the radii are the halos. */
DEVICE void smooth(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, LOCAL OUT *tile,
                   LOCAL OUT *smoothed, tile_walk *walk, const mv_frame frame, const line_taps *taps,
                   OUT outside, const mv_voxel_maps *maps, bool is_full) {
    const int rx = is_full ? HALO : taps->rx, ry = is_full ? HALO : taps->ry,
              rz = is_full ? HALO_Z : taps->rz;
    OUT ring[2 * HALO_Z + 2][ROWS] = {{0}}; /* ring[k] lacks k planes */
    NO_UNROLL
    for (int z = -2 * rz - LAG; z < walk->planes; z++) {
        const int own = LAG ? z & 1 : 0;
        tile_commit(walk, tile + own * TILE_SIZE, frame, outside, maps);
#if !LAG
        BARRIER();
#endif
        if (z + LAG + 1 < walk->planes)
            tile_fetch(walk, in, frame, z + rz + LAG + 1);
#if !LAG
        smooth_rows(smoothed, tile, taps, rx);
        BARRIER();
#endif
        OUT values[2 * HALO + ROWS], sums[ROWS];
        UNROLL
        for (int i = 0; i < 2 * HALO + ROWS; i++)
            values[i] = smoothed[own * SMOOTHED_SIZE + (OWN_Y + i) * TILE_X + OWN_X];
#if LAG
        smooth_rows(smoothed + (1 - own) * SMOOTHED_SIZE, tile + (1 - own) * TILE_SIZE, taps, rx);
        BARRIER();
#endif
        SMOOTH(sums, values, ROWS, taps->y, ry)
        UNROLL
        for (int k = 0; k <= 2 * HALO_Z; k++)
            if ((k + 1) / 2 <= rz || k == 0) {
                const OUT weight = taps->z[is_full && k > HALO_Z ? 2 * HALO_Z - k : k];
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    ring[k][row] = HALO_Z ? fma(weight, sums[row], ring[k + 1][row]) : sums[row];
            }
        if (z >= 0)
            tile_store(walk, out, frame, z, ring[0], maps);
    }
}

KERNEL_DENSE(separable, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, const line_taps taps,
 OUT outside, const mv_voxel_maps maps) {
    SHARED OUT tile[BUFFERS * TILE_SIZE] ALIGNED(16);
    SHARED OUT smoothed[BUFFERS * SMOOTHED_SIZE] ALIGNED(16);
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -taps.rz);
#if CUDA && !MAPPED /* the tests for unused taps are a third of the instructions */
    if (taps.rx == HALO && taps.ry == HALO && taps.rz == HALO_Z) {
        smooth(in, out, tile, smoothed, &walk, frame, &taps, outside, &maps, true);
        return;
    }
#endif
    smooth(in, out, tile, smoothed, &walk, frame, &taps, outside, &maps, false);
}
