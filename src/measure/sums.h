/* What is summed for each region, for C and for kernels. All sums are of integers, so their order does not
 * matter, and every device gives the same figures. */
#ifndef MV_MEASURE_SUMS_H
#define MV_MEASURE_SUMS_H

#include "device/qualifiers.h"

/* Values are summed as steps above their region's least. A step is 1 for integers, and for floats the
 * least power of two that makes the range fewer than 2^31 steps. */
enum { MV_VOXELS, MV_SUM_X, MV_SUM_Y, MV_SUM_Z, MV_STEPS, MV_SQUARES_LOW, MV_SQUARES_HIGH, MV_SUM_COUNT };
enum { MV_NO_LEVEL = 0xFFFF, MV_PAIR_SHARED_BINS = 8192 };

typedef struct mv_sums {
    u64 sums[MV_SUM_COUNT];
    u32 reach[6]; /* the greatest x, y and z, and the greatest of their complements */
} mv_sums;

/* Before rounding. */
#define MV_STEPS_OF(value, least, scale) ((value) * (scale) - (least) * (scale))

DEVICE void mv_add_voxel(mv_sums *sums, u32 x, u32 y, u32 z, u32 steps) {
    const u32 places[6] = {x, y, z, ~x, ~y, ~z};
    const u64 square = (u64)steps * steps;
    sums->sums[MV_VOXELS]++;
    sums->sums[MV_SUM_X] += x;
    sums->sums[MV_SUM_Y] += y;
    sums->sums[MV_SUM_Z] += z;
    sums->sums[MV_STEPS] += steps;
    sums->sums[MV_SQUARES_LOW] += (u32)square;
    sums->sums[MV_SQUARES_HIGH] += square >> 32;
    for (int i = 0; i < 6; i++)
        sums->reach[i] = places[i] > sums->reach[i] ? places[i] : sums->reach[i];
}

/* Grey levels of equal width, over a range of `span` steps. */
DEVICE u16 mv_grey_level(u32 steps, u32 span, int levels) {
    return (u16)(!span ? 0 : steps >= span ? (u64)levels - 1 : (u64)steps * (u32)levels / span);
}

typedef struct mv_pairing {
    int nx, ny, nz, levels;
    u32 first_region, region_count; /* those that the table is for */
} mv_pairing;

/* The bin of a voxel and one of the 13 neighbours that follow it, or -1 if they are no pair. */
DEVICE int mv_pair_bin(GLOBAL const u16 *levels, GLOBAL const u32 *regions, mv_pairing of, int x, int y,
                       int z, int neighbour) {
    const int dx = (14 + neighbour) % 3 - 1, dy = (14 + neighbour) / 3 % 3 - 1, dz = (14 + neighbour) / 9 - 1;
    if ((u32)(x + dx) >= (u32)of.nx || (u32)(y + dy) >= (u32)of.ny || z + dz >= of.nz)
        return -1;
    const i64 own = ((i64)z * of.ny + y) * of.nx + x, other = own + ((i64)dz * of.ny + dy) * of.nx + dx;
    const u32 region = (regions ? regions[own] : 1) - of.first_region;
    if (region >= of.region_count || (regions && regions[other] != regions[own]) ||
        levels[own] == MV_NO_LEVEL || levels[other] == MV_NO_LEVEL)
        return -1;
    return ((int)region * of.levels + levels[own]) * of.levels + levels[other];
}

#endif
