#ifndef MV_OPS_BILATERAL_H
#define MV_OPS_BILATERAL_H

#include "core/simd.h"
#include "ops/common/border.h"

/* A neighbour's weight is 2 to the power of the sum of each factor times a squared difference. */
typedef struct mv_bilateral {
    int64_t radius[3];
    double by_offset[3], by_value;
    mv_border border;
} mv_bilateral;

MV_SIMD_DECLARE(mivox_status, mv_bilateral_on_cpu, (const mv_task *task));

#endif
