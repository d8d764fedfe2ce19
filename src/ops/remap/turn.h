/* Flipping and swapping axes on the CPU, where the output's rows do not lie in the input as they are. */
#ifndef MV_OPS_TURN_H
#define MV_OPS_TURN_H

#include "core/simd.h"
#include "engine/op.h"
#include "ops/remap/remap_axes.h"

/* The output's axes are x, the one that follows the input's x or else y, and the third. Every voxel must come
 * from inside the input. */
MV_SIMD_DECLARE(mivox_status, mv_turn_voxels,
                (const mivox_context *context, const mv_volume *in, const mv_volume *out,
                 const mv_remap_axis axes[3]));

#endif
