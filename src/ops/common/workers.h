/* Parallel loops for operators. */
#ifndef MV_OPS_WORKERS_H
#define MV_OPS_WORKERS_H

#include "core/context.h"

/* Does the items from `first` up to `end`. `scratch` is the thread's own, and uninitialised. */
typedef void (*mv_range_fn)(const void *shared, int64_t first, int64_t end, void *scratch);

/* Shares `count` items out among the threads, `grain` at a time. */
mivox_status mv_for_ranges(const mivox_context *context, int64_t count, int64_t grain, size_t scratch_bytes,
                           mv_range_fn run, const void *shared);

/* A grain of rows that is worth a thread's while. */
static inline int64_t mv_row_grain(int64_t row_length) {
    return 1 + (1 << 16) / row_length;
}

#endif
