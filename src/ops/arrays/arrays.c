#include "ops/arrays/arrays.h"

#include <float.h>
#include <math.h>

#include "ops/common/launch.h"
#include "ops/common/pointwise.h"

MV_KERNEL_FILE(plateaus);

mv_elements mv_new_elements(mv_scope *scope, int type, const int size[4]) {
    mv_elements array = {.type = type, .size = {size[0], size[1], size[2], size[3]}};
    array.memory =
        mv_scope_alloc(scope, (size_t)mv_element_count(&array) * mv_element_bytes(type) + MV_CPU_RUN_BYTES);
    return array;
}

mivox_status mv_check_element_count(double count) {
    return count < INT32_MAX - 1024.0
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_UNSUPPORTED,
                         "%.3g elements, with their border, are beyond the limit of 2^31", count);
}

mv_runs mv_runs_of(const int size[4], int width) {
    const int per_row = (int)mv_ceil_div(size[0], width);
    return (mv_runs){size[0], size[1], size[2], width, per_row, per_row * size[1] * size[2] * size[3]};
}

mv_runs mv_plain_runs(const mv_scope *scope, const int size[4]) {
    return mv_runs_of(size, scope->device ? 1 : MV_PLAIN_RUN);
}

mv_grid mv_grid_of_runs(const mv_scope *scope, mv_runs runs) {
    return mv_grid_1d(runs.count, scope->device ? 256 : (int)mv_ceil_div(4096, mv_min(runs.width, runs.nx)));
}

void mv_keep_plateaus(mv_scope *scope, const mv_elements *in, const mv_elements *out, const int64_t radius[3],
                      int64_t taps, double gain) {
    if (!(fabs(gain - 1) < FLT_EPSILON / 2))
        return;
    const mivox_type type = (mivox_type)in->type;
    const int64_t count = mv_element_count(in);
    const int stride = radius[0] ? 1 : in->size[0] * (radius[1] ? 1 : in->size[1]);
    double storage;
    /* The taps' roundings add up as a random walk does. */
    const double tolerance = (1 + sqrt((double)taps)) * (type == MIVOX_F32 ? FLT_EPSILON : DBL_EPSILON);
    mv_launch(mv_kernel_get(scope, &mv_kernels_plateaus, "keep_plateaus", "REAL=%s", mivox_type_name(type)),
              mv_items(count), MV_ARRAY(in->memory), MV_ARRAY(out->memory), MV_I32(count), MV_I32(stride),
              mv_voxel_arg(type, tolerance, &storage));
}
