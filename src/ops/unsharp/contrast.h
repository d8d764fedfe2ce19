/* The last step of filters that set a voxel against a smoothed or opened copy of its surroundings. */
#ifndef MV_OPS_CONTRAST_H
#define MV_OPS_CONTRAST_H

#include "core/simd.h"
#include "engine/op.h"
#include "ops/unsharp/contrast_formula.h"

/* Sets task->out from task->in and `surround`, which has the planes of task->out and may be the same
 * memory. It has the input's type for MV_DIFFERENCE, and otherwise the output's. */
mivox_status mv_run_contrast(const mv_task *task, const mv_volume *surround, int formula, double amount);

/* Its arguments, for the CPU. */
typedef struct mv_contrast {
    const mv_task *task;
    const mv_volume *surround;
    int formula;
    double amount;
} mv_contrast;

MV_SIMD_DECLARE(void, mv_contrast_span, (const mv_contrast *self, int64_t first, int64_t end));

#endif
