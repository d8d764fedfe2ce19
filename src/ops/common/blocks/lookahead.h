/* Fetches the next piece of input into the cache a few lines at a time, from inside a loop that is busy with
 * arithmetic. The processor cannot foresee a jump to another plane, and would stall on one long burst. */
#ifndef MV_OPS_LOOKAHEAD_H
#define MV_OPS_LOOKAHEAD_H

#include "core/numbers.h"
#include "engine/op.h"

enum { MV_LINE_BYTES = 64 };

typedef struct mv_lookahead {
    const char *bytes;
    int64_t done, size, step;
} mv_lookahead;

/* Shares the rows from `first` to `end` of plane z, as far as the volume has them, out over so many steps. */
static inline mv_lookahead mv_rows_ahead(const mv_volume *volume, int64_t first, int64_t end, int64_t z,
                                         int64_t steps) {
    if (z < 0 || z >= volume->nz)
        return (mv_lookahead){0};
    const char *from = mv_row(volume, mv_max(first, 0), z), *to = mv_row(volume, mv_min(end, volume->ny), z);
    return (mv_lookahead){from, 0, to - from, mv_ceil_div(to - from, steps)};
}

static inline void mv_look_ahead(mv_lookahead *ahead, int64_t steps) {
    const int64_t end = mv_min(ahead->done + steps * ahead->step, ahead->size);
    int64_t done = ahead->done;
    for (; done < end; done += MV_LINE_BYTES)
        __builtin_prefetch(ahead->bytes + done, 0, 2);
    ahead->done = done;
}

#endif
