/* Connected components of the voxels that are not zero. */
#ifndef MV_OPS_LABEL_H
#define MV_OPS_LABEL_H

#include "core/simd.h"
#include "ops/common/bits/bits.h"
#include "ops/label/shape.h"

/* `goal` is from shape.h, which gives the type of `out`. `connectivity` is 6, 18 or 26. Runs on the CPU if
 * `device` is NULL; a device takes up to 2^31 voxels. `count`, unless NULL, gets how many it numbered. */
mivox_status mv_components(mv_scope *scope, mv_mask in, const mv_volume *out, int goal, int connectivity,
                           bool by_slice, u32 *count);

MV_SIMD_DECLARE(mivox_status, mv_components_on_cpu,
                (const mivox_context *context, mv_mask in, const mv_volume *out, mv_run_shape shape,
                 u32 *count));

#endif
