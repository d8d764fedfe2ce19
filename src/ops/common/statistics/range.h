/* The least and the greatest of a volume's finite voxels. With none, they are infinity and its negative. */
#ifndef MV_OPS_RANGE_H
#define MV_OPS_RANGE_H

#include "core/simd.h"
#include "engine/op.h"

/* Runs on the CPU if `device` is NULL. */
mivox_status mv_find_range(mv_scope *scope, const mv_volume *volume, double ends[2]);
/* Does not wait: gives the two as voxels in scratch memory. */
mv_mem *mv_range_on_device(mv_scope *scope, const mv_volume *volume);

MV_SIMD_DECLARE(void, mv_widen_range, (double ends[2], mivox_type type, const void *voxels, int64_t count));

#endif
