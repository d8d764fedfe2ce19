/* B-splines of order 2, 4 and 5 at any places, from coefficients of f32 or f64. */
#include "ops/arrays/spline.h"
#include "ops/resample/displacement.h"

DEVICE f64 spline_at(GLOBAL const u8 *RESTRICT in, int type, const int *size, const i64 *position,
                     int order) {
    int indices[3][6];
    f64 weights[3][6], columns[6] = {0}, sum = 0;
    for (int axis = 0; axis < 3; axis++) {
        const f64 at = (f64)position[axis] * 0x1p-32, knot = mv_spline_knot(at, order);
        mv_spline_weights(at - knot, order, weights[axis]);
        for (int k = 0; k <= order; k++)
            indices[axis][k] = mv_border_index((int)knot - order / 2 + k, size[axis], MV_BORDER_MIRROR);
    }
    const int planes = size[2] > 1 ? order + 1 : 1;
    for (int k = 0; k < planes; k++)
        for (int j = 0; j <= order; j++) {
            const i64 row = ((i64)indices[2][k] * size[1] + indices[1][j]) * size[0];
            const f64 weight = (size[2] > 1 ? weights[2][k] : 1) * weights[1][j];
            for (int i = 0; i <= order; i++)
                columns[i] +=
                    weight * mv_element(in, type == MV_F32S ? MV_F32S : MV_F64S, row + indices[0][i]);
        }
    for (int i = 0; i <= order; i++)
        sum += columns[i] * weights[0][i];
    return sum;
}

/* As `warp`, but a displacement without components is none. */
PLAIN_KERNEL(sample_rare_order, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, GLOBAL const f32 *RESTRICT field, mv_sampling grid,
 mv_displacement displacement, f64 outside, int type, int order) {
    FOR_VOXELS (x, y, z, grid.out_size[0], grid.out_size[1]) {
        f32 shift[3] = {0};
        i64 position[3];
        bool is_inside = true;
        if (displacement.by_rows)
            mv_shift_in_row(field, &displacement.places, x, y, z, shift);
        else if (displacement.components)
            mv_shift_at(field, &displacement, x, y, z, shift);
        for (int axis = 0; axis < 3; axis++) {
            position[axis] = mv_position_of(&grid, axis, x, y, z) + mv_fixed_point(shift[axis]);
            is_inside &= mv_nearest_index(position[axis], grid.half_voxel, grid.in_size[axis]) >= 0;
        }
        const f64 value = !is_inside   ? outside
                          : order == 2 ? spline_at(in, type, grid.in_size, position, 2)
                          : order == 4 ? spline_at(in, type, grid.in_size, position, 4)
                                       : spline_at(in, type, grid.in_size, position, 5);
        mv_set_element(out, type == MV_F32S ? MV_F32S : MV_F64S,
                       ((i64)z * grid.out_size[1] + y) * grid.out_size[0] + x, value);
    }
}
