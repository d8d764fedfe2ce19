#include "surface/point_steps.h"

KERNEL(move_points, 256)(GLOBAL const f32 *from, GLOBAL f32 *to, i64 count, mv_matrix map) {
    if (ITEM < count)
        mv_move_point(ITEM, from, to, &map);
}

KERNEL(copy_triangles, 256)(GLOBAL const u32 *from, GLOBAL u32 *to, i64 count, int turned) {
    if (ITEM < count)
        mv_copy_triangle(ITEM, from, to, turned);
}

KERNEL(sample_points, 256)
(GLOBAL const f32 *points, GLOBAL const u8 *voxels, GLOBAL f32 *values, i64 count, mv_probe probe) {
    if (ITEM < count)
        values[ITEM] = mv_sample_point(points + 3 * ITEM, voxels, &probe);
}
