/* Points and voxels, for C and for kernels. */
#ifndef MV_SURFACE_VOXELS_H
#define MV_SURFACE_VOXELS_H

#include "device/qualifiers.h"

typedef struct mv_matrix {
    f32 rows[12];
} mv_matrix;

DEVICE f32 mv_mapped(const mv_matrix *map, int axis, f32 x, f32 y, f32 z) {
    return map->rows[4 * axis] * x + map->rows[4 * axis + 1] * y + map->rows[4 * axis + 2] * z +
           map->rows[4 * axis + 3];
}

/* Voxels of any mivox_type. Few are read, so one kernel serves all types. A device is never given f64. */
typedef struct mv_any_voxels {
    GLOBAL const u8 *bytes;
    int type;
} mv_any_voxels;

DEVICE f32 mv_any_voxel(mv_any_voxels voxels, i64 index) {
#define MV_VOXEL_AS(T) ((f32)((GLOBAL const T *)voxels.bytes)[index])
    switch (voxels.type) {
    case 0:
        return MV_VOXEL_AS(u8);
    case 1:
        return MV_VOXEL_AS(i8);
    case 2:
        return MV_VOXEL_AS(u16);
    case 3:
        return MV_VOXEL_AS(i16);
    case 4:
        return MV_VOXEL_AS(u32);
    case 5:
        return MV_VOXEL_AS(i32);
#ifndef MV_KERNEL_CODE
    case 7:
        return MV_VOXEL_AS(f64);
#endif
    default:
        return MV_VOXEL_AS(f32);
    }
}

#endif
