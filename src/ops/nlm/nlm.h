#ifndef MV_OPS_NLM_H
#define MV_OPS_NLM_H

#include "core/simd.h"
#include "ops/common/border.h"

enum { MV_LARGEST_PATCH = 8 };

/* A voxel's weight is 2 to the power of min(0, allowance + factor * the patches' summed squared differences).
 */
typedef struct mv_nlm {
    int64_t patch[3], search[3], reach[3];
    double allowance, factor;
    mv_border border;
} mv_nlm;

MV_SIMD_DECLARE(mivox_status, mv_nlm_on_cpu, (const mv_task *task, const mv_nlm *settings));

#endif
