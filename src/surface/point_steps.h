/* What is done for each point, for C and for kernels. */
#ifndef MV_SURFACE_POINT_STEPS_H
#define MV_SURFACE_POINT_STEPS_H

#include "surface/voxels.h"

#define REAL f32
#define OFFSET i64
#define TYPED(name) mv_##name
#define VOXEL_SOURCE mv_any_voxels
#define READ_VOXEL mv_any_voxel
#include "ops/resample/interpolate.inc"

MV_BOTH void mv_move_point(i64 point, MV_GLOBAL const f32 *from, MV_GLOBAL f32 *to, const mv_matrix *map) {
    for (int axis = 0; axis < 3; axis++)
        to[3 * point + axis] =
            mv_mapped(map, axis, from[3 * point], from[3 * point + 1], from[3 * point + 2]);
}

MV_BOTH void mv_copy_triangle(i64 triangle, MV_GLOBAL const u32 *from, MV_GLOBAL u32 *to, int turned) {
    for (int corner = 0; corner < 3; corner++)
        to[3 * triangle + corner] = from[3 * triangle + (turned ? 2 - corner : corner)];
}

typedef struct mv_probe {
    mv_matrix to_voxels;
    int size[3], type, order;
    f32 outside;
} mv_probe;

MV_BOTH f32 mv_sample_point(MV_GLOBAL const f32 *point, MV_GLOBAL const u8 *bytes, const mv_probe *probe) {
    const mv_any_voxels voxels = {bytes, probe->type};
    i64 position[3], nearest = 0;
    for (int axis = 2; axis >= 0; axis--) {
        const f32 place = mv_mapped(&probe->to_voxels, axis, point[0], point[1], point[2]);
        position[axis] = (i64)((place > -1 && place < 0x1p30F ? place : -1) * 0x1p32F);
        const int index = mv_nearest_index(position[axis], (i64)1 << 31, probe->size[axis]);
        if (index < 0)
            return probe->outside;
        nearest = nearest * probe->size[axis] + index;
    }
    return probe->order ? mv_interpolate(voxels, probe->size, position, 1) : mv_any_voxel(voxels, nearest);
}

#endif
