#include "ops/resample/displacement.h"

/* The shifts at the field's own columns, for each row of the grid. */
PLAIN_KERNEL(field_rows, 256)
(GLOBAL const f32 *RESTRICT field, GLOBAL f32 *RESTRICT shifts, mv_displacement at_columns) {
    const int *size = at_columns.places.out_size;
    FOR_VOXELS (x, y, z, size[0], size[1]) {
        f32 shift[3];
        mv_shift_at(field, &at_columns, x, y, z, shift);
        UNROLL
        for (int axis = 0; axis < 3; axis++)
            shifts[3 * (((i64)z * size[1] + y) * size[0] + x) + axis] = shift[axis];
    }
}
