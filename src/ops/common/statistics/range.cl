// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#include "ops/common/statistics/sweep.inc"

DEVICE void widen(IN *ends, IN least, IN most) {
    ends[0] = min(ends[0], least);
    ends[1] = max(ends[1], most);
}

/* Writes the least and the greatest voxel of each group's share. A second launch finds those of all. */
KERNEL(find_range, 256)(GLOBAL const IN *RESTRICT in, i64 count, GLOBAL IN *RESTRICT out) {
    SHARED IN shared[2][256];
#if IS_FLOAT(IN)
    IN ends[2] = {f32_from_bits(0x7F800000), -f32_from_bits(0x7F800000)};
#else
    IN ends[2] = {in[0], in[0]};
#endif
#define WIDEN(value, index) widen(ends, value, value)
    FOR_EACH_VOXEL(in, count, WIDEN);
    for (int threads = 256; threads > 1; threads /= 16) {
        shared[0][THREAD_X] = ends[0];
        shared[1][THREAD_X] = ends[1];
        BARRIER();
        for (int i = THREAD_X; i < threads && THREAD_X < threads / 16; i += threads / 16)
            widen(ends, shared[0][i], shared[1][i]);
        BARRIER();
    }
    if (THREAD_X == 0) {
        out[2 * GROUP_X] = ends[0];
        out[2 * GROUP_X + 1] = ends[1];
    }
}
