#include <math.h>

#include "ops/gaussian/separable.h"
#include "ops/registry.h"
#include "ops/unsharp/contrast.h"

enum { SIGMA, AMOUNT, BORDER };

static const mv_param params[] = {
    [SIGMA] = {"sigma", MV_PARAM_LENGTHS, "the size of the detail to strengthen", .required = true,
               .high = INFINITY},
    [AMOUNT] = {"amount", MV_PARAM_NUMBER, "how much of it to add", "1", .low = -1e6, .high = 1e6},
    MV_BORDER_PARAMS,
    {0},
};

static mivox_status plan(mv_stage *stage) {
    mv_border border;
    MV_TRY(mv_stage_border(stage, BORDER, &border));
    MV_TRY(mv_plan_gaussian(stage, SIGMA, border, stage->state));
    stage->cost += 0.6;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    MV_TRY(mv_run_separable(task, task->stage->state));
    return mv_run_contrast(task, &task->out, MV_SHARPENED, task->stage->args[AMOUNT].number);
}

const mv_op mv_unsharp_op = {
    .name = "unsharp",
    .summary = "Sharpen by unsharp masking",
    .details = "v + amount * (v - gaussian(v)). Gives f32, or f64 from f64.",
    .example = "unsharp:sigma=1,amount=0.5",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_separable),
    .plan = plan,
    .run = run,
};
