/* The exact Euclidean distance transform.
 *
 * Squared distances along x come from the mask's bits. Then y and z each take, for every place p of a
 * line, the least of (p - k)^2 + value[k] over its sources k. The best source never moves back as p
 * moves on, so those of two places bound the search for all places between them. A line is therefore
 * solved at every 64th place, then at every 8th, and then everywhere: no stack, no division, and the
 * same steps for neighbouring lines, which run side by side in vectors or threads.
 *
 * A device first looks only at nearby sources, which settles the background and all thin parts in one pass.
 */
#ifndef MV_OPS_DISTANCE_H
#define MV_OPS_DISTANCE_H

#include "core/simd.h"
#include "ops/common/bits/bits.h"

enum { MV_DISTANCE_FAN = 8 }; /* places solved at once */

/* Sets the f32 `out` to each voxel's distance from the nearest zero of `in`, or infinity if there is none.
 * Runs on the CPU if `device` is NULL; a device takes up to 2^31 voxels. */
mivox_status mv_distance(mv_scope *scope, mv_mask in, const mv_volume *out, const double spacing[3]);

/* The gap between the places of a line that are solved first. */
static inline int64_t mv_coarsest_step(int64_t length) {
    int64_t step = 1;
    while (step * MV_DISTANCE_FAN < length)
        step *= MV_DISTANCE_FAN;
    return step;
}

MV_SIMD_DECLARE(mivox_status, mv_distance_on_cpu,
                (const mivox_context *context, mv_mask in, const mv_volume *out, const double spacing[3]));

#endif
