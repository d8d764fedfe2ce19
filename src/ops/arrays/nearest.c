/* The distance transform in f64, and the indices of the nearest zeros. */
#include <math.h>

#include "ops/arrays/arrays.h"
#include "ops/arrays/nearest_shape.h"
#include "ops/common/bits/bits.h"
#include "ops/distance/distance.h"

MV_KERNEL_FILE(envelopes);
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
static bool try_whole_squares(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                              mv_nearest_shape shape) {
    double multiples[3];
    const double unit = common_unit(shape.spacing, shape.axes, multiples);
    if (unit == 0)
        return false;
    const bool is_sure = hypot(hypot(in->size[0] * multiples[0], in->size[1] * multiples[1]),
                               in->size[2] * multiples[2]) < MV_SURE_DISTANCE;
    if (scope->device && !is_sure) /* to find out, it would have to wait */
        return false;
    const int mark = mv_scope_mark(scope);
    const mv_elements narrow = mv_new_elements(scope, MIVOX_F32, in->size);
    const mv_array flag = is_sure ? (mv_array){0} : mv_scope_zeros(scope, sizeof(int));
    const mv_volume mask = mv_as_volume(in), distances = mv_as_volume(&narrow);
    if (!mv_scope_status(scope))
        mv_scope_note(scope, mv_distance(scope, (mv_mask){.volume = &mask}, &distances, multiples));
    const mv_runs runs = mv_plain_runs(scope, in->size);
    mv_launch(kernel(scope, "widen_distances"), mv_grid_of_runs(scope, runs), MV_ARRAY(narrow.memory),
              MV_ARRAY(out->memory), MV_VALUE(runs), MV_VALUE(shape), MV_F64(unit), MV_ARRAY(flag));
    int unsure = 0;
    if (!is_sure)
        mv_get(scope, &unsure, flag, 0, sizeof unsure);
    mv_scope_rewind(scope, mark);
    return !unsure;
}

static void lower_envelopes(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                            mv_nearest_shape shape) {
    const int64_t count = mv_element_count(in);
    const mv_volume mask = mv_as_volume(in);
    const mv_bit_rows zeros = mv_pack_rows_on_device(scope, (mv_mask){.volume = &mask}, true);
    const mv_array arrays[2] = {out->memory, mv_scope_alloc(scope, (size_t)count * sizeof(f64))};
    mv_launch(mv_kernel_get(scope, &mv_kernels_envelopes, "gaps_along_x", NULL), mv_grid_1d(count, 256),
              MV_MEM(zeros.mem), MV_ARRAY(arrays[shape.axes == 2]), MV_I32(count), MV_I32(in->size[0]),
              MV_I32(zeros.pitch), MV_F64(shape.spacing[0]));
    for (int axis = 1, stride = in->size[0]; axis < shape.axes; stride *= in->size[axis++]) {
        const int64_t length = in->size[axis], lines = count / length;
        const mv_array sources =
            mv_scope_alloc(scope, (size_t)(lines * mv_ceil_div(length, MV_ENVELOPE_FAN)) * sizeof(int));
        int64_t step = 1;
        while (step * MV_ENVELOPE_FAN < length)
            step *= MV_ENVELOPE_FAN;
        for (; step; step /= MV_ENVELOPE_FAN) {
            const int64_t items = lines * mv_ceil_div(length, step * MV_ENVELOPE_FAN);
            mv_launch(mv_kernel_get(scope, &mv_kernels_envelopes, "lower_envelope", NULL),
                      mv_grid_1d(items, 128), MV_ARRAY(arrays[(shape.axes - axis) % 2]), MV_ARRAY(sources),
                      MV_ARRAY(arrays[(shape.axes - axis - 1) % 2]), MV_VALUE(shape), MV_I32(axis),
                      MV_I32(stride), MV_I32(step), MV_I32(items));
        }
    }
}

mivox_status mv_nearest_zeros(mv_scope *scope, const mv_elements *in, const mv_elements *out, int axes,
                              const double spacing[3]) {
    const mv_nearest_shape shape = {
        {spacing[0], spacing[1], spacing[2]}, {in->size[0], in->size[1], in->size[2]}, axes};
    if (out->type == MIVOX_F64 && mv_element_count(in) >= MV_WORTH_TUNING && axes > 1) {
        if (try_whole_squares(scope, in, out, shape))
            return mv_scope_status(scope);
        if (scope->device) {
            lower_envelopes(scope, in, out, shape);
            return mv_scope_status(scope);
        }
    }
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
