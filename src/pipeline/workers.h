/* Several workers each take a file through reading, computing and writing. Only one computes at a time,
 * so the others' reading and writing overlap it, and the devices start once. */
#ifndef MV_PIPELINE_WORKERS_H
#define MV_PIPELINE_WORKERS_H

#include "core/context.h"
#include "io/admission.h"

typedef struct mv_worker {
    mivox_context *context;         /* for reading and writing */
    const char *input;              /* the file in hand, which the work sets and warnings name */
    char warnings[MV_MESSAGE_SIZE]; /* about that file */
    mv_admission admission;         /* waits until the file fits beside the others' */

    struct mv_work_queue *queue;
    int64_t item, reserved;
} mv_worker;

typedef struct mv_work {
    const char *task; /* for progress */
    int64_t count;
    int64_t workers; /* 0: as many as pay */
    /* Gives a failure only if all the work must stop. */
    mivox_status (*run)(void *shared, mv_worker *worker, int64_t item);
    void *shared;
} mv_work;

/* Shares the items among threads, and among the team's members. `*tickets` is how many this member took. */
mivox_status mv_share_work(mivox_context *context, const mv_work *work, double *tickets);

/* Gives the context that has the devices, once no other worker does. */
mivox_context *mv_worker_take_devices(mv_worker *self);
void mv_worker_leave_devices(mv_worker *self);

void mv_worker_warn(const mv_worker *self, const char *message);
/* Whether the item ran out of memory beside others. It then comes again at the end, alone. */
bool mv_worker_defers(mv_worker *self, mivox_status status);

#endif
