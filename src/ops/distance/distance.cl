/* See distance.h for the method. */
#include "ops/common/bits/bit_rows.inc"
#include "ops/distance/near.h"

#define FAN 8
#define FAR 0x30000000 /* further than any axis is long */
#define ENDLESS_BITS 0x7F800000U
#define UNSOLVED (-1.0F)
#define ENDLESS f32_from_bits(ENDLESS_BITS)

DEVICE int lowest_bit(u32 bits) {
    return 31 - clz(bits & (0 - bits));
}

/* Notes how far a word's first voxel is from the nearest zero voxels in earlier and in later words. */
DEVICE word_notes note_gaps(GLOBAL const u32 *RESTRICT row, int column, int pitch) {
    int left = column - 1, right = column + 1;
    while (left >= 0 && !row[left])
        left--;
    while (right < pitch && !row[right])
        right++;
    const word_notes notes = {row[column], left < 0 ? FAR : (u32)(32 * (column - left) - 31) + clz(row[left]),
                              right < pitch ? (u32)(32 * (right - column) + lowest_bit(row[right])) : FAR, 0};
    return notes;
}

DEVICE f32 squared_along_x(word_notes notes, int bit, f32 spacing) {
    const u32 behind = notes.bits << (31 - bit), ahead = notes.bits >> bit;
    const int voxels = min(behind ? (int)clz(behind) : (int)notes.first + bit,
                           ahead ? lowest_bit(ahead) : (int)notes.second - bit);
    const f32 distance = (f32)voxels * spacing;
    return voxels < FAR / 2 ? distance * distance : ENDLESS;
}

KERNEL(along_x, 256)
(GLOBAL const u32 *RESTRICT zeros, GLOBAL f32 *RESTRICT out, u32 words, u32 pitch, int nx, f32 spacing) {
    FOR_BIT_ROW_VOXELS(f32, out, words, pitch, nx, notes = note_gaps(zeros + (word - column), column, pitch),
                       squared_along_x(notes, bit, spacing));
}

/* Sources are tried four at a time. Sums are never negative, so their bits compare as they do, and a GPU
 * takes the least of three integers in one step. */
#define AT_ONCE 4

/* Past the end, the last source repeats. Being farther, the copies never win. */
DEVICE void load_sources(f32 values[AT_ONCE], GLOBAL const f32 *line, u32 stride, int first, int length) {
    UNROLL
    for (int j = 0; j < AT_ONCE; j++)
        values[j] = STRIDED(const f32, line, min(first + j, length - 1) * stride, 4);
}

DEVICE f32 finished(u32 bits, int takes_root) {
    const f32 square = f32_from_bits(bits);
#if CUDA /* sqrt's own steps, without its slow path for zero, which most voxels are */
    const f32 inverse = native_rsqrt(square), rough = square * inverse;
    const f32 root = fma(fma(-rough, rough, square), 0.5F * inverse, rough);
    return takes_root && bits - 1 < ENDLESS_BITS - 1 ? root : square;
#else
    return takes_root ? sqrt(square) : square;
#endif
}

DEVICE u32 via(f32 gap, f32 value) {
    return f32_bits(fma(gap, gap, value));
}

/* A line's places lie `stride` apart, and `stride` lines lie side by side. A thread looks outwards from FAN
 * neighbouring places until no further source can win. If it gives up, it marks its first place and its line.
 * Groups that share sources are launched together. */
KERNEL(solve_near, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, GLOBAL u8 *RESTRICT is_open, u32 lines, u32 stride,
 int length, const mv_near_gaps gaps, int takes_root) {
    const u32 line = (u32)(GROUP_Z * GROUPS_Y + GROUP_Y) * 64 + THREAD_X;
    const int first = (GROUP_X * 4 + THREAD_Y) * FAN;
    if (line >= lines || first >= length)
        return;
    const u32 start = line / stride * stride * (length - 1) + line;
    f32 own[FAN];
    u32 best[FAN];
    load_sources(own, in + start, stride, first, length);
    load_sources(own + AT_ONCE, in + start, stride, first + AT_ONCE, length);
    UNROLL
    for (int i = 0; i < FAN; i++) {
        best[i] = f32_bits(own[i]);
        UNROLL
        for (int j = 0; j < FAN; j++)
            if (j != i)
                best[i] = min(best[i], via(gaps.lengths[j < i ? i - j : j - i], own[j]));
    }
    const bool is_hopeless = best[FAN / 2] > f32_bits(gaps.hopeless);
    bool is_solved = false;
    UNROLL
    for (int reach = 0; reach <= MV_NEAR_REACH; reach += AT_ONCE) {
        is_solved = true;
        UNROLL
        for (int i = 0; i < FAN; i++)
            is_solved &= best[i] <= f32_bits(gaps.squares[reach + 1 + (i < FAN / 2 ? i : FAN - 1 - i)]);
        if (is_solved || is_hopeless || reach == MV_NEAR_REACH)
            break;
        f32 before[AT_ONCE], after[AT_ONCE];
        UNROLL
        for (int j = 0; j < AT_ONCE; j++)
            before[j] = STRIDED(const f32, in + start, max(first - reach - 1 - j, 0) * stride, 4);
        load_sources(after, in + start, stride, first + FAN + reach, length);
        UNROLL
        for (int i = 0; i < FAN; i++) {
            UNROLL
            for (int j = 0; j < AT_ONCE; j++)
                best[i] = min(min(best[i], via(gaps.lengths[reach + 1 + j + i], before[j])),
                              via(gaps.lengths[reach + FAN + j - i], after[j]));
        }
    }
    GLOBAL f32 *target = out + (start + first * stride);
    if (!is_solved) {
        *target = UNSOLVED;
        is_open[line] = 1;
        return;
    }
    UNROLL
    for (int i = 0; i < FAN; i++)
        if (first + i < length)
            STRIDED(f32, target, stride, 4 * i) = finished(best[i], takes_root);
}

/* In a line that is still open, a thread solves FAN places that are `step` apart.
 * For every FANth place, `sources` has the first of the four that hold its best source, as
 * far as that is known. */
#define FIND_OWN_PLACES(step)                                                                                \
    const u32 line = (u32)GROUP_X * 64 + THREAD_X, part = (GROUP_Z * GROUPS_Y + GROUP_Y) * 4 + THREAD_Y;     \
    if (line >= lines || (i64)part * FAN * (step) >= length || !is_open[line])                               \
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
    u32 best[FAN];                                                                                           \
    UNROLL                                                                                                   \
    for (int i = 0; i < FAN; i++)                                                                            \
        best[i] = ENDLESS_BITS;

KERNEL(find_sources, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL int *sources, GLOBAL const u8 *RESTRICT is_open, u32 lines, u32 stride,
 int length, f32 spacing, int step) {
    FIND_OWN_PLACES(step)
    int found[FAN];
    UNROLL
    for (int i = 0; i < FAN; i++)
        found[i] = from;
    f32 values[AT_ONCE], next[AT_ONCE];
    load_sources(next, in + start, stride, from, length);
    for (int k = from; k <= to; k += AT_ONCE) {
        UNROLL
        for (int j = 0; j < AT_ONCE; j++)
            values[j] = next[j];
        if (k + AT_ONCE <= to)
            load_sources(next, in + start, stride, k + AT_ONCE, length);
        const f32 offset = (f32)(first - k);
        UNROLL
        for (int i = 0; i < FAN; i++) {
            u32 least = best[i];
            UNROLL
            for (int j = 0; j < AT_ONCE; j++) {
                const f32 gap = fma((f32)(i * step), spacing, (offset - j) * spacing);
                least = min(least, via(gap, values[j]));
            }
            found[i] = least != best[i] ? k : found[i];
            best[i] = least;
        }
    }
    /* Below the coarsest step, place 0 is known already and is being read by another thread. */
    UNROLL
    for (int i = 0; i < FAN; i++)
        if (first + (i64)i * step < length && (i > 0 || (i64)FAN * step >= length))
            sources[(first + i * step) / FAN * stride] = found[i];
}

KERNEL(solve, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL const int *RESTRICT sources, GLOBAL f32 *RESTRICT out,
 GLOBAL const u8 *RESTRICT is_open, u32 lines, u32 stride, int length, f32 spacing, int takes_root) {
    FIND_OWN_PLACES(1)
    if (out[start + first * stride] != UNSOLVED)
        return;
    for (int k = from; k <= to; k += AT_ONCE) {
        f32 values[AT_ONCE];
        load_sources(values, in + start, stride, k, length);
        const f32 offset = (f32)(first - k);
        UNROLL
        for (int i = 0; i < FAN; i++) {
            UNROLL
            for (int j = 0; j < AT_ONCE; j++) {
                const f32 gap = (offset + (i - j)) * spacing;
                best[i] = min(best[i], via(gap, values[j]));
            }
        }
    }
    UNROLL
    for (int i = 0; i < FAN; i++)
        if (first + i < length)
            out[start + (first + i) * stride] = finished(best[i], takes_root);
}
