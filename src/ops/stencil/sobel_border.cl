// variants: REAL=f32|f64
#include "ops/common/frame.h"
#include "ops/stencil/components.h"

DEVICE REAL voxel_or(GLOBAL const REAL *in, const mv_frame *frame, const int at[3], REAL outside) {
    const bool inside =
        at[0] >= 0 && at[0] < frame->nx && at[1] >= 0 && at[1] < frame->ny && at[2] >= 0 && at[2] < frame->nz;
    return inside ? in[((i64)at[2] * frame->ny + at[1]) * frame->nx + at[0]] : outside;
}

/* SciPy takes the slope, and then smooths it along the other axes from z to x. Each pass has the constant
 * beyond its own ends, so there the slope itself is the constant. */
DEVICE REAL slope_along(GLOBAL const REAL *in, const mv_frame *frame, const int place[3], int axis, int flat,
                        REAL outside) {
    const int size[3] = {frame->nx, frame->ny, frame->nz}, inner = axis == 2 ? 1 : 2, outer = axis ? 0 : 1;
    REAL sum = 0;
    for (int j = -1; j <= 1; j++) {
        REAL line = 0;
        int at[3];
        at[outer] = place[outer] + j;
        for (int i = flat ? 0 : -1; i <= !flat; i++) {
            at[inner] = place[inner] + i;
            at[axis] = place[axis] + 1;
            const REAL after = voxel_or(in, frame, at, outside);
            at[axis] = place[axis] - 1;
            const REAL slope = at[inner] < 0 || at[inner] >= size[inner]
                                   ? outside
                                   : after - voxel_or(in, frame, at, outside);
            line += i || flat ? slope : 2 * slope;
        }
        line = at[outer] < 0 || at[outer] >= size[outer] ? outside : line;
        sum += j ? line : 2 * line;
    }
    return sum;
}

/* Replaces the results on the image's faces. */
PLAIN_KERNEL(sobel_border, 256)
(GLOBAL const REAL *RESTRICT in, GLOBAL REAL *RESTRICT out, mv_frame frame, int flat, int component,
 REAL outside) {
    FOR_VOXELS (x, y, z, frame.nx, frame.ny) {
        const int place[3] = {x, y, z + frame.shift};
        if (x == 0 || y == 0 || x == frame.nx - 1 || y == frame.ny - 1 ||
            (!flat && (place[2] == 0 || place[2] == frame.nz - 1))) {
            REAL squares = 0, slope = 0;
            for (int axis = 0; axis < 3 - flat; axis++)
                if (component == axis || component == MV_SOBEL_MAGNITUDE) {
                    slope = slope_along(in, &frame, place, axis, flat, outside);
                    squares += slope * slope;
                }
            GLOBAL REAL *result = out + ((i64)z * frame.ny + y) * frame.nx + x;
            if (*result == *result) /* NaN has spread there */
                *result = component == MV_SOBEL_MAGNITUDE ? sqrt(squares) : slope;
        }
    }
}
