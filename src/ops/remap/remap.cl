// variants: WORD=u8|u16|u32|u64
#include "ops/remap/remap_axes.h"

/* A thread moves 8 voxels along `near`. If x is not the input's x, that is, so reads share cache lines. */
KERNEL(remap, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, mv_remap_axis along, mv_remap_axis near,
 mv_remap_axis far, int rule, WORD outside) {
    const int x = VOXEL_X, first = VOXEL_Y * 8;
    if (x >= along.out_size || first >= near.out_size)
        return;
    const i64 a = mv_remap_offset(along, x, rule), c = mv_remap_offset(far, VOXEL_Z, rule);
    WORD values[8];
    UNROLL
    for (int i = 0; i < 8; i++) {
        const i64 b = mv_remap_offset(near, first + i, rule);
        values[i] = (a | b | c) < 0 ? outside : in[a + b + c];
    }
    out += x + first * near.out_stride + VOXEL_Z * far.out_stride;
    UNROLL
    for (int i = 0; i < 8; i++)
        if (first + i < near.out_size)
            out[i * near.out_stride] = values[i];
}
