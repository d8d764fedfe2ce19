/* Steps that take long: refusing those that would never finish, and keeping the others stoppable on a device,
 * where a kernel cannot be called back once it is queued. */
#ifndef MV_OPS_LONG_WORK_H
#define MV_OPS_LONG_WORK_H

#include "engine/op.h"

/* For `plan`, once the cost is set: refuses a huge window on an image that it would take too long on. */
mivox_status mv_refuse_endless(const mv_stage *stage);

/* Call it between launches, with the last one's share of the task's work and a `queued_ms` that starts at 0.
 * Now and then it waits for the device, and gives MIVOX_CANCELLED if the user wants to stop. */
mivox_status mv_keep_pace(const mv_task *task, double share, double *queued_ms);

/* A launch cut into parts that each end soon. Start from {task, whole grid}. */
typedef struct mv_partial_launch {
    const mv_task *task;
    mv_grid whole;
    mv_grid grid;     /* of this part */
    int64_t first[3]; /* its first group, which the kernel adds to its own */
    int64_t step[3];
    double queued_ms;
    mivox_status status; /* once there is no next part */
} mv_partial_launch;

bool mv_next_part(mv_partial_launch *launch);

/* For `plan`: keeps such a launch off devices if even one group would run for seconds. */
void mv_refuse_long_groups(mv_stage *stage);

#endif
