/* What the kernels of bricks.h share. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/common/keys.inc"
#include "ops/median/bricks.h"

#define LANE (THREAD_X % 32)

/* The stored keys start from `least`, so that no more than `bits` bits need a search. */
typedef struct key_span {
    KEY least;
    int bits;
} key_span;

/* `ends` is the range of integer voxels. */
DEVICE key_span find_span(GLOBAL const BITS *ends, const mv_frame frame, u64 outside, u64 flip) {
    key_span span = {0, 8 * BYTES(T)};
#if !IS_FLOAT(T)
    const KEY first = key_of(ends[0], (KEY)flip);
    const KEY other = frame.border == MV_BORDER_CONSTANT ? key_of((KEY)outside, (KEY)flip) : first;
    span.least = min(first, other);
    span.bits = 32 - (int)clz((max(key_of(ends[1], (KEY)flip), other) - span.least) | 1);
#endif
    return span;
}

/* Where in its brick a voxel lies along an axis. */
DEVICE int place_in_brick(const mv_bricks bricks, int axis, int voxel) {
    const int shift = bricks.depth == 1 ? 3 : 2;
    return axis == 0 ? voxel & (bricks.width - 1) : axis == 1 ? voxel >> shift & 3 : voxel >> shift >> 2;
}

/* Which voxels of the footprint's `index`th bricks along an axis are within this lane's reach along it. */
DEVICE u32 within_reach(const mv_bricks bricks, int axis, int index) {
    const int size = axis == 0 ? bricks.width : axis == 1 ? 4 : bricks.depth;
    const int stride = axis == 0 ? 1 : axis == 1 ? bricks.width : 4 * bricks.width;
    const int start = place_in_brick(bricks, axis, LANE) - index * size;
    const int first = clamp(start, 0, size), end = clamp(start + 2 * bricks.radius[axis] + 1, 0, size);
    const u32 run = (u32)(((u64)1 << (end * stride)) - ((u64)1 << (first * stride)));
    /* The run repeats along the later axes, every size * stride bits. */
    return run * (size * stride == 4    ? 0x11111111U
                  : size * stride == 8  ? 0x01010101U
                  : size * stride == 16 ? 0x10001U
                                        : 1U);
}

/* The first brick of the footprint of the `across`th brick in the group's row of outputs. */
DEVICE i64 first_brick(const mv_bricks bricks, int across) {
    return ((i64)GROUP_Z * bricks.down + GROUP_Y) * bricks.across + across;
}

DEVICE void store_median(GLOBAL BITS *out, const mv_frame frame, const mv_bricks bricks, int across, KEY key,
                         u64 flip) {
    const int x = across * bricks.width + place_in_brick(bricks, 0, LANE);
    const int y = GROUP_Y * 4 + place_in_brick(bricks, 1, LANE);
    const int z = GROUP_Z * bricks.depth + place_in_brick(bricks, 2, LANE);
    if (x < frame.nx && y < frame.ny && z < frame.out_nz)
        out[((i64)z * frame.ny + y) * frame.nx + x] = (BITS)bits_of(key, (KEY)flip);
}
