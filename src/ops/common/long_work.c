#include "ops/common/long_work.h"

#include <math.h>

#include "device/control.h"
#include "engine/chain.h"

/* In nanoseconds of one core for each voxel. Below the first, a long job is the image's doing. */
#define HUGE_WINDOW_COST 1e4
#define LONGEST_GROUP_COST 2.5e5
#define MOST_CORE_HOURS 10.0

mivox_status mv_refuse_endless(const mv_stage *stage) {
    const double hours = stage->cost * (double)mv_volume_voxels(&stage->out.geometry) / 3.6e12;
    if (stage->cost < HUGE_WINDOW_COST || hours <= MOST_CORE_HOURS)
        return MIVOX_OK;
    return mv_fail(
        MIVOX_ERROR_ARGUMENT,
        "the window would take a core about %.0f hours on this image, beyond the limit of %g: give a "
        "smaller one, or crop or resample first",
        ceil(hours), MOST_CORE_HOURS);
}

void mv_refuse_long_groups(mv_stage *stage) {
    if (stage->cost > LONGEST_GROUP_COST)
        mv_stage_refuse_devices(stage, "with so large a window, a device could not be stopped");
}

static double device_ms(const mv_task *task, int64_t planes) {
    const int64_t *size = task->stage->out.geometry.size;
    return mv_chain_device_ms(&(mv_chain){.stages = task->stage, .count = 1}, task->scope->device) *
           (double)planes / (double)(size[2] * size[3]);
}

static mivox_status pause_when_due(const mv_task *task, double *queued_ms) {
    if (*queued_ms < MV_LONGEST_PIECE_MS / 3)
        return MIVOX_OK;
    *queued_ms = 0;
    mv_await_compute(task->scope->device);
    return mv_check_cancelled(task->context);
}

mivox_status mv_keep_pace(const mv_task *task, double share, double *queued_ms) {
    if (!task->scope->device)
        return MIVOX_OK;
    *queued_ms += share * device_ms(task, task->in.nz); /* all passes but the last cover the halo too */
    return pause_when_due(task, queued_ms);
}

/* Whole rows of groups if a part holds one, and whole planes if it holds one of those. */
static void choose_step(mv_partial_launch *launch, double group_ms) {
    const mv_device_info *device = mv_device_about(launch->task->scope->device);
    const double fewest = device->units * (device->is_gpu ? 2 : 1);
    double groups = fmax(1.5 * MV_LONGEST_PIECE_MS / group_ms, fewest);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t all = launch->whole.groups[axis];
        launch->step[axis] = (int64_t)fmax(fmin(groups, (double)all), 1);
        groups /= (double)all;
    }
}

bool mv_next_part(mv_partial_launch *launch) {
    const mv_task *task = launch->task;
    const int64_t *all = launch->whole.groups, *part = launch->grid.groups;
    const double group_ms = device_ms(task, task->out.nz) / (double)(all[0] * all[1] * all[2]);
    if (!launch->step[0]) {
        choose_step(launch, group_ms);
    } else {
        int axis = 0;
        for (; axis < 3 && (launch->first[axis] += launch->step[axis]) >= all[axis]; axis++)
            launch->first[axis] = 0;
        launch->queued_ms += group_ms * (double)(part[0] * part[1] * part[2]);
        launch->status = mv_scope_status(task->scope);
        if (launch->status || axis == 3 || (launch->status = pause_when_due(task, &launch->queued_ms)))
            return false;
    }
    launch->grid = launch->whole;
    for (int axis = 0; axis < 3; axis++)
        launch->grid.groups[axis] = mv_min(launch->step[axis], all[axis] - launch->first[axis]);
    return true;
}
