#include "ops/registry.h"

MV_KERNEL_FILE(over_time);

enum { MEAN, STD, MIN, MAX, MEDIAN, SUM };

static const char *const statistics[] = {"mean", "std", "min", "max", "median", "sum", NULL};

static const mv_param params[] = {
    {"take", MV_PARAM_CHOICE, "what to find of each voxel's values", "mean", .choices = statistics},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    const int64_t take = stage->args->integer;
    mivox_geometry *out = &stage->out.geometry;
    if (out->dimensions < 4)
        return mv_fail(MIVOX_ERROR_DATA, "the image is no series: it has no fourth axis");
    out->size[3] = stage->in.meaning.components;
    out->spacing[3] = 1;
    out->dimensions = out->size[3] > 1 ? 4 : 3;
    stage->out.meaning.series = MIVOX_SERIES_TIME;
    stage->out.type = take == MIN || take == MAX ? stage->in.type : mv_float_type(stage->in.type);
    stage->gives = take == MIN || take == MAX       ? MV_GIVES_OWN_VOXELS
                   : take == MEAN || take == MEDIAN ? MV_GIVES_SAME_UNIT
                                                    : MV_GIVES_VALUES;
    stage->cost = (double)mv_series_length(&stage->in) *
                  (take == MEDIAN ? (double)mivox_type_size(stage->in.type) : 0.3);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const mv_layout *in = &task->stage->in;
    const int64_t take = task->stage->args->integer, count = mv_voxel_count(&task->in),
                  length = mv_series_length(in);
    const char *name = take == MEDIAN ? "median" : take == MIN || take == MAX ? "extreme" : "moments";
    const mv_arg args[] = {MV_VOXELS(task->in),
                           MV_VOXELS(task->out),
                           MV_I64(count),
                           MV_I32(length),
                           MV_I32(take == MIN                  ? 0
                                  : take == MAX || take == SUM ? 1
                                                               : length),
                           MV_I32(take == STD)};
    mv_launch_list(
        mv_kernel_get(task->scope, &mv_kernels_over_time, name, "IN=%s", mivox_type_name(in->type)),
        (mv_grid){{mv_ceil_div(count, 256), in->meaning.components, 1}, {256, 1, 1}}, args,
        take == MEDIAN               ? 4
        : take == MIN || take == MAX ? 5
                                     : 6);
    return mv_scope_status(task->scope);
}

const mv_op mv_over_time_op = {
    .name = "over-time",
    .summary = "Reduce a series to one volume",
    .details =
        "NumPy's function of that name along the fourth axis, so std divides by the count and a NaN gives "
        "NaN. min and max keep the type; the others give f32 (f64 from f64). Each component of a vector "
        "is reduced on its own.",
    .example = "over-time:take=std",
    .params = params,
    .consumes = MV_SERIES,
    .plan = plan,
    .run = run,
};
