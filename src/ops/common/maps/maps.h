/* Point-wise steps that are fused into a neighbour: see voxel_map.h. */
#ifndef MV_OPS_MAPS_H
#define MV_OPS_MAPS_H

#include "core/simd.h"
#include "engine/op.h"

/* Lets a planned stage be fused into its neighbours as this step, if its types allow. */
void mv_stage_offer_map(mv_stage *stage, mv_map_step step);

/* Applies a map that uses no second image. */
MV_SIMD_DECLARE(void, mv_map_voxels, (const mv_voxel_map *map, void *to, const void *from, int64_t count));
/* Converts some of the task's input to its float type, through maps.before. */
MV_SIMD_DECLARE(void, mv_load_mapped, (const mv_task *task, void *values, const void *voxels, int64_t count));
/* Stores the stage's own results through maps.after, or as they are. `voxels` points into task->out. */
MV_SIMD_DECLARE(void, mv_store_mapped,
                (const mv_task *task, void *voxels, const void *results, int64_t count));

#endif
