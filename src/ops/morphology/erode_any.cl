// variants: T=u8|u16|f32 HALO=5 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=4 MAPPED=0
// variants: T=u8|u16|f32 HALO=3 HALO_Z=3 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0
// variants: T=u8|u16|f32 HALO=8 HALO_Z=0 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=3 MAPPED=0
// variants: T=u8|u16|f32 HALO=5 HALO_Z=5 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 HALO=8 HALO_Z=3|8 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 HALO=16 HALO_Z=0|5 TILE_X=32 TILE_Y=32 ROWS=8 RESIDENT=2 MAPPED=0 LOCAL_KB=33
// variants: T=u8|u16|f32 HALO=16 HALO_Z=0|5 TILE_X=32 TILE_Y=16 ROWS=4 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 HALO=12 HALO_Z=12 TILE_X=32 TILE_Y=32 ROWS=4 RESIDENT=2 MAPPED=0
// variants: T=u8|u16|f32 HALO=16 HALO_Z=16 TILE_X=32 TILE_Y=16 ROWS=4 RESIDENT=2 MAPPED=0
// The cheapest comes first.
/* An element of any shape that fits the halos, in one pass. The group widens the minima of its tile along x.
 * At each width, a thread heightens those of its own rows along y, and at each corner of the element they
 * join a ring of outputs along z. */
#include "ops/common/tiles/key_tile.inc"
#include "ops/morphology/chord.h"

#define NOTHING 0xFFFFFFFFU
#define LINES (TILE_Y + 2 * HALO)
#define AT_ONCE (THREADS / TILE_X)
#define RUNS ((LINES + AT_ONCE - 1) / AT_ONCE)
#define RUN_LINE(i)                                                                                          \
    ((i) < RUNS - 1 ? THREAD_X / TILE_X + (i)*AT_ONCE : min(THREAD_X / TILE_X + (i)*AT_ONCE, LINES - 1))

/* With a long ring, a thread has no registers left for the next plane, nor needs them to keep busy. */
#define PREFETCHES (HALO_Z < 8)

/* Minima along y, and the two rows that join them next, which are loaded a step early. */
typedef struct columns {
    u32 least[ROWS], above, below;
    int dy;
} columns;

DEVICE void load_ends(columns *self, LOCAL const u32 *column) {
    self->above = column[-(self->dy + 1) * TILE_X];
    self->below = column[(ROWS + self->dy) * TILE_X];
}

/* Makes the minima reach one row farther, up and down. */
DEVICE void heighten(columns *self, LOCAL const u32 *column) {
    u32 above = self->above;
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        const u32 own = self->least[row];
        self->least[row] =
            word_min(word_min(above, own), row + 1 < ROWS ? self->least[(row + 1) % ROWS] : self->below);
        above = own;
    }
    self->dy++;
    load_ends(self, column);
}

DEVICE void add_corners(u32 ring[2 * HALO_Z + 1][ROWS], LOCAL const u32 *column,
                        const mv_small_element *element, int width) {
    columns own;
    UNROLL
    for (int row = 0; row < ROWS; row++)
        own.least[row] = column[row * TILE_X];
    own.dy = 0;
    load_ends(&own, column);
    const int planes = element->planes[width];
    u32 rows[HALO_Z / 4 + 1];
    UNROLL
    for (int i = 0; i <= HALO_Z / 4; i++)
        rows[i] = element->rows[width][i];
    UNROLL
    for (int dz = HALO_Z; dz >= 0; dz--) {
        if (!(planes >> dz & 1))
            continue;
        NO_UNROLL
        for (const int farthest = rows[dz / 4] >> (8 * (dz % 4)) & 255; own.dy < farthest;)
            heighten(&own, column);
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            ring[HALO_Z - dz][row] = word_min(ring[HALO_Z - dz][row], own.least[row]);
            if (dz)
                ring[HALO_Z + dz][row] = word_min(ring[HALO_Z + dz][row], own.least[row]);
        }
    }
}

KERNEL_DENSE(erode, THREADS, RESIDENT)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, const mv_frame frame, const mv_small_element element,
 u32 outside, u32 flip, GLOBAL const u32 *levels) {
    SHARED u32 tile[TILE_SIZE];
    SHARED u32 widened[2][RUNS * THREADS + 2 * TILE_X]; /* load_ends looks a line further */
    if (levels && MV_IS_MASK(levels))
        return;
    tile_walk walk;
    tile_begin(&walk, frame);
    if (PREFETCHES)
        tile_fetch(&walk, in, frame, -element.rz);
    u32 ring[2 * HALO_Z + 1][ROWS]; /* ring[k] is output plane z + k */
    UNROLL
    for (int i = 0; i < (2 * HALO_Z + 1) * ROWS; i++)
        ring[i / ROWS][i % ROWS] = NOTHING;
    for (int z = -HALO_Z - element.rz, turn = 0; z < walk.planes; z++) {
        if (!PREFETCHES)
            tile_fetch(&walk, in, frame, z + HALO_Z);
        tile_commit(&walk, tile, frame, outside, flip);
        BARRIER();
        if (PREFETCHES && z + 1 < walk.planes)
            tile_fetch(&walk, in, frame, z + HALO_Z + 1);
        LOCAL const u32 *middle = tile + OWN_X + HALO;
        u32 runs[RUNS];
        UNROLL
        for (int i = 0; i < RUNS; i++)
            runs[i] = middle[RUN_LINE(i) * PITCH];
        NO_UNROLL
        for (int width = 0, dx = 1; width < element.width_count; width++, turn ^= 1) {
            NO_UNROLL
            for (; dx <= element.half_widths[width]; dx++) {
                UNROLL
                for (int i = 0; i < RUNS; i++)
                    runs[i] = word_min(word_min(runs[i], middle[RUN_LINE(i) * PITCH - dx]),
                                       middle[RUN_LINE(i) * PITCH + dx]);
            }
            UNROLL
            for (int i = 0; i < RUNS; i++)
                widened[turn][TILE_X + THREAD_X + i * THREADS] = runs[i];
            BARRIER();
            add_corners(ring, widened[turn] + (1 + OWN_Y + HALO) * TILE_X + OWN_X, &element, width);
        }
        if (z >= 0)
            tile_store(&walk, out, frame, z, ring[0], flip, 0);
        UNROLL
        for (int i = 0; i < (2 * HALO_Z + 1) * ROWS; i++)
            ring[i / ROWS][i % ROWS] =
                i / ROWS < 2 * HALO_Z ? ring[(i / ROWS + 1) % (2 * HALO_Z + 1)][i % ROWS] : NOTHING;
    }
}
