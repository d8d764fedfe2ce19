#include "ops/common/workers.h"

#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"

typedef struct ranges {
    int64_t count, grain;
    size_t scratch_bytes;
    mv_range_fn run;
    const void *shared;
    void *scratch[MV_MAX_THREADS];
} ranges;

static mivox_status run_range(void *shared, int64_t item, int worker) {
    ranges *all = shared;
    if (all->scratch_bytes && !all->scratch[worker] && !(all->scratch[worker] = mv_alloc(all->scratch_bytes)))
        return MIVOX_ERROR_MEMORY;
    all->run(all->shared, item * all->grain, mv_min((item + 1) * all->grain, all->count),
             all->scratch[worker]);
    return MIVOX_OK;
}

mivox_status mv_for_ranges(const mivox_context *context, int64_t count, int64_t grain, size_t scratch_bytes,
                           mv_range_fn run, const void *shared) {
    ranges all = {count, grain, scratch_bytes, run, shared, {0}};
    const mivox_status status = mv_parallel(context, mv_ceil_div(count, grain), run_range, &all);
    for (int i = 0; i < context->threads; i++)
        mv_free(all.scratch[i]);
    return status;
}
