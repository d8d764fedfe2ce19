#include <math.h>
#include <string.h>

#include "ops/common/bits/bits.h"
#include "ops/common/border.h"
#include "ops/common/maps/maps.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

MV_KERNEL_FILE(mask);

enum { WITH, VALUE };
enum { BLOCK = 4096 };

static const mv_param params[] = {
    [WITH] = {"with", MV_PARAM_OPERAND, "a mask on the same grid, or a number", .required = true},
    [VALUE] = {"value", MV_PARAM_NUMBER, "what the voxels outside the mask become", .fallback = "0"},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    stage->scratch = 0.125;
    stage->cost = 0.2;
    if (stage->operands[0])
        mv_stage_offer_map(stage, (mv_map_step){MV_MAP_MASK, .shift = (f32)stage->args[VALUE].number});
    return mv_check_voxel_value(stage->in.type, stage->args[VALUE].number);
}

static void mask_span(const mv_task *task, int64_t first, int64_t count) {
    const mv_value *args = task->stage->args;
    double value;
    mv_voxel_store(task->in.type, &value, 0, args[VALUE].number);
    u8 outside[BLOCK];
    memset(outside, !(fabs(args[WITH].number) > 0), sizeof outside);
    for (const int64_t end = first + count; first < end; first += BLOCK) {
        const int64_t part = mv_min(BLOCK, end - first);
        if (task->stage->operands[0])
            MV_SIMD_PICK(mv_flag_zeros)
        (outside, task->operands[0].type, mv_voxel_at(&task->operands[0], first), part);
        MV_SIMD_PICK(mv_replace_flagged)
        (mv_voxel_at(&task->out, first), mv_voxel_at(&task->in, first), mivox_type_size(task->in.type),
         outside, &value, part);
    }
}

static mivox_status run_cpu(const mv_task *task) {
    return mv_for_spans(task, mask_span);
}

static mivox_status run_gpu(const mv_task *task) {
    const mv_value *args = task->stage->args;
    mv_mem *kept = task->stage->operands[0]
                       ? mv_pack_flat_on_device(task->scope, (mv_mask){.volume = &task->operands[0]})
                       : NULL;
    double value;
    const mv_kernel kernel = mv_kernel_get(task->scope, &mv_kernels_mask, "mask", "WORD=u%d",
                                           8 * (int)mivox_type_size(task->in.type));
    mv_launch(kernel, mv_grid_replace(&task->in), MV_MEM(task->in.mem), MV_MEM(task->out.mem),
              MV_I64(mv_voxel_count(&task->in)), MV_MEM(kept),
              MV_U32(fabs(args[WITH].number) > 0 ? UINT32_MAX : 0),
              mv_voxel_arg(task->in.type, args[VALUE].number, &value));
    return mv_scope_status(task->scope);
}

const mv_op mv_mask_op = {
    .name = "mask",
    .summary = "Keep the voxels within a mask",
    .details = "Keeps a voxel where the mask is neither zero nor NaN, and gives `value` elsewhere. The type "
               "is kept.",
    .example = "mask:with=brain.nii.gz",
    .params = params,
    .operands = {{WITH, MV_SAME_GRID}},
    .gives = MV_GIVES_OWN_VOXELS,
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
