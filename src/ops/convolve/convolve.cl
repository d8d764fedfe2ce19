// variants: IN=u8|i16|u16|f32 SIDE=3|5 FLAT=1 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 SIDE=7 FLAT=1 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0
// variants: IN=u8|i16|u16|f32 SIDE=3 FLAT=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 SIDE=5 FLAT=0 TILE_X=64 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0|1
// variants: IN=u8|i16|u16|f32 SIDE=7 FLAT=0 TILE_X=64 TILE_Y=32 ROWS=16 RESIDENT=2 MAPPED=0
/* A small kernel, padded to a square or a cube. Each input plane adds to the sums of every output
 * plane that it touches, which wait in registers. */
#define HALO (SIDE / 2)
#define PLANES (FLAT ? 1 : SIDE)
#include "ops/common/tiles/float_tile.inc"

/* For each x, the weights along y and then z. Even lengths let two load at once. */
#define LINE (PLANES * SIDE + 1)
typedef struct ALIGNED(8) cube {
    f32 weights[SIDE][LINE];
} cube;

/* 0 times NaN or infinity is NaN, though a zero weight should hide them. Such a sum is made again
 * without the zeros, in the same order so that it has the same bits. */
DEVICE f32 sum_without_zeros(GLOBAL const IN *in, const mv_frame frame, GLOBAL const f32 *weights,
                             f32 outside, int x, int y, int z) {
    f32 sum = 0;
    NO_UNROLL
    for (int tap = 0; tap < PLANES * SIDE * SIDE && sum == sum; tap++) {
        const int dy = tap % SIDE, dx = tap / SIDE % SIDE, dz = tap / (SIDE * SIDE);
        const f32 weight = weights[dx * LINE + dz * SIDE + dy];
        if (weight == 0)
            continue;
        const int i = mv_border_index(x - HALO + dx, frame.nx, frame.border);
        const int j = mv_border_index(y - HALO + dy, frame.ny, frame.border);
        const int k = mv_border_index(z - PLANES / 2 + dz, frame.nz, frame.border);
        sum = fma(weight, (i | j | k) < 0 ? outside : (f32)in[((i64)k * frame.ny + j) * frame.nx + i], sum);
    }
    return sum;
}

/* With constant addresses the weights stay in the registers that a warp shares, and a multiply-add then
 * reads two of a thread's registers instead of three. */
DEVICE void hold_weights(f32 *held, const cube *taps, int x) {
#define HOLD(column)                                                                                         \
    UNROLL                                                                                                   \
    for (int i = 0; i < PLANES * SIDE; i++)                                                                  \
        held[i] = taps->weights[(column) % SIDE][i];                                                         \
    break
    switch (x) {
    case 0:
        HOLD(0);
    case 1:
        HOLD(1);
    case 2:
        HOLD(2);
    case 3:
        HOLD(3);
    case 4:
        HOLD(4);
    case 5:
        HOLD(5);
    default:
        HOLD(6);
    }
}

/* Adds the tile to sums[first] up to sums[end]. */
DEVICE void add_plane(f32 sums[PLANES][ROWS], LOCAL const f32 *tile, const cube *taps, int first, int end) {
#if PLANES == 7 /* unrolled, it would outgrow the instruction cache */
    NO_UNROLL
#else
    UNROLL
#endif
    for (int i = 0; i < SIDE; i++) {
        f32 column[ROWS + SIDE - 1], held[PLANES * SIDE];
        hold_weights(held, taps, i);
        UNROLL
        for (int y = 0; y < ROWS + SIDE - 1; y++)
            column[y] = tile[(OWN_Y + y) * PITCH + OWN_X + i];
        UNROLL
        for (int k = 0; k < PLANES; k++) {
            if (k < first || k >= end)
                continue;
            UNROLL
            for (int y = 0; y < SIDE; y++) {
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    sums[k][row] = fma(held[k * SIDE + y], column[row + y], sums[k][row]);
            }
        }
    }
}

/* `sparse` is the same weights in device memory, or NULL if no sum needs to be made again. */
KERNEL_DENSE(convolve, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL f32 *RESTRICT out, const mv_frame frame, const cube taps, f32 outside,
 GLOBAL const f32 *RESTRICT sparse, const mv_voxel_maps maps) {
    SHARED f32 tiles[2][TILE_SIZE];
    tile_walk walk;
    tile_begin(&walk, frame);
    tile_fetch(&walk, in, frame, -(PLANES / 2));
    f32 sums[PLANES][ROWS] = {{0}}; /* sums[k] has had k + 1 planes */
    for (int z = 1 - PLANES; z < walk.planes; z++) {
        LOCAL f32 *tile = tiles[z & 1];
        tile_commit(&walk, tile, frame, outside, &maps);
        BARRIER();
        if (z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + PLANES / 2 + 1);
        UNROLL
        for (int k = PLANES - 1; k >= 0; k--) {
            UNROLL
            for (int row = 0; row < ROWS; row++)
                sums[k][row] = k ? sums[k ? k - 1 : 0][row] : 0;
        }
        /* Near the ends of the walk, some sums are for other groups' planes. */
        if (PLANES >= 5 && (z < 0 || z + PLANES > walk.planes))
            add_plane(sums, tile, &taps, z + PLANES - walk.planes, z + PLANES);
        else
            add_plane(sums, tile, &taps, 0, PLANES);
        if (z < 0)
            continue;
        tile_store(&walk, out, frame, z, sums[PLANES - 1], &maps);
        if (sparse) {
            u32 spoiled = 0;
            UNROLL
            for (int row = 0; row < ROWS; row++)
                spoiled |= (u32)(sums[PLANES - 1][row] != sums[PLANES - 1][row]) << row;
            int rows;
            GLOBAL f32 *target = tile_target(&walk, out, frame, 0, z, &rows);
            for (int row = 0; spoiled && row < rows; row++, spoiled >>= 1)
                if (spoiled & 1)
                    target[row * frame.nx] =
                        sum_without_zeros(in, frame, sparse, outside, GROUP_X * TILE_X + OWN_X,
                                          GROUP_Y * TILE_Y + OWN_Y + row, walk.first_plane + z + frame.shift);
        }
    }
}
