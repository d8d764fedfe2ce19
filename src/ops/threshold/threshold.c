#include <math.h>

#include "ops/common/interval.h"
#include "ops/common/maps/maps.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

enum { LOW, HIGH };

static const mv_param params[] = {
    [LOW] = {"low", MV_PARAM_NUMBER, .help = "the least value that passes"},
    [HIGH] = {"high", MV_PARAM_NUMBER, .help = "the greatest value that passes"},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    const mv_value *args = stage->args;
    const double low = args[LOW].given ? args[LOW].number : -INFINITY;
    const double high = args[HIGH].given ? args[HIGH].number : INFINITY;
    if (!args[LOW].given && !args[HIGH].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give low, high or both");
    if (!(low <= high))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "low (%g) must not be above high (%g)", low, high);
    const mv_interval passed = *(mv_interval *)stage->state = mv_interval_of(stage->in.type, low, high);
    stage->out.type = MIVOX_U8;
    stage->cost = 0.1;
    mv_stage_offer_map(stage,
                       (mv_map_step){MV_MAP_THRESHOLD, .least = (f32)passed.low, .most = (f32)passed.high});
    return MIVOX_OK;
}

static void threshold_span(const mv_task *task, int64_t first, int64_t count) {
    const mv_interval *passed = task->stage->state;
    MV_SIMD_PICK(mv_threshold)
    (mv_voxel_at(&task->out, first), task->in.type, mv_voxel_at(&task->in, first), count, *passed);
}

static mivox_status run_cpu(const mv_task *task) {
    return mv_for_spans(task, threshold_span);
}

static mivox_status run_gpu(const mv_task *task) {
    mv_threshold_on_device(task, *(const mv_interval *)task->stage->state);
    return mv_scope_status(task->scope);
}

const mv_op mv_threshold_op = {
    .name = "threshold",
    .summary = "Make a mask of the voxels within a range",
    .details =
        "Gives u8: 1 where low <= value <= high, and 0 elsewhere and for NaN. Either bound may be left out.",
    .example = "threshold:low=300",
    .params = params,
    .gives = MV_GIVES_MASK,
    .state_size = sizeof(mv_interval),
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
