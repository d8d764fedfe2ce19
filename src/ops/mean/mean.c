#include <math.h>

#include "ops/gaussian/separable.h"
#include "ops/registry.h"

enum { RADIUS, BORDER };

static const mv_param params[] = {
    [RADIUS] = {"radius", MV_PARAM_LENGTHS, "how far the box reaches from its centre", .required = true,
                .high = INFINITY},
    MV_BORDER_PARAMS,
    {0},
};

static mivox_status plan(mv_stage *stage) {
    mv_border border;
    MV_TRY(mv_stage_border(stage, BORDER, &border));
    MV_TRY(mv_plan_box_mean(stage, RADIUS, border, stage->state));
    mv_separable_takes_maps(stage, stage->state);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    return mv_run_separable(task, task->stage->state);
}

const mv_op mv_mean_op = {
    .name = "mean",
    .summary = "Average over a box",
    .details = "As scipy.ndimage.uniform_filter with size 2 radius + 1. Gives f32, or f64 from f64.",
    .example = "mean:radius=2",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_separable),
    .plan = plan,
    .run = run,
};
