/* See distance.h for the method. */
#include "ops/common/bit_rows.inc"

#define FAN 8
#define FAR 0x30000000 /* further than any axis is long */
#define ENDLESS f32_from_bits(0x7F800000)

DEVICE int lowest_bit(u32 bits) {
    return 31 - clz(bits & (0 - bits));
}

/* For each word, the columns of the nearest zero voxels in earlier and in later words. */
KERNEL(find_gaps, 256)(GLOBAL const u32 *RESTRICT zeros, GLOBAL uint2 *RESTRICT gaps, u32 words, u32 pitch) {
    if (ITEM >= words)
        return;
    const int column = (u32)ITEM % pitch;
    GLOBAL const u32 *row = zeros + (ITEM - column);
    int left = column - 1, right = column + 1;
    while (left >= 0 && !row[left])
        left--;
    while (right < (int)pitch && !row[right])
        right++;
    gaps[ITEM] = make_uint2(left < 0 ? -FAR : 32 * left + 31 - (int)clz(row[left]),
                            right < (int)pitch ? 32 * right + lowest_bit(row[right]) : FAR);
}

DEVICE f32 squared_along_x(u32 zeros, uint2 gap, int bit, int x, f32 spacing) {
    const u32 behind = zeros << (31 - bit), ahead = zeros >> bit;
    const int voxels =
        min(behind ? (int)clz(behind) : x - (int)gap.x, ahead ? lowest_bit(ahead) : (int)gap.y - x);
    const f32 distance = (f32)voxels * spacing;
    return voxels < FAR / 2 ? distance * distance : ENDLESS;
}

KERNEL(along_x, 256)
(GLOBAL const u32 *RESTRICT zeros, GLOBAL const uint2 *RESTRICT gaps, GLOBAL f32 *RESTRICT out, u32 words,
 u32 pitch, int nx, f32 spacing){
    FOR_BIT_ROW_VOXELS(f32, out, words, pitch, nx, squared_along_x(zeros[word], gaps[word], bit, x, spacing))}

/* A line's places lie `stride` apart, and `stride` lines lie side by side. A thread solves FAN places that
 * are `step` apart. `sources` has the best source of every FANth place, as far as it is known. */
#define FIND_OWN_PLACES(step)                                                                                \
    const u32 line = (u32)GROUP_X * 64 + THREAD_X, part = (GROUP_Z * GROUPS_Y + GROUP_Y) * 4 + THREAD_Y;     \
    if (line >= lines || (i64)part * FAN * (step) >= length)                                                 \
        return;                                                                                              \
    const int first = part * FAN * (step);                                                                   \
    const u32 block = line / stride, across = line - block * stride;                                         \
    const u32 start = block * stride * length + across;                                                      \
    sources += block * stride * ((length + FAN - 1) / FAN) + across;                                         \
    int from = 0, to = length - 1;                                                                           \
    if ((i64)FAN * (step) < length) {                                                                        \
        const int a = sources[first / FAN * stride];                                                         \
        const int b = first + FAN * (step) < length ? sources[(first / FAN + (step)) * stride] : to;         \
        from = min(a, b), to = max(a, b); /* rounding may swap two that are as good */                       \
    }                                                                                                        \
    GLOBAL const f32 *source = in + (start + from * stride);                                                 \
    f32 best[FAN];                                                                                           \
    UNROLL                                                                                                   \
    for (int i = 0; i < FAN; i++)                                                                            \
        best[i] = ENDLESS;

KERNEL(find_sources, 256)(GLOBAL const f32 *RESTRICT in, GLOBAL int *sources, u32 lines, u32 stride,
                          int length, f32 spacing, int step) {
    FIND_OWN_PLACES(step)
    int found[FAN];
    UNROLL
    for (int i = 0; i < FAN; i++)
        found[i] = from;
    _Pragma("unroll 4") for (int k = from; k <= to; k++, source += stride) {
        const f32 value = *source, offset = (f32)(first - k);
        UNROLL
        for (int i = 0; i < FAN; i++) {
            const f32 gap = fma((f32)(i * step), spacing, offset * spacing), sum = fma(gap, gap, value);
            found[i] = sum < best[i] ? k : found[i];
            best[i] = fmin(best[i], sum);
        }
    }
    /* Below the coarsest step, place 0 is known already and is being read by another thread. */
    UNROLL
    for (int i = 0; i < FAN; i++)
        if (first + (i64)i * step < length && (i > 0 || (i64)FAN * step >= length))
            sources[(first + i * step) / FAN * stride] = found[i];
}

KERNEL(solve, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL const int *RESTRICT sources, GLOBAL f32 *RESTRICT out, u32 lines,
 u32 stride, int length, f32 spacing, int takes_root) {
    FIND_OWN_PLACES(1)
    f32 offset = (f32)(first - from);
    _Pragma("unroll 4") for (int k = from; k <= to; k++, source += stride, offset -= 1) {
        const f32 value = *source;
        UNROLL
        for (int i = 0; i < FAN; i++) {
            const f32 gap = (offset + i) * spacing;
            best[i] = fmin(best[i], fma(gap, gap, value));
        }
    }
    UNROLL
    for (int i = 0; i < FAN; i++)
        if (first + i < length)
            out[start + (first + i) * stride] = takes_root ? sqrt(best[i]) : best[i];
}
