/* Smoothing by one symmetric line of weights along each axis: what gaussian, mean and their kin share. */
#ifndef MV_OPS_SEPARABLE_H
#define MV_OPS_SEPARABLE_H

#include "core/simd.h"
#include "ops/common/border.h"

typedef struct mv_separable {
    int64_t radius[3];
    double *weights[3]; /* 2 * radius + 1 of them, which sum to 1 */
    mv_border border;
} mv_separable;

/* These plan the filter from a stage's parameters, and set its output type, halo, scratch and cost. */
mivox_status mv_plan_gaussian(mv_stage *stage, int sigma_param, mv_border border, mv_separable *filter);
mivox_status mv_plan_sigmas(mv_stage *stage, const double sigma[3], mv_border border, mv_separable *filter);
mivox_status mv_plan_box_mean(mv_stage *stage, int radius_param, mv_border border, mv_separable *filter);

/* For a stage that is this filter and no more. */
void mv_separable_takes_maps(mv_stage *stage, const mv_separable *filter);

/* Filters task->in into task->out, on the task's device or the CPU. */
mivox_status mv_run_separable(const mv_task *task, const mv_separable *filter);

MV_SIMD_DECLARE(mivox_status, mv_separable_cpu, (const mv_task *task, const mv_separable *filter));

#endif
