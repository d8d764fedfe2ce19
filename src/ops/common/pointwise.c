#include "ops/common/pointwise.h"

#include "core/parallel.h"

enum { SPAN = 1 << 16 };

typedef struct spans {
    const mv_task *task;
    mv_span_fn compute;
} spans;

static mivox_status run_span(void *shared, int64_t span, int worker) {
    (void)worker;
    const spans *all = shared;
    all->compute(all->task, span * SPAN, mv_min(SPAN, mv_voxel_count(&all->task->out) - span * SPAN));
    return MIVOX_OK;
}

mivox_status mv_for_spans(const mv_task *task, mv_span_fn compute) {
    return mv_parallel(task->context, mv_ceil_div(mv_voxel_count(&task->out), SPAN), run_span,
                       &(spans){task, compute});
}
