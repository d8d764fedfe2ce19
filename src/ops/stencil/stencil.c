/* sobel and laplacian, and the launch that diffuse shares with them. */
#include "ops/stencil/stencil.h"

#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/common/tiles/tile.h"
#include "ops/registry.h"

MV_KERNEL_FILE(stencil);
MV_KERNEL_FILE(stencil_line);
MV_KERNEL_FILE(sobel_border);

void mv_plan_stencil(mv_stage *stage, mv_stencil_kind kind, mv_stencil *stencil) {
    const mivox_type type = stage->in.type;
    stencil->kind = kind;
    stencil->flat = stage->in.geometry.dimensions == 2;
    stage->out.type = mv_float_type(type);
    stage->halo[0] = stage->halo[1] = 1;
    stage->halo[2] = !stencil->flat;
    stage->scratch = type == MIVOX_I8 || type == MIVOX_I32 || type == MIVOX_U32 ? sizeof(f32) : 0;
    stage->cost = 0.8;
    stage->fusion.maps_input = stage->fusion.maps_output = kind != MV_DIFFUSE;
    mv_stage_limit_planes(stage);
}

mivox_status mv_run_stencil(const mv_task *task, const mv_stencil *stencil) {
    static const char *const names[] = {
        [MV_SOBEL] = "sobel", [MV_LAPLACIAN] = "laplacian", [MV_DIFFUSE] = "diffuse"};
    if (!task->scope->device)
        return MV_SIMD_PICK(mv_stencil_on_cpu)(task, stencil);
    const int mark = mv_scope_mark(task->scope);
    const mivox_type real = mv_float_type(task->in.type);
    const mv_volume in = real == MIVOX_F64 ? task->in : mv_tiled_input(task->scope, &task->in);
    mv_frame frame = mv_frame_of(&in, &task->out, task->shift, stencil->border.rule);
    const mv_grid grid = mv_tile_grid(task->scope, &frame, (mv_tile_shape){64, 16, 4, 4}, 1, 2);
    const bool one_axis = stencil->kind == MV_SOBEL && stencil->component != MV_SOBEL_MAGNITUDE;
    double outside, step[6];
    for (int axis = 0; axis < 3; axis++) {
        mv_voxel_store(real, step, axis, stencil->rate[axis]);
        mv_voxel_store(real, step, 3 + axis, stencil->sharpness[axis]);
    }
    const mv_arg args[] = {MV_MEM(in.mem),
                           MV_MEM(task->out.mem),
                           MV_VALUE(frame),
                           MV_I32(stencil->flat),
                           mv_voxel_arg(real, stencil->border.value, &outside),
                           MV_VALUE(task->maps),
                           stencil->kind == MV_SOBEL ? MV_VALUE(stencil->component)
                                                     : MV_BYTES(step, 6 * mivox_type_size(real))};
    mv_launch_list(mv_kernel_get(task->scope, &mv_kernels_stencil,
                                 one_axis ? "sobel_axis" : names[stencil->kind], "IN=%s OUT=%s MAPPED=%d",
                                 mivox_type_name(in.type), mivox_type_name(real), mv_is_mapped(task)),
                   grid, args, (int)MV_COUNT(args) - !(one_axis || stencil->kind == MV_DIFFUSE));
    mv_scope_rewind(task->scope, mark);
    return mv_scope_status(task->scope);
}

static bool has_own_border(const mv_stencil *stencil) {
    return stencil->kind == MV_SOBEL && stencil->border.rule == MV_BORDER_CONSTANT &&
           stencil->border.value != 0;
}

/* f32 would round the differences between large integers away. */
static mivox_type working_type(mivox_type type) {
    return type == MIVOX_I32 || type == MIVOX_U32 ? MIVOX_F64 : mv_float_type(type);
}

/* Tiles and blocks would be nearly empty. */
static bool is_one_row(const mv_stage *stage) {
    const int64_t *size = stage->in.geometry.size;
    return size[0] > 2 && size[0] <= INT32_MAX && size[1] * size[2] == 1 &&
           ((const mv_stencil *)stage->state)->border.rule != MV_BORDER_CONSTANT;
}

static bool runs_directly(const mv_stage *stage) {
    return !is_one_row(stage) && !has_own_border(stage->state) &&
           working_type(stage->in.type) == stage->out.type;
}

static mivox_status plan_border(mv_stage *stage, int param, mv_stencil *stencil) {
    MV_TRY(mv_stage_border(stage, param, &stencil->border));
    if (!runs_directly(stage)) {
        stage->fusion.maps_input = stage->fusion.maps_output = false;
        stage->scratch = 2 * (double)mivox_type_size(working_type(stage->in.type));
        stage->cost = 3;
    }
    return MIVOX_OK;
}

static void mend_border(const mv_task *task, const mv_stencil *stencil) {
    const mv_volume *in = &task->in, *out = &task->out;
    const mv_frame frame = mv_frame_of(in, out, task->shift, stencil->border.rule);
    double outside;
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_sobel_border, "sobel_border", "REAL=%s",
                            mivox_type_name(in->type)),
              mv_grid_3d(out->nx, out->ny, out->nz), MV_VOXELS(*in), MV_VOXELS(*out), MV_VALUE(frame),
              MV_I32(stencil->flat), MV_I32(stencil->component),
              mv_voxel_arg(in->type, stencil->border.value, &outside));
}

static void launch_row(const mv_task *task, const mv_stencil *stencil) {
    const bool is_size = stencil->component == MV_SOBEL_MAGNITUDE;
    const int slope = !is_size && stencil->component != MV_SOBEL_X ? 0 : stencil->flat ? 4 : 16;
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_stencil_line, "stencil_line", "REAL=%s",
                            mivox_type_name(task->in.type)),
              mv_grid_1d(task->in.nx, 256), MV_VOXELS(task->in), MV_VOXELS(task->out), MV_I32(task->in.nx),
              MV_I32(stencil->border.rule), MV_I32(slope), MV_I32(stencil->kind == MV_LAPLACIAN),
              MV_I32(is_size));
}

static mivox_status run(const mv_task *task) {
    const mv_stencil *stencil = task->stage->state;
    if (runs_directly(task->stage))
        return mv_run_stencil(task, stencil);
    mv_task working = *task;
    working.out.type = working_type(task->in.type);
    working.in = mv_converted(task->scope, &task->in, working.out.type);
    if (working.out.type != task->out.type)
        MV_TRY(mv_volume_alloc(task->scope, &working.out));
    MV_TRY(mv_scope_status(task->scope));
    if (is_one_row(task->stage))
        launch_row(&working, stencil);
    else
        MV_TRY(mv_run_stencil(&working, stencil));
    if (has_own_border(stencil))
        mend_border(&working, stencil);
    if (working.out.type != task->out.type)
        mv_convert_volume(task->scope, &task->out, &working.out);
    return mv_scope_status(task->scope);
}

enum { AXIS, BORDER };

static const char *const axes[] = {"x", "y", "z", NULL};

static const mv_param sobel_params[] = {
    [AXIS] = {"axis", MV_PARAM_CHOICE, "gives the signed slope along one axis", .choices = axes},
    MV_BORDER_PARAMS,
    {0},
};

static mivox_status plan_sobel(mv_stage *stage) {
    mv_stencil *stencil = stage->state;
    mv_plan_stencil(stage, MV_SOBEL, stencil);
    stencil->component = stage->args[AXIS].given ? (int)stage->args[AXIS].integer : MV_SOBEL_MAGNITUDE;
    if (stencil->flat && stencil->component == MV_SOBEL_Z)
        return mv_fail(MIVOX_ERROR_DATA, "a 2D image has no z axis");
    return plan_border(stage, BORDER, stencil);
}

const mv_op mv_sobel_op = {
    .name = "sobel",
    .summary = "Find edges as the size of the gradient",
    .details =
        "scipy.ndimage.generic_gradient_magnitude with sobel, or with `axis`, scipy.ndimage.sobel. The "
        "spacing plays no part. Gives f32 (f64 from f64).",
    .example = "sobel",
    .params = sobel_params,
    .state_size = sizeof(mv_stencil),
    .plan = plan_sobel,
    .run = run,
};

static const mv_param laplacian_params[] = {MV_BORDER_PARAMS, {0}};

static mivox_status plan_laplacian(mv_stage *stage) {
    mv_stencil *stencil = stage->state;
    mv_plan_stencil(stage, MV_LAPLACIAN, stencil);
    return plan_border(stage, 0, stencil);
}

const mv_op mv_laplacian_op = {
    .name = "laplacian",
    .summary = "Sum the second differences along each axis",
    .details = "scipy.ndimage.laplace. The spacing plays no part. Gives f32 (f64 from f64).",
    .example = "laplacian",
    .params = laplacian_params,
    .state_size = sizeof(mv_stencil),
    .plan = plan_laplacian,
    .run = run,
};
