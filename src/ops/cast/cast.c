#include "ops/cast/cast.h"

#include <math.h>

#include "ops/common/maps.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

MV_KERNEL_FILE(cast);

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

static void convert_span(const mv_task *task, int64_t first, int64_t count) {
    MV_SIMD_PICK(mv_convert)
    (task->out.type, mv_voxel_at(&task->out, first), task->in.type, mv_voxel_at(&task->in, first), count);
}

static mivox_status run_cpu(const mv_task *task) {
    return mv_for_spans(task, convert_span);
}

void mv_convert_on_device(mv_device *device, const mv_volume *to, const mv_volume *from) {
    if (to->type == from->type) {
        mv_mem_copy(to->mem, 0, from->mem, 0, mv_volume_bytes(from));
        return;
    }
    const int64_t count = mv_voxel_count(from);
    mv_kernel *kernel = mv_kernel_get(device, &mv_kernels_cast, "cast", "IN=%s OUT=%s",
                                      mivox_type_name(from->type), mivox_type_name(to->type));
    mv_launch(kernel, mv_grid_packed(count, from->type, to->type), MV_MEM(from->mem), MV_MEM(to->mem),
              MV_I64(count));
}

mv_volume mv_converted_on_device(mv_device *device, const mv_volume *volume, mivox_type type) {
    mv_volume converted = *volume;
    if (type != volume->type) {
        converted.type = type;
        converted.mem = mv_scratch(device, mv_volume_bytes(&converted));
        mv_convert_on_device(device, &converted, volume);
    }
    return converted;
}

static mivox_status run_gpu(const mv_task *task) {
    mv_convert_on_device(task->device, &task->out, &task->in);
    return mv_device_status(task->device);
}

const mv_op mv_cast_op = {
    .name = "cast",
    .summary = "Change the voxel type",
    .details = "Rounds half to even and saturates. NaN gives 0 in an integer type.",
    .example = "cast:type=i16",
    .params = params,
    .plan = plan,
    .cpu = run_cpu,
    .gpu = run_gpu,
};
