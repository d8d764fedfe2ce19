/* Which voxels lie within a range, for the threshold operator and for others that make a mask. */
#ifndef MV_OPS_INTERVAL_H
#define MV_OPS_INTERVAL_H

#include "core/simd.h"
#include "engine/op.h"

/* Bounds that the voxel type holds exactly, and that pass the same voxels as the ones asked for. */
typedef struct mv_interval {
    double low, high;
} mv_interval;

mv_interval mv_interval_of(mivox_type type, double low, double high);

MV_SIMD_DECLARE(void, mv_threshold,
                (u8 * mask, mivox_type type, const void *voxels, int64_t count, mv_interval passed));
void mv_threshold_on_device(const mv_task *task, mv_interval passed);

#endif
