#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/maps/maps.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

static const mv_param params[] = {
    {"type", MV_PARAM_CHOICE, "the new voxel type", .required = true, .choices = mv_type_names},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    const mivox_type type = stage->out.type = (mivox_type)stage->args[0].integer;
    stage->cost = 0.15;
    /* Adding -0 changes no value, not even -0. */
    const mv_map_step keep = {MV_MAP_LINEAR, -0.0F, -0.0F, 1, -INFINITY, INFINITY};
    mv_stage_offer_map(stage, mv_type_is_float(type)
                                  ? keep
                                  : (mv_map_step){MV_MAP_ROUND, .least = (f32)mv_type_lowest(type),
                                                  .most = (f32)mv_type_highest(type)});
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    mv_convert_volume(task->scope, &task->out, &task->in);
    return mv_scope_status(task->scope);
}

const mv_op mv_cast_op = {
    .name = "cast",
    .summary = "Change the voxel type",
    .details = "Rounds half to even and saturates. NaN gives 0 in an integer type.",
    .example = "cast:type=i16",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .plan = plan,
    .run = run,
};
