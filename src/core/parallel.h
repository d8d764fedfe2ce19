/* The process's thread pool. It may be used from several threads at once, from inside its own
 * items, and in a forked child. */
#ifndef MV_CORE_PARALLEL_H
#define MV_CORE_PARALLEL_H

#include "core/context.h"

/* `worker` is below the context's thread count, and no two items run at once with the same one:
 * use it to index scratch memory. */
typedef mivox_status (*mv_item_fn)(void *shared, int64_t item, int worker);

/* Runs items 0 to count-1, started in order, on the context's threads and the caller's.
 * Stops at cancellation or a failure. The lowest failed item's status and message reach the caller. */
mivox_status mv_parallel(const mivox_context *context, int64_t count, mv_item_fn run, void *shared);

/* The same, and the calling thread reports progress from `from` to `to` under the name `task`. */
mivox_status mv_parallel_reporting(mivox_context *context, const char *task, double from, double to,
                                   int64_t count, mv_item_fn run, void *shared);

/* memcpy on up to `threads` threads. It cannot be cancelled. */
void mv_parallel_copy(int threads, void *to, const void *from, size_t bytes);
/* The same for bytes that will not be read again soon, which it keeps out of the cache. */
void mv_parallel_stream(int threads, void *to, const void *from, size_t bytes);

#endif
