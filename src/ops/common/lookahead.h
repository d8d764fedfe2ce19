/* Fetches the next piece of input into the cache a few lines at a time, from inside a loop that is busy with
 * arithmetic. The processor cannot foresee a jump to another plane, and would stall on one long burst. */
#ifndef MV_OPS_LOOKAHEAD_H
#define MV_OPS_LOOKAHEAD_H

#include "core/numbers.h"

enum { MV_LINE_BYTES = 64 };

typedef struct mv_lookahead {
    const char *bytes;
    int64_t done, size, step;
} mv_lookahead;

/* Shares `size` bytes out over about so many steps. */
static inline mv_lookahead mv_lookahead_over(const void *bytes, int64_t size, int64_t steps) {
    return (mv_lookahead){bytes, 0, size, mv_ceil_div(size, steps)};
}

static inline void mv_look_ahead(mv_lookahead *ahead, int64_t steps) {
    const int64_t end = mv_min(ahead->done + steps * ahead->step, ahead->size);
    int64_t done = ahead->done;
    for (; done < end; done += MV_LINE_BYTES)
        __builtin_prefetch(ahead->bytes + done, 0, 2);
    ahead->done = done;
}

#endif
