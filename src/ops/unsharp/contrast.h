/* The last step of filters that set a voxel against a smoothed or opened copy of its surroundings. */
#ifndef MV_OPS_CONTRAST_H
#define MV_OPS_CONTRAST_H

#include "engine/op.h"
#include "ops/unsharp/contrast_formula.h"

/* Sets task->out from task->in and `surround`, which has the planes of task->out and may be the same
 * memory. It has the input's type for MV_DIFFERENCE, and otherwise the output's. */
mivox_status mv_run_contrast(const mv_task *task, const mv_volume *surround, int formula, double amount);

#endif
