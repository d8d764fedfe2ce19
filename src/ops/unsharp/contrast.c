#include "ops/unsharp/contrast.h"

#include "ops/common/pointwise.h"
#include "ops/common/workers.h"

MV_KERNEL_FILE(contrast);

enum { SPAN = 1 << 16 };

static void run_span(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    MV_SIMD_PICK(mv_contrast_span)(shared, first, end);
}

mivox_status mv_run_contrast(const mv_task *task, const mv_volume *surround, int formula, double amount) {
    const int64_t count = mv_voxel_count(&task->out);
    if (!task->scope->device)
        return mv_for_ranges(task->context, count, SPAN, 0, run_span,
                             &(mv_contrast){task, surround, formula, amount});
    double storage;
    const mv_kernel kernel = mv_kernel_get(task->scope, &mv_kernels_contrast, "contrast", "IN=%s FORMULA=%d",
                                           mivox_type_name(task->in.type), formula);
    mv_launch(kernel, mv_grid_1d(mv_ceil_div(count, 4), 256), MV_MEM(task->in.mem), MV_MEM(surround->mem),
              MV_MEM(task->out.mem), MV_I64(task->shift * task->in.nx * task->in.ny), MV_I64(count),
              mv_voxel_arg(task->out.type, amount, &storage));
    return mv_scope_status(task->scope);
}
