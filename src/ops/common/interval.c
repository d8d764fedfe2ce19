#include "ops/common/interval.h"

#include <math.h>

#include "ops/common/pointwise.h"

MV_KERNEL_FILE(interval);

mv_interval mv_interval_of(mivox_type type, double low, double high) {
    if (type == MIVOX_F32) {
        const float from = (float)low, to = (float)high;
        low = from < low ? nextafterf(from, INFINITY) : from;
        high = to > high ? nextafterf(to, -INFINITY) : to;
    } else if (type != MIVOX_F64) {
        low = fmax(ceil(low), mv_type_lowest(type));
        high = fmin(floor(high), mv_type_highest(type));
    }
    return low <= high ? (mv_interval){low, high} : (mv_interval){1, 0};
}

void mv_threshold_on_device(const mv_task *task, mv_interval passed) {
    const mivox_type type = task->in.type;
    const int64_t count = mv_voxel_count(&task->in);
    double low, high;
    const mv_kernel kernel =
        mv_kernel_get(task->scope, &mv_kernels_interval, "threshold", "IN=%s", mivox_type_name(type));
    mv_launch(kernel, mv_grid_packed(count, type, MIVOX_U8), MV_MEM(task->in.mem), MV_MEM(task->out.mem),
              MV_I64(count), mv_voxel_arg(type, passed.low, &low), mv_voxel_arg(type, passed.high, &high));
}
