/* Closing an array's gaps, and putting its axes in order. */
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"
#include "ops/arrays/arrays.h"

enum { SIDE = 64, ELEMENTS_IN_ITEM = 1 << 15 };

/* The axes are x, the one that is closest in the source if x is not, and the others. Steps are in bytes. */
typedef struct gathering {
    const u8 *from;
    u8 *to;
    int64_t size[5], from_step[5], to_step[5];
    int64_t width, across, strips, together;
} gathering;

/* Through a tile, as the source's rows often lie a power of two apart and would evict one another. */
static inline __attribute__((always_inline)) void gather_strip(const gathering *job, const u8 *from, u8 *to,
                                                               int64_t width, int64_t bytes) {
    const int64_t apart = job->from_step[0], near = job->from_step[1], to_step = job->to_step[1];
    const int64_t length = job->size[1];
    u8 tile[SIDE * (SIDE + 1) * sizeof(u64)];
    if (length == 1 && apart == bytes)
        memcpy(to, from, (size_t)(width * bytes));
    for (int64_t x = 0; x < width && length == 1 && apart != bytes; x++)
        memcpy(to + x * bytes, from + x * apart, (size_t)bytes);
    for (int64_t top = 0; top < length && length > 1; top += SIDE) {
        const int64_t height = mv_min(SIDE, length - top), pitch = (SIDE + 1) * bytes;
        for (int64_t x = 0; x < width; x++) {
            const u8 *column = from + x * apart + top * near;
            if (near == bytes && height == SIDE)
                memcpy(tile + x * pitch, column, (size_t)(SIDE * bytes));
            else
                for (int64_t i = 0; i < height; i++)
                    memcpy(tile + x * pitch + i * bytes, column + i * near, (size_t)bytes);
        }
        for (int64_t i = 0; i < height; i++) {
#pragma GCC unroll 8
            for (int64_t x = 0; x < width; x++)
                memcpy(to + (top + i) * to_step + x * bytes, tile + x * pitch + i * bytes, (size_t)bytes);
        }
    }
}

static mivox_status gather_strips(void *shared, int64_t item, int worker) {
    (void)worker;
    const gathering *job = shared;
    const int64_t bytes = job->to_step[0], end = mv_min((item + 1) * job->together, job->strips);
    for (int64_t strip = item * job->together; strip < end; strip++) {
        const int64_t x = strip % job->across * job->width, width = mv_min(job->width, job->size[0] - x);
        const u8 *from = job->from + x * job->from_step[0];
        u8 *to = job->to + x * bytes;
        for (int64_t rest = strip / job->across, slot = 2; rest; rest /= job->size[slot++]) {
            from += rest % job->size[slot] * job->from_step[slot];
            to += rest % job->size[slot] * job->to_step[slot];
        }
        bytes == 1   ? gather_strip(job, from, to, width, 1)
        : bytes == 2 ? gather_strip(job, from, to, width, 2)
        : bytes == 4 ? gather_strip(job, from, to, width, 4)
                     : gather_strip(job, from, to, width, 8);
    }
    return MIVOX_OK;
}

mivox_status mv_gather(const mivox_context *context, const void *first, const int64_t steps[4],
                       const mv_elements *out) {
    gathering job = {first, out->memory.host, .size = {out->size[0], 1, 1, 1, 1}, .from_step = {steps[0]},
                     .to_step = {(int64_t)mv_element_bytes(out->type)}};
    int closest = 0;
    for (int axis = 1; axis < 4; axis++)
        if (out->size[axis] > 1 && steps[axis] && llabs(steps[axis]) < llabs(steps[closest]))
            closest = axis;
    int64_t to_step = job.to_step[0];
    for (int axis = 1, next = 2; axis < 4; axis++) {
        const int slot = axis == closest ? 1 : next++;
        job.size[slot] = out->size[axis];
        job.from_step[slot] = steps[axis];
        job.to_step[slot] = to_step *= out->size[axis - 1];
    }
    job.width = closest ? SIDE : ELEMENTS_IN_ITEM;
    job.across = mv_ceil_div(job.size[0], job.width);
    job.strips = job.across * job.size[2] * job.size[3] * job.size[4];
    job.together = mv_ceil_div(ELEMENTS_IN_ITEM, mv_min(job.width, job.size[0]) * job.size[1]);
    return mv_parallel(context, mv_ceil_div(job.strips, job.together), gather_strips, &job);
}
