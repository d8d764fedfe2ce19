/* The distance transform in f64, and the indices of the nearest zeros. */
#include <math.h>

#include "ops/arrays/arrays.h"
#include "ops/arrays/nearest_shape.h"
#include "ops/distance/distance.h"

MV_KERNEL_FILE(nearest);

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_nearest, name, NULL);
}

/* A length of which each spacing is a small multiple, or 0. The unit is a power of two, so that scaling by it
 * rounds nothing; or else it is the one spacing of all axes. */
static double common_unit(const double spacing[3], int axes, double multiples[3]) {
    for (int tried = 0; tried < 4; tried++) {
        const double unit = tried < 3 ? ldexp(1, -tried) : spacing[0];
        bool whole = unit > 0;
        for (int axis = 0; axis < 3; axis++) {
            multiples[axis] = axis < axes ? spacing[axis] / unit : 1;
            whole &=
                multiples[axis] >= 1 && multiples[axis] <= 16 && multiples[axis] == rint(multiples[axis]);
        }
        if (whole)
            return unit;
    }
    return 0;
}

/* Squared distances are then whole numbers, which the distance operator's f32 tells apart up to a point. */
static bool try_whole_squares(mv_scope *scope, const mv_elements *in, const mv_elements *out, int axes,
                              const double spacing[3]) {
    double multiples[3];
    const double unit = common_unit(spacing, axes, multiples);
    if (unit == 0 || out->type != MIVOX_F64 || mv_element_count(in) < MV_WORTH_TUNING || axes == 1)
        return false;
    const int mark = mv_scope_mark(scope);
    const mv_elements narrow = mv_new_elements(scope, MIVOX_F32, in->size);
    const mv_array flag = mv_scope_zeros(scope, sizeof(int));
    const mv_volume mask = mv_as_volume(in), distances = mv_as_volume(&narrow);
    if (!mv_scope_status(scope))
        mv_scope_note(scope, mv_distance(scope, (mv_mask){.volume = &mask}, &distances, multiples));
    const mv_runs runs = mv_plain_runs(scope, in->size);
    mv_launch(kernel(scope, "widen_distances"), mv_grid_of_runs(scope, runs), MV_ARRAY(narrow.memory),
              MV_ARRAY(out->memory), MV_VALUE(runs), MV_F64(unit), MV_ARRAY(flag));
    int unsure = 0;
    mv_get(scope, &unsure, flag, 0, sizeof unsure);
    mv_scope_rewind(scope, mark);
    return !unsure;
}

mivox_status mv_nearest_zeros(mv_scope *scope, const mv_elements *in, const mv_elements *out, int axes,
                              const double spacing[3]) {
    if (try_whole_squares(scope, in, out, axes, spacing))
        return mv_scope_status(scope);
    const mv_nearest_shape shape = {
        {spacing[0], spacing[1], spacing[2]}, {in->size[0], in->size[1], in->size[2]}, axes};
    const mv_elements sites = mv_new_elements(scope, MIVOX_ARRAY_I64, in->size);
    for (int axis = axes - 1; axis >= 0; axis--) {
        const int mark = mv_scope_mark(scope), together = scope->device ? 64 : 256;
        const int64_t lines = mv_element_count(in) / in->size[axis];
        const mv_grid grid = mv_grid_1d(lines, together);
        const mv_array stacks =
            mv_scope_alloc(scope, (size_t)((scope->device ? lines : grid.groups[0]) * in->size[axis]) * 8);
        mv_launch(kernel(scope, "find_sites"), grid, MV_ARRAY(in->memory), MV_ARRAY(sites.memory),
                  MV_ARRAY(stacks), MV_VALUE(shape), MV_I32(axis), MV_I32(lines), MV_I32(together));
        mv_scope_rewind(scope, mark);
    }
    const mv_runs runs = mv_plain_runs(scope, in->size);
    mv_launch(kernel(scope, "describe_sites"), mv_grid_of_runs(scope, runs), MV_ARRAY(sites.memory),
              MV_ARRAY(out->memory), MV_I32(out->type), MV_VALUE(shape), MV_VALUE(runs));
    return mv_scope_status(scope);
}
