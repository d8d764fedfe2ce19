#include <math.h>

#include "ops/gaussian/separable.h"
#include "ops/registry.h"

enum { SIGMA, BORDER };

static const mv_param params[] = {
    [SIGMA] = {"sigma", MV_PARAM_LENGTHS, "the standard deviation", .required = true, .high = INFINITY},
    MV_BORDER_PARAMS,
    {0},
};

static mivox_status plan(mv_stage *stage) {
    mv_border border;
    MV_TRY(mv_stage_border(stage, BORDER, &border));
    MV_TRY(mv_plan_gaussian(stage, SIGMA, border, stage->state));
    mv_separable_takes_maps(stage, stage->state);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    return mv_run_separable(task, task->stage->state);
}

const mv_op mv_gaussian_op = {
    .name = "gaussian",
    .summary = "Smooth with a Gaussian",
    .details =
        "As scipy.ndimage.gaussian_filter with truncate=4: the window's radius is floor(4 sigma + 0.5) "
        "voxels. Gives f32, or f64 from f64.",
    .example = "gaussian:sigma=1.5mm",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_separable),
    .plan = plan,
    .run = run,
};
