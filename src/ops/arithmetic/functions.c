/* divide, minimum, maximum, power, abs, sqrt, log and exp. */
#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/common/maps/maps.h"
#include "ops/registry.h"

MV_KERNEL_FILE(wide_function);

static const mv_param with_params[] = {
    {"with", MV_PARAM_OPERAND, "an image on the same grid, or a number", .required = true},
    {0},
};
static const mv_param no_params[] = {{0}};

static int kind_of(const mv_stage *stage) {
    const mv_op *const ops[] = {&mv_divide_op, &mv_minimum_op, &mv_maximum_op, &mv_power_op,
                                &mv_abs_op,    &mv_sqrt_op,    &mv_log_op};
    int index = 0;
    while (index < (int)MV_COUNT(ops) && ops[index] != stage->op)
        index++;
    return MV_MAP_DIVIDE + index;
}

static double number_of(const mv_stage *stage) {
    return stage->op->params == with_params ? stage->args->number : 0;
}

static mivox_status plan(mv_stage *stage) {
    const int kind = kind_of(stage);
    const mivox_image *other = stage->operands[0];
    const double number = number_of(stage);
    const bool bounds = kind == MV_MAP_MINIMUM || kind == MV_MAP_MAXIMUM;
    stage->out.type = other && other->type == MIVOX_F64 ? MIVOX_F64 : mv_float_type(stage->in.type);
    stage->gives = bounds && (other || number == floor(number)) ? MV_GIVES_SUMS : MV_GIVES_VALUES;
    stage->cost = kind == MV_MAP_POWER || kind >= MV_MAP_LOG ? 4 : 0.3;
    if (bounds && !other && !isnan(number)) /* which a window filter can take in */
        mv_stage_offer_map(stage, (mv_map_step){MV_MAP_LINEAR, .scale = 1,
                                                .least = kind == MV_MAP_MAXIMUM ? (f32)number : -INFINITY,
                                                .most = kind == MV_MAP_MINIMUM ? (f32)number : INFINITY});
    else
        mv_stage_offer_map(stage, (mv_map_step){kind, .shift = (f32)number, .scale = other != NULL});
    stage->scratch = stage->fusion.run_map ? 0 : 3 * sizeof(f64);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const mv_stage *stage = task->stage;
    mv_scope *scope = task->scope;
    if (stage->fusion.run_map) {
        mv_task mapped = *task;
        mapped.maps.after = (mv_voxel_map){1,
                                           (int)task->in.type,
                                           (int)task->out.type,
                                           (int)task->operands[0].type,
                                           {stage->fusion.map_step}};
        return stage->fusion.run_map(&mapped);
    }
    const mv_volume in = mv_converted(scope, &task->in, MIVOX_F64),
                    other = stage->operands[0] ? mv_converted(scope, &task->operands[0], MIVOX_F64)
                                               : (mv_volume){0},
                    out = task->out.type == MIVOX_F64 ? task->out : mv_volume_like(scope, in, MIVOX_F64);
    mv_launch(mv_kernel_get(scope, &mv_kernels_wide_function, "wide_function", "REAL=f64"),
              mv_items(mv_voxel_count(&in)), MV_VOXELS(in), MV_VOXELS(other), MV_VOXELS(out),
              MV_I64(mv_voxel_count(&in)), MV_I32(kind_of(stage)), MV_F64(number_of(stage)));
    if (task->out.type != MIVOX_F64)
        mv_convert_volume(scope, &task->out, &out);
    return mv_scope_status(scope);
}

#define OF_TWO(word, what, rule, number)                                                                     \
    const mv_op mv_##word##_op = {                                                                           \
        .name = #word,                                                                                       \
        .summary = (what),                                                                                   \
        .details = "Voxel by voxel. " rule " Gives f32, or f64 if either image is f64. One volume serves "   \
                   "every volume of a series.",                                                              \
        .example = #word ":with=" number,                                                                    \
        .params = with_params,                                                                               \
        .operands = {{0, MV_SAME_GRID}},                                                                     \
        .plan = plan,                                                                                        \
        .run = run,                                                                                          \
    }
#define OF_ONE(word, what, rule)                                                                             \
    const mv_op mv_##word##_op = {                                                                           \
        .name = #word,                                                                                       \
        .summary = (what),                                                                                   \
        .details = "Voxel by voxel. " rule "Gives f32, or f64 from f64.",                                    \
        .example = #word,                                                                                    \
        .params = no_params,                                                                                 \
        .plan = plan,                                                                                        \
        .run = run,                                                                                          \
    }

OF_TWO(divide, "Divide by an image or a number", "Dividing by zero gives 0.", "255");
OF_TWO(minimum, "Take the lesser of each voxel and an image or a number", "NaN in either gives NaN.", "3000");
OF_TWO(maximum, "Take the greater of each voxel and an image or a number", "NaN in either gives NaN.", "0");
OF_TWO(power, "Raise to a power", "A fractional power of a negative value is NaN.", "2");
OF_ONE(abs, "Take the absolute value", "");
OF_ONE(sqrt, "Take the square root", "A negative value gives NaN. ");
OF_ONE(log, "Take the natural logarithm", "Zero gives -infinity, and a negative value NaN. ");
OF_ONE(exp, "Raise e to each value", "");
