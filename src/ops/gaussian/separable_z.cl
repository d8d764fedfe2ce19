/* A window along z that is too long for separable.cl's ring. A thread walks along one column with a ring of
 * its own, so each voxel is read once. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/gaussian/separable_taps.h"

#define AHEAD 8 /* planes on their way while as many are worked on */

typedef MV_SEPARABLE_TAPS(f32) line_taps;

DEVICE void load_planes(f32 values[AHEAD], GLOBAL const f32 *RESTRICT column, int first, const mv_frame frame,
                        f32 outside) {
    const u32 plane = frame.nx * frame.ny;
    if (first >= 0 && first + AHEAD <= frame.nz) {
        column += (u64)plane * (u32)first;
        UNROLL
        for (int i = 0; i < AHEAD; i++)
            values[i] = STRIDED(const f32, column, plane, 4 * i);
        return;
    }
    UNROLL
    for (int i = 0; i < AHEAD; i++) {
        const int z = mv_border_index(first + i, frame.nz, frame.border);
        values[i] = z < 0 ? outside : column[(u64)plane * (u32)z];
    }
}

KERNEL_DENSE(smooth_z, 256, 3)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, const mv_frame frame, const line_taps taps,
 f32 outside) {
    const u32 plane = frame.nx * frame.ny;
    if (ITEM >= plane)
        return;
    const int first = GROUP_Z * frame.depth, planes = min(frame.depth, frame.out_nz - first);
    const int from = first + frame.shift + taps.rz;
    in += ITEM;
    out += (u64)plane * (u32)first + ITEM;
    f32 ring[2 * MV_WIDEST_RING + 2] = {0}, values[AHEAD], next[AHEAD]; /* ring[k] lacks k planes */
    load_planes(next, in, from - 2 * taps.rz, frame, outside);
    NO_UNROLL
    for (int z = -2 * taps.rz; z < planes; z += AHEAD) {
        UNROLL
        for (int i = 0; i < AHEAD; i++)
            values[i] = next[i];
        if (z + AHEAD < planes)
            load_planes(next, in, from + z + AHEAD, frame, outside);
        UNROLL
        for (int i = 0; i < AHEAD; i++) {
            UNROLL
            for (int k = 0; k <= 2 * MV_WIDEST_RING; k++) {
                /* A weight of zero alone would spread NaN, and a branch costs more than the tap. */
                const bool is_used = k <= 2 * MV_NARROWEST_RING || (k + 1) / 2 <= taps.rz;
                ring[k] = fma(taps.z[k], is_used ? values[i] : 0, ring[k + 1]);
            }
            if ((u32)(z + i) < (u32)planes) {
                *out = ring[0];
                out = &STRIDED(f32, out, plane, 4);
            }
        }
    }
}
