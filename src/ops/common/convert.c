#include "ops/common/convert.h"

#include "ops/common/pointwise.h"

MV_KERNEL_FILE(convert);

static void convert_span(const mv_task *task, int64_t first, int64_t count) {
    MV_SIMD_PICK(mv_convert)
    (task->out.type, mv_voxel_at(&task->out, first), task->in.type, mv_voxel_at(&task->in, first), count);
}

void mv_convert_volume(mv_scope *scope, const mv_volume *to, const mv_volume *from) {
    const int64_t count = mv_voxel_count(from);
    if (to->type == from->type) {
        mv_copy(scope, mv_array_of(to), 0, mv_array_of(from), 0, mv_volume_bytes(from));
        return;
    }
    if (!scope->device) {
        if (!mv_scope_status(scope))
            mv_scope_note(scope, mv_for_spans(&(mv_task){.context = scope->context, .in = *from, .out = *to},
                                              convert_span));
        return;
    }
    const mv_kernel kernel = mv_kernel_get(scope, &mv_kernels_convert, "cast", "IN=%s OUT=%s",
                                           mivox_type_name(from->type), mivox_type_name(to->type));
    mv_launch(kernel, mv_grid_packed(count, from->type, to->type), MV_MEM(from->mem), MV_MEM(to->mem),
              MV_I64(count));
}

mv_volume mv_converted(mv_scope *scope, const mv_volume *volume, mivox_type type) {
    mv_volume converted = *volume;
    if (type != volume->type) {
        converted.type = type;
        mv_volume_alloc(scope, &converted);
        mv_convert_volume(scope, &converted, volume);
    }
    return converted;
}
