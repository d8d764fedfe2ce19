/* Operators that operators and applications call: planned once, and run any number of times on voxels that
 * stay where they are. A run only queues its kernels, unless the operator itself needs a figure on the host.
 */
#ifndef MV_ENGINE_CALL_H
#define MV_ENGINE_CALL_H

#include "engine/op.h"

typedef struct mv_call {
    mv_stage stage; /* which says what it gives: stage.out */
    mivox_options *parameters;
    mv_value args[MV_MAX_PARAMS];
    struct mv_call *next; /* of the same caller */
} mv_call;

/* The format spells parameters as a step does, "sigma=%g,border=reflect", and may be NULL. `images` holds
 * those that are images, and may be NULL too: a call reads only their layouts, so they need no voxels. */
MV_PRINTF(6)
mivox_status mv_call_plan(mivox_context *context, const mv_op *op, const mv_layout *input,
                          const mivox_options *images, mv_call **call, const char *format, ...);
void mv_call_destroy(mv_call *call);

/* Makes a call last as long as the stage that planned it. What it refuses, the stage then refuses. */
void mv_stage_keep_call(mv_stage *stage, mv_call *call);

/* The task needs its scope and volumes, and for a slab its shift. The call gives back the scratch memory that
 * it takes. */
mivox_status mv_call_run_task(const mv_call *call, mv_task task);

static inline mivox_status mv_call_run(const mv_call *call, mv_scope *scope, mv_volume in, mv_volume out) {
    return mv_call_run_task(call, (mv_task){.scope = scope, .in = in, .out = out});
}

#endif
