/* tile.inc for linear filters: any voxel type in, and OUT, by default f32, in the tile and out. */
#ifndef OUT
#define OUT f32
#endif
#define WORD OUT
#define LANES 1
#include "ops/common/tiles/tile.inc"

DEVICE void tile_commit(const tile_walk *walk, LOCAL OUT *tile, const mv_frame frame, OUT outside,
                        const mv_voxel_maps *maps) {
    OUT values[FETCHES];
    UNROLL
    for (int i = 0; i < FETCHES; i++)
        values[i] = (OUT)walk->fetched[0][i];
#if MAPPED
    map_values(values, 0, FETCHES, &maps->before);
#endif
    UNROLL
    for (int i = 0; i < FETCHES; i++)
        tile[THREAD_X + i * THREADS] = values[i];
    if (frame.border == MV_BORDER_CONSTANT) {
        NO_UNROLL
        for (int i = 0; i < FETCHES; i++)
            if (TILE_IS_OUTSIDE(*walk, 0, i))
                tile[THREAD_X + i * THREADS] = outside;
    }
}

/* May change `values`. */
DEVICE void tile_store(const tile_walk *walk, GLOBAL OUT *out, const mv_frame frame, int z, OUT *values,
                       const mv_voxel_maps *maps) {
#if MAPPED
    if (maps->after.count) {
        map_values(values, 0, ROWS, &maps->after);
        tile_store_mapped(walk, out, frame, 0, z, values, &maps->after);
        return;
    }
#endif
    int rows;
    GLOBAL OUT *target = tile_target(walk, out, frame, 0, z, &rows);
    UNROLL
    for (int row = 0; row < ROWS; row++, target = NEXT_ROW(target, frame))
        if (row < rows)
            *target = values[row];
}
