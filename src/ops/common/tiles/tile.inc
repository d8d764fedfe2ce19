/* Walks a group along z, with one plane's tile and its halo in group memory while the next is on its
 * way. A thread owns ROWS outputs, one under the other, so every access to device memory is a run of
 * neighbours whatever the type and the row length.
 *
 * The kernel defines IN and OUT, the voxel types; WORD, the tile's element; TILE_X, TILE_Y, ROWS and
 * HALO; and LANES. With two lanes a word holds two 16-bit voxels, from planes `depth` apart.
 * MAPPED says whether it applies maps: a test at run time would slow the other kernels by up to a tenth. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/common/maps/voxel_map.inc"

#define THREADS (TILE_X * TILE_Y / ROWS)
#define PITCH (TILE_X + 2 * HALO)
#define CELLS (PITCH * (TILE_Y + 2 * HALO))
#define FETCHES ((CELLS + THREADS - 1) / THREADS)
#define TILE_SIZE (FETCHES * THREADS)
/* The thread's first output, within the tile. */
#define OWN_X (THREAD_X % TILE_X)
#define OWN_Y (THREAD_X / TILE_X * ROWS)

typedef struct tile_walk {
    u32 offsets[FETCHES];
    u32 outside_cells; /* a bit for each fetch that stands for the constant */
    IN fetched[LANES][FETCHES];
    bool outside_plane[LANES];
    int first_plane, planes; /* of the output, in the first lane */
    int own_offset, own_rows;
} tile_walk;

DEVICE void tile_begin(tile_walk *walk, const mv_frame frame) {
    walk->outside_cells = 0;
    UNROLL
    for (int i = 0; i < FETCHES; i++) {
        const int cell = min(THREAD_X + i * THREADS, CELLS - 1);
        const int x = mv_border_index(GROUP_X * TILE_X - HALO + cell % PITCH, frame.nx, frame.border);
        const int y = mv_border_index(GROUP_Y * TILE_Y - HALO + cell / PITCH, frame.ny, frame.border);
        walk->offsets[i] = (x | y) < 0 ? 0 : y * frame.nx + x;
        walk->outside_cells |= (u32)((x | y) < 0) << i;
    }
    walk->first_plane = GROUP_Z * LANES * frame.depth;
    walk->planes = min(frame.depth, frame.out_nz - walk->first_plane);
    const int x = GROUP_X * TILE_X + OWN_X, y = GROUP_Y * TILE_Y + OWN_Y;
    walk->own_rows = x < frame.nx ? frame.ny - y : 0;
    walk->own_offset = walk->own_rows > 0 ? y * frame.nx + x : 0;
}

/* Starts loading the input plane that lines up with the group's output plane z. */
DEVICE void tile_fetch(tile_walk *walk, GLOBAL const IN *RESTRICT in, const mv_frame frame, int z) {
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        const int index =
            mv_border_index(walk->first_plane + lane * frame.depth + z + frame.shift, frame.nz, frame.border);
        GLOBAL const IN *plane = in + (u64)(u32)max(index, 0) * (u32)(frame.nx * frame.ny);
        walk->outside_plane[lane] = index < 0;
        UNROLL
        for (int i = 0; i < FETCHES; i++)
            walk->fetched[lane][i] = STRIDED(const IN, plane, walk->offsets[i], frame.voxel_bytes);
    }
}

#define TILE_IS_OUTSIDE(walk, lane, i) ((walk).outside_plane[lane] || ((walk).outside_cells >> (i)&1))

/* Where the thread's first output of plane z goes, and how many of its rows are in the image. */
DEVICE GLOBAL OUT *tile_target(const tile_walk *walk, GLOBAL OUT *out, const mv_frame frame, int lane, int z,
                               int *rows) {
    const int plane = walk->first_plane + lane * frame.depth + z;
    *rows = lane == 0 || plane < frame.out_nz ? walk->own_rows : 0;
    return &STRIDED(OUT, out + (u64)(u32)plane * (u32)(frame.nx * frame.ny), walk->own_offset, sizeof(OUT));
}

#define NEXT_ROW(target, frame) (&STRIDED(OUT, target, (frame).nx, sizeof(OUT)))

/* Stores the thread's outputs of plane z, which have been through the map. */
DEVICE void tile_store_mapped(const tile_walk *walk, GLOBAL void *out, const mv_frame frame, int lane, int z,
                              const f32 *values, const mv_voxel_map *map) {
    const int plane = walk->first_plane + lane * frame.depth + z;
    store_mapped(values, ROWS, lane == 0 || plane < frame.out_nz ? walk->own_rows : 0, out,
                 (i64)plane * (frame.nx * frame.ny) + walk->own_offset, frame.nx, map);
}
