// variants: WORD=u8|u16|u32|u64
#include "ops/remap/remap_axes.h"

/* Where x is the input's x. A thread moves 8 voxels along `near`. */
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

/* Where `near` is the input's x. A tile in group memory lets both reads and writes run along rows. */
KERNEL(remap_turned, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, mv_remap_axis along, mv_remap_axis near,
 mv_remap_axis far, int rule, WORD outside) {
    SHARED WORD tile[32][64 + 4 / (sizeof(WORD) < 4 ? sizeof(WORD) : 4)];
    const int left = GROUP_X * 64, top = GROUP_Y * 32, lane = THREAD_X % 32,
              first = (2 * THREAD_Y + THREAD_X / 32) * 8;
    const i64 b = mv_remap_offset(near, min(top + lane, near.out_size - 1), rule),
              c = mv_remap_offset(far, VOXEL_Z, rule);
    WORD values[8];
    UNROLL
    for (int i = 0; i < 8; i++) {
        const i64 a = mv_remap_offset(along, min(left + first + i, along.out_size - 1), rule);
        values[i] = (a | b | c) < 0 ? outside : in[a + b + c];
    }
    UNROLL
    for (int i = 0; i < 8; i++)
        tile[lane][first + i] = values[i];
    BARRIER();
    out += VOXEL_X + VOXEL_Y * 8 * near.out_stride + VOXEL_Z * far.out_stride;
    UNROLL
    for (int i = 0; i < 8; i++)
        if (VOXEL_X < along.out_size && VOXEL_Y * 8 + i < near.out_size)
            out[i * near.out_stride] = tile[THREAD_Y * 8 + i][THREAD_X];
}
