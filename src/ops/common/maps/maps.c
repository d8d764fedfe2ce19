#include "ops/common/maps/maps.h"

#include "ops/common/pointwise.h"

MV_KERNEL_FILE(map_voxels);

enum { MAPPED_A_THREAD = 16 };

static void map_span(const mv_task *task, int64_t first, int64_t count) {
    MV_SIMD_PICK(mv_store_mapped)(task, mv_voxel_at(&task->out, first), mv_voxel_at(&task->in, first), count);
}

static mivox_status run_map(const mv_task *task) {
    if (!task->scope->device)
        return mv_for_spans(task, map_span);
    const int64_t count = mv_voxel_count(&task->out);
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_map_voxels, "map_voxels", NULL),
              mv_grid_1d(mv_ceil_div(count, MAPPED_A_THREAD), 256), MV_MEM(task->in.mem),
              MV_MEM(task->operands[0].mem), MV_MEM(task->out.mem), MV_I64(count), MV_VALUE(task->maps));
    return mv_scope_status(task->scope);
}

static bool maps_serve(mivox_type type) {
    return type == MIVOX_U8 || type == MIVOX_U16 || type == MIVOX_I16 || type == MIVOX_F32;
}

void mv_stage_offer_map(mv_stage *stage, mv_map_step step) {
    stage->fusion.map_step = step;
    if (maps_serve(stage->in.type) && maps_serve(stage->out.type) &&
        (!stage->operands[0] || maps_serve(stage->operands[0]->type)))
        stage->fusion.run_map = run_map;
}
