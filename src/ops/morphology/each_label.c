#include "ops/morphology/each_label.h"

#include "core/text.h"
#include "ops/common/border.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/registry.h"

MV_KERNEL_FILE(each_label);

enum { MOST_OFFSETS = 1 << 17 };

/* The shape is what the dilation makes of one voxel. */
static mivox_status list_offsets(mv_stage *stage, const char *settings, mv_each_label *self, mv_scope *host) {
    const int64_t *reach = self->dilate->stage.halo;
    mv_layout layout = mv_bare_layout(MIVOX_U8, &stage->in.geometry);
    layout.geometry.size[3] = 1;
    for (int axis = 0; axis < 3; axis++)
        layout.geometry.size[axis] = 2 * reach[axis] + 1;
    const int64_t *size = layout.geometry.size, count = mv_volume_voxels(&layout.geometry);
    if (count > MOST_OFFSETS)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "per-label closing takes shapes within %d voxels, such as a radius of 24",
                       MOST_OFFSETS);
    mv_call *call;
    MV_TRY(mv_call_plan(stage->context, &mv_dilate_op, &layout, NULL, &call, "%s,border=constant", settings));
    const mv_volume point = mv_volume_over(mv_volume_of(MIVOX_U8, &layout.geometry),
                                           mv_scope_zeros(host, (size_t)count)),
                    shape = mv_volume_like(host, point, MIVOX_U8);
    mv_put(host, mv_array_of(&point), (size_t)count / 2, &(u8){1}, 1);
    const mivox_status status = mv_call_run(call, host, point, shape);
    mv_call_destroy(call);
    MV_TRY(status);
    if (!(self->offsets = mv_stage_alloc(stage, 3 * (size_t)count * sizeof(i32))))
        return MIVOX_ERROR_MEMORY;
    for (int64_t i = 0; i < count; i++) {
        const int64_t at[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
        for (int axis = 0; axis < 3; axis++)
            self->offsets[3 * self->offset_count + axis] = (i32)(at[axis] - reach[axis]);
        self->offset_count += ((const u8 *)shape.voxels)[i];
    }
    stage->tables += 3 * (size_t)count * sizeof(i32);
    return MIVOX_OK;
}

static mivox_status plan_pass(mv_stage *stage, const mv_op *op, const char *settings,
                              const mv_each_label *self, mv_call **call) {
    const mv_layout words = mv_bare_layout(self->type, &stage->in.geometry);
    MV_TRY(mv_call_plan(stage->context, op, &words, NULL, call, "%s,border=%s", settings,
                        mv_border_names[self->border_rule]));
    mv_stage_keep_call(stage, *call);
    stage->cost += 2 * (*call)->stage.cost;
    stage->tables += (*call)->stage.tables;
    return MIVOX_OK;
}

mivox_status mv_plan_each_label(mv_stage *stage, int radius, bool is_box, bool closes, mv_each_label *self) {
    const size_t bytes = mivox_type_size(stage->in.type);
    char settings[256];
    mv_border border;
    MV_TRY(mv_stage_border(stage, radius + 2, &border));
    if (border.value != 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "with per-label, a constant border's value is 0");
    *self = (mv_each_label){.type = bytes == 1   ? MIVOX_U8
                                    : bytes == 2 ? MIVOX_U16
                                                 : MIVOX_U32,
                            .closes = closes,
                            .border_rule = border.rule};
    mv_format(settings, sizeof settings, "radius=%s,shape=%s", stage->args[radius].text,
              is_box ? "box" : "ball");
    MV_TRY(plan_pass(stage, &mv_erode_op, settings, self, &self->erode));
    MV_TRY(plan_pass(stage, &mv_dilate_op, settings, self, &self->dilate));
    stage->consumes = MV_SPACE;
    stage->scratch = (double)mivox_type_size(self->type) * (mv_type_is_float(stage->in.type) ? 4 : 2) +
                     self->dilate->stage.scratch;
    mv_scope host = mv_scope_on(stage->context, NULL);
    const mivox_status status = closes ? list_offsets(stage, settings, self, &host) : MIVOX_OK;
    mv_scope_close(&host);
    return status;
}

static mv_kernel kernel(mv_scope *scope, const mv_each_label *self, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_each_label, name, "T=%s", mivox_type_name(self->type));
}

/* The cores are where a window holds one label, and each grows back only into its own. */
static mivox_status open_labels(mv_scope *scope, const mv_each_label *self, mv_volume in, mv_volume out) {
    const mv_volume cores = mv_volume_like(scope, in, in.type);
    const int64_t count = mv_voxel_count(&in);
    MV_TRY(mv_call_run(self->erode, scope, in, cores));
    MV_TRY(mv_call_run(self->dilate, scope, in, out));
    mv_launch(kernel(scope, self, "keep_agreed"), mv_items(count), MV_VOXELS(cores), MV_VOXELS(out),
              MV_I64(count));
    return mv_call_run(self->dilate, scope, cores, out);
}

static mivox_status close_labels(mv_scope *scope, const mv_each_label *self, mv_volume in, mv_volume out) {
    const mv_volume highest = mv_volume_like(scope, in, in.type),
                    reversed = mv_volume_like(scope, in, in.type);
    const int64_t count = mv_voxel_count(&in);
    mv_launch(kernel(scope, self, "reverse_labels"), mv_items(count), MV_VOXELS(in), MV_VOXELS(out),
              MV_I64(count));
    MV_TRY(mv_call_run(self->dilate, scope, out, reversed));
    MV_TRY(mv_call_run(self->dilate, scope, in, highest));
    MV_TRY(mv_call_run(self->erode, scope, highest, out));
    const mv_array offsets =
        mv_scope_constant(scope, self->offsets, 3 * (size_t)self->offset_count * sizeof(i32));
    mv_launch(kernel(scope, self, "close_labels"), mv_grid_3d(in.nx, in.ny, in.nz), MV_VOXELS(in),
              MV_VOXELS(highest), MV_VOXELS(reversed), MV_VOXELS(out), MV_ARRAY(offsets),
              MV_I32(self->offset_count), MV_I32(in.nx), MV_I32(in.ny), MV_I32(in.nz),
              MV_I32(self->border_rule));
    return mv_scope_status(scope);
}

mivox_status mv_run_each_label(const mv_task *task, const mv_each_label *self) {
    mv_scope *scope = task->scope;
    const bool is_float = mv_type_is_float(task->in.type);
    mv_volume in = is_float ? mv_converted(scope, &task->in, MIVOX_I32) : task->in;
    const mv_volume whole = is_float ? mv_volume_like(scope, in, MIVOX_I32) : task->out;
    mv_volume out = whole;
    in.type = out.type = self->type;
    MV_TRY((self->closes ? close_labels : open_labels)(scope, self, in, out));
    if (is_float)
        mv_convert_volume(scope, &task->out, &whole);
    return mv_scope_status(scope);
}
