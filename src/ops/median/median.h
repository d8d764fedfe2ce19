#ifndef MV_OPS_MEDIAN_H
#define MV_OPS_MEDIAN_H

#include "core/simd.h"
#include "ops/common/blocks/blocks.h"

typedef void (*mv_block_fn)(const mv_task *task, const mv_block *block);

typedef struct mv_median {
    int64_t radius[3];
    mv_border border;
    bool has_network; /* for sorting */
} mv_median;

static inline int64_t mv_median_window(const mv_median *median) {
    return (2 * median->radius[0] + 1) * (2 * median->radius[1] + 1) * (2 * median->radius[2] + 1);
}

/* The squares that the window has along z. It is 0 for a single row, and -1 for any other shape. */
static inline int64_t mv_network_planes(const int64_t radius[3]) {
    return !radius[1] && !radius[2] ? 0 : radius[0] == radius[1] ? 2 * radius[2] + 1 : -1;
}

/* Any window, on a device: see bricks.h. */
void mv_median_by_bricks(const mv_task *task, const mv_median *median);
/* Sets the stage's scratch and tables to what that needs. */
void mv_median_plan_bricks(mv_stage *stage, const mv_median *median);

MV_SIMD_DECLARE(mivox_status, mv_median_cpu, (const mv_task *task));
/* For keys of 1, 2 or 4 bytes. NULL for a window that has none. */
MV_SIMD_DECLARE(mv_block_fn, mv_median_network, (const int64_t radius[3], size_t key_size));

#endif
