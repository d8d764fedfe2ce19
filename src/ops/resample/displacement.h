/* Reading a displacement field at the voxels of a grid, for C and for kernels. */
#ifndef MV_OPS_DISPLACEMENT_H
#define MV_OPS_DISPLACEMENT_H

#include "ops/resample/position.h"

typedef struct mv_displacement {
    mv_sampling places;  /* of the grid's voxels in the field */
    int components;      /* 2 for the field of a 2D image */
    int is_on_grid;      /* the places are the field's own voxels */
    int by_rows;         /* its rows lie along the grid's, and are far coarser */
    f32 to_voxels[3][3]; /* from the field's millimetres to a shift along the input's axes */
} mv_displacement;

/* As in ITK, the field is linear between its voxels, and nothing moves beyond it. */
DEVICE void mv_displacement_at(GLOBAL const f32 *RESTRICT field, const mv_displacement *about, int x, int y,
                               int z, f32 mm[3]) {
    const int *size = about->places.in_size;
    const i64 volume = (i64)size[0] * size[1] * size[2];
    mm[0] = mm[1] = mm[2] = 0;
    if (about->is_on_grid) {
        for (int k = 0; k < 3; k++)
            if (k < about->components)
                mm[k] = field[k * volume + ((i64)z * size[1] + y) * size[0] + x];
        return;
    }
    i64 first = 0, stride = 1, steps[3];
    f32 weights[3];
    for (int axis = 0; axis < 3; stride *= size[axis++]) {
        const i64 position = mv_position_of(&about->places, axis, x, y, z);
        if (mv_nearest_index(position, about->places.half_voxel, size[axis]) < 0)
            return;
        const int below = (int)(position >> 32);
        first += (below < 0 ? 0 : below) * stride;
        steps[axis] = below >= 0 && below + 1 < size[axis] ? stride : 0;
        weights[axis] = (f32)(u32)position * 0x1p-32F;
    }
    for (int k = 0; k < 3; k++)
        if (k < about->components) {
            f32 rows[4];
            for (int row = 0; row < 4; row++) {
                GLOBAL const f32 *pair =
                    field + k * volume + first + (row & 1) * steps[1] + (row >> 1) * steps[2];
                rows[row] = pair[0] + (pair[steps[0]] - pair[0]) * weights[0];
            }
            const f32 near = rows[0] + (rows[1] - rows[0]) * weights[1],
                      far = rows[2] + (rows[3] - rows[2]) * weights[1];
            mm[k] = near + (far - near) * weights[2];
        }
}

DEVICE void mv_shift_at(GLOBAL const f32 *RESTRICT field, const mv_displacement *about, int x, int y, int z,
                        f32 shift[3]) {
    f32 mm[3];
    mv_displacement_at(field, about, x, y, z, mm);
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = about->to_voxels[axis][0] * mm[0] + about->to_voxels[axis][1] * mm[1] +
                      about->to_voxels[axis][2] * mm[2];
}

/* The same from the result of field_rows, which leaves only x to interpolate. */
DEVICE void mv_shift_in_row(GLOBAL const f32 *RESTRICT shifts, const mv_sampling *places, int x, int y, int z,
                            f32 shift[3]) {
    const int columns = places->in_size[0];
    const i64 position = places->start[0] + x * places->steps[0][0];
    const bool is_inside = mv_nearest_index(position, places->half_voxel, columns) >= 0;
    const int below = is_inside ? (int)(position >> 32) : 0, step = below >= 0 && below + 1 < columns ? 3 : 0;
    GLOBAL const f32 *pair =
        shifts + 3 * (((i64)z * places->out_size[1] + y) * columns + (below < 0 ? 0 : below));
    const f32 weight = (f32)(u32)position * 0x1p-32F;
    for (int axis = 0; axis < 3; axis++)
        shift[axis] = is_inside ? pair[axis] + (pair[step + axis] - pair[axis]) * weight : 0;
}

#endif
