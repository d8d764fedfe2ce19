#include <math.h>
#include <string.h>

#include "core/affine.h"
#include "core/numbers.h"
#include "ops/resample/resample.h"

/* The axis that the slices are stacked along: the one that is least square to the other two. Of two alike, as
 * with a tilted gantry, it is the coarser or else the later. */
static int stacking_axis(const mivox_geometry *grid) {
    int found = 2, most = -1;
    for (int axis = 2; axis >= 0; axis--) {
        const int sheared =
            mv_axes_are_sheared(grid, axis, (axis + 1) % 3) + mv_axes_are_sheared(grid, axis, (axis + 2) % 3);
        if (sheared > most || (sheared == most && grid->spacing[axis] > 1.001 * grid->spacing[found])) {
            most = sheared;
            found = axis;
        }
    }
    return found;
}

/* The length of the grid's step along `axis`, seen along axis `onto` of `upright`. */
static double seen_along(const mivox_geometry *grid, int axis, const mivox_geometry *upright, int onto) {
    const double *a = grid->direction + axis, *b = upright->direction + onto;
    return grid->spacing[axis] * (a[0] * b[0] + a[3] * b[3] + a[6] * b[6]);
}

/* Gram-Schmidt, in an order that keeps the slices in their planes. `extent` is in the new voxels. */
static void make_upright(mivox_geometry *grid, double extent[3]) {
    const mivox_geometry before = *grid;
    const int last = stacking_axis(grid), order[] = {last ? 0 : 1, last == 2 ? 1 : 2, last};
    for (int i = 0; i < 3; i++) {
        double *own = grid->direction + order[i];
        for (int k = 0; k < i; k++) {
            const double share = seen_along(grid, order[i], grid, order[k]) / grid->spacing[order[i]];
            for (int row = 0; row < 9; row += 3)
                own[row] -= share * grid->direction[row + order[k]];
        }
        const double length = hypot(hypot(own[0], own[3]), own[6]);
        for (int row = 0; row < 9; row += 3)
            own[row] /= length;
        grid->spacing[order[i]] *= length;
    }
    for (int onto = 0; onto < 3; onto++) {
        extent[onto] = 1;
        for (int axis = 0; axis < 3; axis++)
            extent[onto] += (double)(before.size[axis] - 1) * fabs(seen_along(&before, axis, grid, onto)) /
                            grid->spacing[onto];
    }
}

mivox_status mv_respace(mivox_geometry *grid, const mv_lengths *spacing) {
    if (spacing->count == 2 && grid->size[2] > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "give one length, or three for x, y and z; 0 leaves an axis alone");
    double extent[3] = {(double)grid->size[0], (double)grid->size[1], (double)grid->size[2]}, corner[3];
    if (mv_is_sheared(grid)) {
        double middle[3];
        mv_grid_middle(grid, middle);
        make_upright(grid, extent);
        memcpy(grid->origin, middle, sizeof middle);
        for (int axis = 0; axis < 3; axis++)
            corner[axis] = (1 - extent[axis]) / 2;
        const mv_affine centred = mv_geometry_affine(grid);
        mv_affine_apply(&centred, corner, grid->origin);
    }
    const mv_affine affine = mv_geometry_affine(grid);
    for (int axis = 0; axis < 3; axis++) {
        const double asked = axis < grid->dimensions ? spacing->along[axis] : 0;
        const bool in_mm = spacing->physical && asked > 0;
        if (in_mm && !grid->spacing_known)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the image holds no spacing: give --spacing, or the new one in voxels as step=");
        const double ratio = in_mm ? asked / grid->spacing[axis] : asked > 0 ? asked : 1;
        const double size = fmax(1, floor(extent[axis] / ratio + 0.5 + 1e-6));
        if (size > (double)MV_MAX_AXIS || ratio > (double)MV_MAX_AXIS)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "that spacing makes %g voxels along %c",
                           extent[axis] / ratio, "xyz"[axis]);
        corner[axis] = (extent[axis] - 1 - (size - 1) * ratio) / 2;
        grid->size[axis] = (int64_t)size;
        grid->spacing[axis] = in_mm ? asked : ratio * grid->spacing[axis];
    }
    mv_affine_apply(&affine, corner, grid->origin);
    return MIVOX_OK;
}
