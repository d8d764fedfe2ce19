#ifndef MV_OPS_MEDIAN_H
#define MV_OPS_MEDIAN_H

#include "core/simd.h"
#include "ops/common/blocks/blocks.h"

/* The windows that have sorting networks: X(side, depth, the GPU's tile). Depth 1 is slice by slice. */
/* clang-format off */
#define MV_MEDIAN_NETWORKS(X) \
    X(3, 1, 64, 32, 8, 2) X(5, 1, 64, 32, 8, 2) X(7, 1, 64, 32, 8, 2) \
    X(3, 3, 32, 16, 4, 3) X(5, 3, 32, 8, 2, 2) X(5, 5, 32, 4, 1, 2)
/* clang-format on */

typedef struct mv_median {
    int64_t radius[3];
    mv_border border;
    int network; /* the window's place in that list, or -1 */
} mv_median;

static inline int64_t mv_median_window(const mv_median *median) {
    return (2 * median->radius[0] + 1) * (2 * median->radius[1] + 1) * (2 * median->radius[2] + 1);
}

/* Any window, on a device: see bricks.h. */
void mv_median_by_bricks(const mv_task *task, const mv_median *median);
/* Sets the stage's scratch and tables to what that needs. */
void mv_median_plan_bricks(mv_stage *stage, const mv_median *median);

typedef void (*mv_block_fn)(const mv_task *task, const mv_block *block);

MV_SIMD_DECLARE(mivox_status, mv_median_cpu, (const mv_task *task));
/* For keys of 1, 2 or 4 bytes. */
MV_SIMD_DECLARE(mv_block_fn, mv_median_network, (int network, size_t key_size));

#endif
