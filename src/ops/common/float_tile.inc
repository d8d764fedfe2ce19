/* tile.inc for linear filters: any voxel type in, and f32 in the tile and out. */
#define OUT f32
#define WORD f32
#define LANES 1
#include "ops/common/tile.inc"

DEVICE void tile_commit(const tile_walk *walk, LOCAL f32 *tile, const mv_frame frame, f32 outside) {
    if (frame.border == MV_BORDER_CONSTANT) {
        UNROLL
        for (int i = 0; i < FETCHES; i++)
            tile[THREAD_X + i * THREADS] = TILE_IS_OUTSIDE(*walk, 0, i) ? outside : (f32)walk->fetched[0][i];
    } else {
        UNROLL
        for (int i = 0; i < FETCHES; i++)
            tile[THREAD_X + i * THREADS] = (f32)walk->fetched[0][i];
    }
}

DEVICE void tile_store(const tile_walk *walk, GLOBAL f32 *out, const mv_frame frame, int z,
                       const f32 *values) {
    int rows;
    GLOBAL f32 *target = tile_target(walk, out, frame, 0, z, &rows);
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (row < rows)
            STRIDED(f32, target, row * sizeof(f32), frame.nx) = values[row];
}
