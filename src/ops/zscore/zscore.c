#include <math.h>

#include "ops/arithmetic/arithmetic.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

MV_KERNEL_FILE(zscore);

enum { GROUP_VOXELS = 16384 };

static const mv_param params[] = {
    {"mask", MV_PARAM_IMAGE, .help = "the voxels whose mean and deviation are taken; by default all"},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    stage->out.type = mv_float_type(stage->in.type);
    stage->scratch = (double)mivox_type_size(mv_exact_type(stage->in.type)) + 0.01;
    stage->cost = 1.5;
    return MIVOX_OK;
}

/* The count, and the mean and mean square of the values less `centre`. */
static mivox_status take_moments(const mv_task *task, const mv_volume *values, double centre,
                                 double moments[3]) {
    mv_scope *scope = task->scope, host = mv_scope_on(task->context, NULL);
    const int64_t count = mv_voxel_count(values), groups = mv_ceil_div(count, GROUP_VOXELS);
    const mv_array totals = mv_scope_alloc(scope, 3 * (size_t)groups * mivox_type_size(values->type));
    double storage;
    mv_launch(
        mv_kernel_get(scope, &mv_kernels_zscore, "sum_deviations", "REAL=%s", mivox_type_name(values->type)),
        mv_items(256 * groups), MV_VOXELS(*values), MV_VOXELS(task->operands[0]),
        MV_I32(task->operands[0].type), MV_ARRAY(totals), MV_I64(count),
        mv_voxel_arg(values->type, centre, &storage));
    const void *sums = mv_fetched(scope, &host, totals);
    moments[0] = moments[1] = moments[2] = 0;
    for (int64_t i = 0; sums && i < 3 * groups; i++)
        moments[i % 3] += mv_voxel_load(values->type, sums, i);
    moments[1] /= fmax(moments[0], 1);
    moments[2] /= fmax(moments[0], 1);
    mv_scope_close(&host);
    return mv_scope_status(scope);
}

static mivox_status run(const mv_task *task) {
    const mv_volume values = mv_converted(task->scope, &task->in, mv_exact_type(task->in.type));
    double moments[3];
    MV_TRY(take_moments(task, &values, 0, moments));
    if (!moments[0] && task->stage->operands[0])
        return mv_fail(MIVOX_ERROR_DATA, "the mask holds no finite voxel, so there is no mean to take");
    const double centre = values.type == MIVOX_F32 ? (f32)moments[1] : moments[1];
    MV_TRY(take_moments(task, &values, centre, moments));
    const double variance = moments[2] - moments[1] * moments[1];
    const mv_linear_map map =
        mv_linear_map_of(-centre - moments[1], variance > 1e-4 * moments[2] ? 1 / sqrt(variance) : 1);
    return mv_apply_linear_map(task, &map);
}

const mv_op mv_zscore_op = {
    .name = "zscore",
    .summary = "Give the values a mean of 0 and a standard deviation of 1",
    .details =
        "(value - mean) / std for every voxel, as f32 (f64 from f64). Both are those of a volume's finite "
        "voxels within the mask, and std divides by their count. If they are all alike, only the mean is "
        "taken off.",
    .example = "zscore",
    .params = params,
    .operands = {{0, MV_SAME_GRID}},
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
