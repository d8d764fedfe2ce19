#include "ops/common/statistics/range.h"

#include <math.h>

#include "core/parallel.h"
#include "ops/common/pointwise.h"

MV_KERNEL_FILE(range);

enum { SPAN = 1 << 18 };

mv_mem *mv_range_on_device(mv_scope *scope, const mv_volume *volume) {
    const size_t pair = 2 * mivox_type_size(volume->type);
    const int64_t count = mv_voxel_count(volume);
    const mv_grid grid = mv_grid_sweep(scope, count);
    const mv_kernel kernel =
        mv_kernel_get(scope, &mv_kernels_range, "find_range", "IN=%s", mivox_type_name(volume->type));
    mv_mem *ends = mv_scope_alloc(scope, pair).mem,
           *of_groups = mv_scope_alloc(scope, pair * (size_t)grid.groups[0]).mem;
    mv_launch(kernel, grid, MV_MEM(volume->mem), MV_I64(count), MV_MEM(of_groups));
    mv_launch(kernel, mv_grid_1d(256, 256), MV_MEM(of_groups), MV_I64(2 * grid.groups[0]), MV_MEM(ends));
    return ends;
}

typedef struct search {
    const mv_volume *volume;
    double ends[MV_MAX_THREADS][2]; /* of each worker */
} search;

static mivox_status search_span(void *shared, int64_t span, int worker) {
    search *all = shared;
    const int64_t count = mv_min(SPAN, mv_voxel_count(all->volume) - span * SPAN);
    MV_SIMD_PICK(mv_widen_range)
    (all->ends[worker], all->volume->type, mv_voxel_at(all->volume, span * SPAN), count);
    return MIVOX_OK;
}

mivox_status mv_find_range(mv_scope *scope, const mv_volume *volume, double ends[2]) {
    if (scope->device) {
        double voxels[2] = {0};
        mv_download(voxels, mv_range_on_device(scope, volume), 0, 2 * mivox_type_size(volume->type));
        mv_voxels_load(volume->type, voxels, 0, 2, ends);
        return mv_scope_status(scope);
    }
    search all = {.volume = volume};
    for (int worker = 0; worker < MV_MAX_THREADS; worker++) {
        ends[0] = all.ends[worker][0] = INFINITY;
        ends[1] = all.ends[worker][1] = -INFINITY;
    }
    MV_TRY(mv_parallel(scope->context, mv_ceil_div(mv_voxel_count(volume), SPAN), search_span, &all));
    for (int worker = 0; worker < MV_MAX_THREADS; worker++) {
        ends[0] = fmin(ends[0], all.ends[worker][0]);
        ends[1] = fmax(ends[1], all.ends[worker][1]);
    }
    return MIVOX_OK;
}
