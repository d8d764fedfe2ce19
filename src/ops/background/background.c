#include <math.h>

#include "ops/common/convert.h"
#include "ops/gaussian/separable.h"
#include "ops/morphology/morphology.h"
#include "ops/registry.h"
#include "ops/unsharp/contrast.h"

enum { RADIUS, METHOD, SHAPE, BORDER };
enum { TOP_HAT, GAUSSIAN };

static const char *const methods[] = {[TOP_HAT] = "tophat", [GAUSSIAN] = "gaussian", NULL};

static const mv_param params[] = {
    [RADIUS] = {"radius", MV_PARAM_LENGTHS, "more than the objects' radius; the sigma for method=gaussian",
                .required = true, .high = INFINITY},
    [METHOD] = {"method", MV_PARAM_CHOICE, "how to find the background", "tophat", .choices = methods},
    [SHAPE] = {"shape", MV_PARAM_CHOICE, "the top-hat's neighbourhood", "ball", .choices = mv_element_names},
    MV_BORDER_PARAMS,
    {0},
};

typedef union background {
    mv_separable field;
    mv_element element;
} background;

static mivox_status plan(mv_stage *stage) {
    background *state = stage->state;
    mv_border border;
    if (stage->args[METHOD].integer == GAUSSIAN) {
        MV_TRY(mv_stage_border(stage, BORDER, &border));
        MV_TRY(mv_plan_gaussian(stage, RADIUS, border, &state->field));
    } else {
        MV_TRY(mv_stage_exact_border(stage, BORDER, &border));
        MV_TRY(mv_plan_morphology(stage, RADIUS, stage->args[SHAPE].integer == MV_BOX, border, MV_OPEN,
                                  &state->element));
        stage->out.type = mv_float_type(stage->in.type);
        stage->scratch += (double)mivox_type_size(stage->in.type);
    }
    stage->cost += 0.6;
    return MIVOX_OK;
}

static void give_background(const mv_task *task, const mv_volume *found) {
    if (mv_task_wants(task, 0))
        mv_convert_volume(task->scope, &task->outputs[0], found);
}

static mivox_status run(const mv_task *task) {
    const background *state = task->stage->state;
    if (task->stage->args[METHOD].integer == GAUSSIAN) {
        MV_TRY(mv_run_separable(task, &state->field));
        give_background(task, &task->out);
        return mv_run_contrast(task, &task->out, MV_RATIO, 0);
    }
    mv_task opening = *task;
    mv_volume *opened = &opening.out;
    opened->type = task->in.type;
    MV_TRY(mv_volume_alloc(task->scope, opened));
    MV_TRY(mv_run_morphology(&opening, &state->element, MV_OPEN));
    give_background(task, opened);
    return mv_run_contrast(task, opened, MV_DIFFERENCE, 0);
}

const mv_op mv_background_op = {
    .name = "background",
    .summary = "Remove an uneven background",
    .details =
        "The top-hat is v - open(v), which keeps bright objects smaller than the radius. method=gaussian "
        "is v / gaussian(v), which divides out a smooth gain and gives values around 1, and 0 where the "
        "gain is 0. Gives f32, or f64 from f64.",
    .example = "background:radius=5",
    .params = params,
    .outputs = {{"background", "what was subtracted, or divided by"}},
    .state_size = sizeof(background),
    .plan = plan,
    .run = run,
};
