/* Reading volumes of floats between their voxels, for C and for kernels. */
#ifndef MV_REGISTRATION_GRID_H
#define MV_REGISTRATION_GRID_H

#include "ops/resample/vector_grid.h"

typedef struct mv_size {
    int x, y, z;
} mv_size;

/* From 0 to 1. */
DEVICE f32 mv_uniform(u32 seed) {
    seed = (seed ^ seed >> 16) * 0x7FEB352DU;
    seed = (seed ^ seed >> 15) * 0x846CA68BU;
    return (f32)((seed ^ seed >> 16) >> 8) * 0x1p-24F;
}

/* The eight voxels around a place, which is first moved into the volume. */
typedef struct mv_corners {
    int first, dx, dy, dz;
    f32 x, y, z; /* how far the place lies towards the second along each axis */
} mv_corners;

DEVICE int mv_corner_below(f32 place, int size, f32 *beyond) {
    const f32 last = (f32)(size - 1), inside = place > 0 ? (place < last ? place : last) : 0;
    const int below = (int)inside < size - 1 ? (int)inside : size - 1 - (size > 1);
    *beyond = inside - (f32)below;
    return below;
}

DEVICE mv_corners mv_corners_at(mv_size size, f32 x, f32 y, f32 z) {
    mv_corners at;
    const int column = mv_corner_below(x, size.x, &at.x), row = mv_corner_below(y, size.y, &at.y);
    at.first = (mv_corner_below(z, size.z, &at.z) * size.y + row) * size.x + column;
    at.dx = size.x > 1;
    at.dy = size.y > 1 ? size.x : 0;
    at.dz = size.z > 1 ? size.x * size.y : 0;
    return at;
}

DEVICE bool mv_is_within(mv_size size, f32 x, f32 y, f32 z, f32 margin) {
    return (x >= -margin) & (y >= -margin) & (z >= -margin) & (x <= (f32)(size.x - 1) + margin) &
           (y <= (f32)(size.y - 1) + margin) & (z <= (f32)(size.z - 1) + margin);
}

/* The trilinear value, and its slope for each voxel along the axes. */
DEVICE f32 mv_value_and_slope(GLOBAL const f32 *RESTRICT voxels, mv_corners at, f32 slope[3]) {
    const int a = at.first, b = a + at.dy, c = a + at.dz, d = c + at.dy;
    const f32 rise_a = voxels[a + at.dx] - voxels[a], rise_b = voxels[b + at.dx] - voxels[b];
    const f32 rise_c = voxels[c + at.dx] - voxels[c], rise_d = voxels[d + at.dx] - voxels[d];
    const f32 row_a = voxels[a] + at.x * rise_a, row_b = voxels[b] + at.x * rise_b;
    const f32 row_c = voxels[c] + at.x * rise_c, row_d = voxels[d] + at.x * rise_d;
    const f32 near = row_a + at.y * (row_b - row_a), far = row_c + at.y * (row_d - row_c);
    const f32 near_rise = rise_a + at.y * (rise_b - rise_a), far_rise = rise_c + at.y * (rise_d - rise_c);
    slope[0] = near_rise + at.z * (far_rise - near_rise);
    slope[1] = (row_b - row_a) + at.z * ((row_d - row_c) - (row_b - row_a));
    slope[2] = far - near;
    return near + at.z * (far - near);
}

DEVICE f32 mv_value_at(GLOBAL const f32 *RESTRICT voxels, mv_corners at) {
    f32 slope[3];
    return mv_value_and_slope(voxels, at, slope);
}

#endif
