// variants: T=u8|u16|f32 SIDE=3 PLANES=0|1 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: T=u8|u16|f32 SIDE=5 PLANES=0|1 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=3 MAPPED=0
// variants: T=u8|u16|f32 SIDE=7 PLANES=0|1 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 SIDE=3 PLANES=3 TILE_X=32 TILE_Y=16 ROWS=4 RESIDENT=3 MAPPED=0
// variants: T=u8|u16|f32 SIDE=3 PLANES=3 TILE_X=32 TILE_Y=16 ROWS=4 RESIDENT=4 MAPPED=1
// variants: T=u8|u16|f32 SIDE=5 PLANES=3 TILE_X=32 TILE_Y=8 ROWS=2 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 SIDE=5 PLANES=5 TILE_X=32 TILE_Y=4 ROWS=1 RESIDENT=2 MAPPED=0
// With MAPPED, one more group hides a map's branches.
#define HALO (SIDE / 2)
#include "ops/common/tiles/key_tile.inc"
#include "ops/median/networks.h"

#define FLAT (PLANES <= 1)
#define DEPTH (FLAT ? SIDE : PLANES)
#if CUDA
/* The units that compare are the bottleneck, so the idle multipliers find the greater of two from their
 * sum and the lesser. The compiler must not know the factors, or it would turn these back into adds. */
__constant__ u32 signs[2] = {1, ~0U};
#define word_other(a, b, lesser) ((lesser)*signs[1] + opaque((a)*signs[0] + (b)))

DEVICE u32 opaque(u32 value) {
    asm("" : "+r"(value));
    return value;
}
#endif
#define FUNCTION DEVICE
#define EACH UNROLL
#define NAMED(name) name##_keys
#include "ops/median/walk.inc"

DEVICE void load_row(u32 *row, LOCAL const u32 *tile, int y) {
    UNROLL
    for (int i = 0; i < SIDE; i++)
        row[i] = tile[(OWN_Y + y) * PITCH + OWN_X + i];
    sort_row_keys(row);
}

#if FLAT
/* Each plane on its own, walking down the thread's rows. */
KERNEL_DENSE(median, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, u32 outside, u32 flip,
 const mv_voxel_maps maps) {
    SHARED u32 tiles[2][TILE_SIZE];
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, 0);
    for (int z = 0; z < walk.planes; z++) {
        tile_commit(&walk, tiles[z & 1], frame, outside, flip);
        BARRIER();
        if (z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + 1);
        u32 medians[ROWS + SIDE - 1];
#if PLANES == 0
        UNROLL
        for (int y = 0; y < ROWS; y++) {
            u32 row[SIDE];
            load_row(row, tiles[z & 1], y + HALO);
            medians[y + SIDE - 1] = row[HALO];
        }
#else
        median_walk_keys column = {{{0}}};
        UNROLL
        for (int y = 0; y < ROWS + SIDE - 1; y += 2) {
            u32 first[SIDE], second[SIDE];
            load_row(first, tiles[z & 1], y);
            take_first_keys(&column, first);
            medians[y] = first_median_keys(&column);
            load_row(second, tiles[z & 1], y + 1);
            medians[y + 1] = take_second_keys(&column, first, second);
        }
#endif
        tile_store(&walk, out, frame, z, medians + SIDE - 1, flip, &maps.after);
    }
}
#else
#define TWOS ((ROWS + 1) / 2)

DEVICE void load_squares(u32 squares[2 * TWOS][SLICE], LOCAL const u32 *tile) {
    u32 rows[2 * TWOS + SIDE - 1][SIDE] = {{0}};
    UNROLL
    for (int y = 0; y < ROWS + SIDE - 1; y++)
        load_row(rows[y], tile, y);
    UNROLL
    for (int row = 0; row < ROWS; row += 2)
        sort_squares_keys(squares + row, rows + row);
}

KERNEL_DENSE(median, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, u32 outside, u32 flip,
 const mv_voxel_maps maps) {
    SHARED u32 tiles[2][TILE_SIZE];
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -(DEPTH / 2));
    median_walk_keys columns[ROWS] = {{{{0}}}};
    for (int z = 1 - DEPTH; z < walk.planes; z += 2) {
        u32 first[2 * TWOS][SLICE], second[2 * TWOS][SLICE], medians[ROWS];
        tile_commit(&walk, tiles[0], frame, outside, flip);
        BARRIER();
        tile_fetch(&walk, in, frame, z + DEPTH / 2 + 1);
        load_squares(first, tiles[0]);
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            take_first_keys(&columns[row], first[row]);
            medians[row] = first_median_keys(&columns[row]);
        }
        if (z >= 0)
            tile_store(&walk, out, frame, z, medians, flip, &maps.after);

        tile_commit(&walk, tiles[1], frame, outside, flip);
        BARRIER();
        tile_fetch(&walk, in, frame, z + DEPTH / 2 + 2);
        load_squares(second, tiles[1]);
        UNROLL
        for (int row = 0; row < ROWS; row++)
            medians[row] = take_second_keys(&columns[row], first[row], second[row]);
        if (z >= 0 && z + 1 < walk.planes)
            tile_store(&walk, out, frame, z + 1, medians, flip, &maps.after);
    }
}
#endif
