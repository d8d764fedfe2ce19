// variants: T=u8|u16|f32 SHAPE=1|2 HALO=1|2 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=1|2 HALO=3 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=1 HALO=4|5|6 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=2 HALO=4 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0
// variants: T=u16|f32 SHAPE=1|2 HALO=1|2 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=1
// variants: T=u16|f32 SHAPE=1|2 HALO=3 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=2 MAPPED=1
// A longer ring needs more registers, and so leaves room for fewer groups.
/* The commonest balls and cubes, whose shape is compiled in, in one pass. The minima of a thread's rows widen
 * step by step in registers, and at each width join the discs that have chords of it. The discs then join a
 * ring of outputs along z. */
#include "ops/common/tiles/key_tile.inc"
#include "ops/morphology/chord.h"

#define NOTHING 0xFFFFFFFFU

/* How far along y the corner of this width and plane lies, or -1 if a wider or farther one covers it. */
#define FARTHEST(half_width, dz)                                                                             \
    (extent(half_width, dz) > max(extent(half_width + 1, dz), extent(half_width, dz + 1))                    \
         ? extent(half_width, dz)                                                                            \
         : -1)

DEVICE int extent(int dx, int dz) {
    const int rest = HALO * HALO - dx * dx - dz * dz;
    if (SHAPE == MV_CUBE)
        return dx <= HALO && dz <= HALO ? HALO : -1;
    return (rest >= 0) + (rest >= 1) + (rest >= 4) + (rest >= 9) + (rest >= 16) + (rest >= 25) +
           (rest >= 36) - 1;
}

DEVICE void find_discs(u32 discs[HALO + 1][ROWS], LOCAL const u32 *tile) {
    LOCAL const u32 *column = tile + OWN_Y * PITCH + OWN_X + HALO;
    u32 runs[ROWS + 2 * HALO];
    UNROLL
    for (int y = 0; y < ROWS + 2 * HALO; y++)
        runs[y] = column[y * PITCH];
    UNROLL
    for (int half_width = 0; half_width <= HALO; half_width++) {
        if (half_width) {
            UNROLL
            for (int y = 0; y < ROWS + 2 * HALO; y++)
                runs[y] = word_min(word_min(runs[y], column[y * PITCH - half_width]),
                                   column[y * PITCH + half_width]);
        }

        UNROLL
        for (int dz = 0; dz <= HALO; dz++) {
            UNROLL
            for (int dy = 0; dy <= HALO; dy++) {
                if (dy > FARTHEST(half_width, dz))
                    break;
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    discs[dz][row] =
                        word_min(word_min(discs[dz][row], runs[HALO + row - dy]), runs[HALO + row + dy]);
            }
        }
    }
}

KERNEL_DENSE(erode, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, u32 outside, u32 flip,
 GLOBAL const u32 *levels, const mv_voxel_maps maps) {
    SHARED u32 tiles[2][TILE_SIZE];
    if (levels && MV_IS_MASK(levels))
        return;
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -HALO);
    u32 ring[2 * HALO + 2][ROWS]; /* ring[k] is output plane z + k */
    UNROLL
    for (int k = 0; k < 2 * HALO + 2; k++) {
        UNROLL
        for (int row = 0; row < ROWS; row++)
            ring[k][row] = NOTHING;
    }
    for (int z = -2 * HALO; z < walk.planes; z++) {
        tile_commit(&walk, tiles[z & 1], frame, outside, flip);
        BARRIER();
        if (z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + HALO + 1);
        u32 discs[HALO + 1][ROWS];
        UNROLL
        for (int dz = 0; dz <= HALO; dz++) {
            UNROLL
            for (int row = 0; row < ROWS; row++)
                discs[dz][row] = NOTHING;
        }
        find_discs(discs, tiles[z & 1]);
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            UNROLL
            for (int dz = HALO; dz > 0; dz--)
                discs[dz - 1][row] = word_min(discs[dz - 1][row], discs[dz][row]);
            UNROLL
            for (int k = 0; k <= 2 * HALO; k++)
                ring[k][row] = word_min(ring[k + 1][row], discs[k < HALO ? HALO - k : k - HALO][row]);
        }
        if (z >= 0)
            tile_store(&walk, out, frame, z, ring[0], flip, &maps.after);
    }
}
