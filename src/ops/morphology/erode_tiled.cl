// variants: T=u8|u16|f32 SHAPE=0 HALO=3 HALO_Z=3 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=0 HALO=5 HALO_Z=0|5 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=0 HALO=8 HALO_Z=0|3|8 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=1 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=0 HALO=12 HALO_Z=12 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=1 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=0 HALO=16 HALO_Z=0|5 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=1 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=0 HALO=16 HALO_Z=16 TILE_X=32 TILE_Y=16 ROWS=2 RESIDENT=1 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=1 HALO=1|2|3|4 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=2 HALO=1|2|4 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0
// variants: T=u8|u16|f32 SHAPE=2 HALO=3 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=2 MAPPED=0
// variants: T=u16|f32 SHAPE=1 HALO=1|2|3 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=1
// variants: T=u16|f32 SHAPE=2 HALO=1|2 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=1
// variants: T=u16|f32 SHAPE=2 HALO=3 HALO_Z=0 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=2 MAPPED=1
/* A small element in one pass. The minima of a thread's rows widen step by step in registers, and at
 * each width join the discs that have chords of it. The discs then join a ring of outputs along z. */
#include "ops/common/key_tile.inc"
#include "ops/morphology/chord.h"

#define NOTHING 0xFFFFFFFFU

/* The commonest elements are compiled in, as looking a shape up costs as much as applying it. */
#if SHAPE == MV_ANY_SHAPE
#define EACH_WIDTH NO_UNROLL
#define WIDEST element->rx
#define FARTHEST(half_width, dz) element->rows[half_width][dz]
#else
#undef HALO_Z /* they reach as far along every axis */
#define HALO_Z HALO
#define EACH_WIDTH UNROLL
#define WIDEST HALO
#define FARTHEST(half_width, dz)                                                                             \
    (extent(half_width, dz) > max(extent(half_width + 1, dz), extent(half_width, dz + 1))                    \
         ? extent(half_width, dz)                                                                            \
         : -1)

DEVICE int extent(int dx, int dz) {
    const int rest = HALO * HALO - dx * dx - dz * dz;
    if (SHAPE == MV_CUBE)
        return dx <= HALO && dz <= HALO ? HALO : -1;
    return (rest >= 0) + (rest >= 1) + (rest >= 4) + (rest >= 9) + (rest >= 16) - 1;
}
#endif

DEVICE void find_discs(u32 discs[HALO_Z + 1][ROWS], LOCAL const u32 *tile, const mv_small_element *element) {
    LOCAL const u32 *column = tile + OWN_Y * PITCH + OWN_X + HALO;
    u32 runs[ROWS + 2 * HALO];
    UNROLL
    for (int y = 0; y < ROWS + 2 * HALO; y++)
        runs[y] = column[y * PITCH];
    EACH_WIDTH
    for (int half_width = 0; half_width <= WIDEST; half_width++) {
        if (half_width) {
            UNROLL
            for (int y = 0; y < ROWS + 2 * HALO; y++)
                runs[y] = word_min(word_min(runs[y], column[y * PITCH - half_width]),
                                   column[y * PITCH + half_width]);
        }

        UNROLL
        for (int dz = 0; dz <= HALO_Z; dz++) {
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
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, const mv_small_element element,
 u32 outside, u32 flip, GLOBAL const u32 *levels, const mv_voxel_maps maps) {
    SHARED u32 tiles[2][TILE_SIZE];
    if (levels && MV_IS_MASK(levels))
        return;
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -element.rz);
    u32 ring[2 * HALO_Z + 2][ROWS]; /* ring[k] is output plane z + k */
    UNROLL
    for (int k = 0; k < 2 * HALO_Z + 2; k++) {
        UNROLL
        for (int row = 0; row < ROWS; row++)
            ring[k][row] = NOTHING;
    }
    for (int z = -HALO_Z - element.rz; z < walk.planes; z++) {
        tile_commit(&walk, tiles[z & 1], frame, outside, flip);
        BARRIER();
        if (z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + HALO_Z + 1);
        u32 discs[HALO_Z + 1][ROWS];
        UNROLL
        for (int dz = 0; dz <= HALO_Z; dz++) {
            UNROLL
            for (int row = 0; row < ROWS; row++)
                discs[dz][row] = NOTHING;
        }
        find_discs(discs, tiles[z & 1], &element);
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            UNROLL
            for (int dz = HALO_Z; dz > 0; dz--)
                discs[dz - 1][row] = word_min(discs[dz - 1][row], discs[dz][row]);
            UNROLL
            for (int k = 0; k <= 2 * HALO_Z; k++)
                ring[k][row] = word_min(ring[k + 1][row], discs[k < HALO_Z ? HALO_Z - k : k - HALO_Z][row]);
        }
        if (z >= 0)
            tile_store(&walk, out, frame, z, ring[0], flip, &maps.after);
    }
}
