// variants: ORDER=0 IN=u8|u16|u32|u64
// variants: ORDER=1 IN=u8|i16|u16|f32|f64
// variants: ORDER=3 IN=f32|f64
#include "ops/resample/displacement.h"
#include "ops/resample/sample.inc"

/* Output voxel p takes the input's value at T(p) + u(p): the grid's own map, and the field's shift. */
PLAIN_KERNEL(warp, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, GLOBAL const f32 *RESTRICT field, mv_sampling grid,
 mv_displacement displacement, OUT outside) {
    FOR_VOXELS (x, y, z, grid.out_size[0], grid.out_size[1]) {
        f32 shift[3];
        i64 position[3];
        if (displacement.by_rows)
            mv_shift_in_row(field, &displacement.places, x, y, z, shift);
        else
            mv_shift_at(field, &displacement, x, y, z, shift);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            position[axis] = mv_position_of(&grid, axis, x, y, z) + mv_fixed_point(shift[axis]);
        out[((i64)z * grid.out_size[1] + y) * grid.out_size[0] + x] = sample(in, &grid, position, outside);
    }
}
