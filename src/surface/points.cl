#include "surface/probe.h"

#define REAL f32
#define OFFSET i64
#define TYPED(name) name
#define VOXEL_SOURCE mv_any_voxels
#define READ_VOXEL mv_any_voxel
#include "ops/resample/interpolate.inc"

PLAIN_KERNEL(move_points, 256)(GLOBAL const f32 *from, GLOBAL f32 *to, i64 count, mv_matrix map) {
    FOR_ITEMS (point, count)
        for (int axis = 0; axis < 3; axis++)
            to[3 * point + axis] =
                mv_mapped(&map, axis, from[3 * point], from[3 * point + 1], from[3 * point + 2]);
}

PLAIN_KERNEL(copy_triangles, 256)(GLOBAL const u32 *from, GLOBAL u32 *to, i64 count, int turned) {
    FOR_ITEMS (triangle, count)
        for (int corner = 0; corner < 3; corner++)
            to[3 * triangle + corner] = from[3 * triangle + (turned ? 2 - corner : corner)];
}

DEVICE f32 sample_point(GLOBAL const f32 *point, GLOBAL const u8 *bytes, const mv_probe *probe) {
    const mv_any_voxels voxels = {bytes, probe->type};
    i64 position[3], nearest = 0;
    for (int axis = 2; axis >= 0; axis--) {
        position[axis] = mv_fixed_point(mv_mapped(&probe->to_voxels, axis, point[0], point[1], point[2]));
        const int index = mv_nearest_index(position[axis], (i64)1 << 31, probe->size[axis]);
        if (index < 0)
            return probe->outside;
        nearest = nearest * probe->size[axis] + index;
    }
    return probe->order ? interpolate(voxels, probe->size, position, 1) : mv_any_voxel(voxels, nearest);
}

PLAIN_KERNEL(sample_points, 256)
(GLOBAL const f32 *points, GLOBAL const u8 *voxels, GLOBAL f32 *values, i64 count, mv_probe probe) {
    FOR_ITEMS (point, count)
        values[point] = sample_point(points + 3 * point, voxels, &probe);
}
