#include "ops/unsharp/contrast.h"

#include "core/parallel.h"
#include "ops/cast/cast.h"
#include "ops/common/pointwise.h"

MV_KERNEL_FILE(contrast);

enum { SPAN = 1 << 16, BLOCK = 1024 };

typedef struct job {
    const mv_task *task;
    const mv_volume *surround;
    int formula;
    double amount;
} job;

static mivox_status run_span(void *shared, int64_t span, int worker) {
    (void)worker;
    const job all = *(const job *)shared;
    const mv_volume *in = &all.task->in, *out = &all.task->out;
    const int64_t first = all.task->shift * in->nx * in->ny,
                  end = mv_min((span + 1) * SPAN, mv_voxel_count(out));
    __typeof__(mv_convert_base) *convert = MV_SIMD_PICK(mv_convert);
    for (int64_t at = span * SPAN; at < end; at += BLOCK) {
        const int64_t count = mv_min(BLOCK, end - at);
        double voxels[BLOCK], around[BLOCK];
        convert(MIVOX_F64, voxels, in->type, mv_voxel_at(in, first + at), count);
        convert(MIVOX_F64, around, all.surround->type, mv_voxel_at(all.surround, at), count);
        for (int64_t i = 0; i < count; i++)
            voxels[i] = MV_CONTRAST(all.formula, voxels[i], around[i], all.amount);
        convert(out->type, mv_voxel_at(out, at), MIVOX_F64, voxels, count);
    }
    return MIVOX_OK;
}

mivox_status mv_run_contrast(const mv_task *task, const mv_volume *surround, int formula, double amount) {
    const int64_t count = mv_voxel_count(&task->out);
    if (!task->device)
        return mv_parallel(task->context, mv_ceil_div(count, SPAN), run_span,
                           &(job){task, surround, formula, amount});
    double storage;
    mv_kernel *kernel = mv_kernel_get(task->device, &mv_kernels_contrast, "contrast", "IN=%s FORMULA=%d",
                                      mivox_type_name(task->in.type), formula);
    mv_launch(kernel, mv_grid_1d(mv_ceil_div(count, 4), 256), MV_MEM(task->in.mem), MV_MEM(surround->mem),
              MV_MEM(task->out.mem), MV_I64(task->shift * task->in.nx * task->in.ny), MV_I64(count),
              mv_voxel_arg(task->out.type, amount, &storage));
    return mv_device_status(task->device);
}
