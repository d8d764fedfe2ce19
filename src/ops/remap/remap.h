/* Moving voxels without changing them: what crop, pad and reorient share. */
#ifndef MV_OPS_REMAP_H
#define MV_OPS_REMAP_H

#include "ops/common/border.h"

/* Index i along output axis n is index start[n] + i * step[n] along input axis axis[n]. */
typedef struct mv_remap {
    int axis[3], step[3];
    int64_t start[3];
    mv_border border;
} mv_remap;

#define MV_REMAP_INIT ((mv_remap){.axis = {0, 1, 2}, .step = {1, 1, 1}})

/* Runs on the CPU if `device` is NULL. */
mivox_status mv_remap_voxels(mv_scope *scope, const mv_volume *in, const mv_volume *out,
                             const mv_remap *remap);

/* The input that lines up with the task's output, as the output's type, with `reach` voxels more on each
 * side and `spare_rows` more after those. It is in scratch memory. */
mv_volume mv_padded(const mv_task *task, const int64_t reach[3], int spare_rows, mv_border border);
/* Sets a stage's halo to `reach`, and its scratch for that copy. */
void mv_stage_pads(mv_stage *stage, const int64_t reach[3], int spare_rows);

#endif
