/* Morphology on masks, with 32 voxels in a word. Each row starts a new four words. */
#include "ops/common/bits/unpack_bits.inc"
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/morphology/chord.h"

/* Packs the voxels, and gathers the levels that say whether they are a mask. */
KERNEL(pack, 256)
(GLOBAL const u32 *RESTRICT in, GLOBAL u32 *RESTRICT bits, int nx, i64 rows, GLOBAL u32 *levels) {
    SHARED u32 gathered;
    if (THREAD_X == 0)
        gathered = 0;
    BARRIER();
    const u32 words = MV_ROW_WORDS(nx);
    const u32 row = (u32)ITEM / words, x = (u32)ITEM % words * 32;
    const i64 start = (i64)row * nx + x;
    const int count = row < rows ? min(nx - (int)x, 32) : 0, skew = (int)(start & 3);
    u32 loaded[9], packed = 0, any = 0, missing = 0;
    UNROLL
    for (int i = 0; i < 9; i++)
        loaded[i] = count > 0 && 4 * i < count + skew ? in[start / 4 + i] : 0;
    UNROLL
    for (int i = 0; i < 8; i++) {
        u32 four = (u32)(((u64)loaded[i + 1] << 32 | loaded[i]) >> (8 * skew));
        if (count < 4 * i + 4)
            four = count > 4 * i ? four & ((1U << 8 * (count - 4 * i)) - 1) : 0;
        const u32 set = (((four & 0x7F7F7F7F) + 0x7F7F7F7F) | four) >> 7 & 0x01010101;
        packed |= (set * 0x10204080) >> 28 << (4 * i);
        any |= four;
        missing |= ~four & set * 0xFF;
    }
    if (row < rows)
        bits[ITEM] = packed;
    any |= any >> 16;
    missing |= missing >> 16;
    const u32 both = ((any | any >> 8) & 0xFF) | ((missing | missing << 8) & 0xFF00);
    if (both)
        atomic_or(&gathered, both);
    BARRIER();
    if (THREAD_X == 0 && gathered)
        atomic_or(levels, gathered);
}

DEFINE_PACK(quad, u32, 4);

/* As the general path for a ball, on the thread's four words and one on either side. `flip` is all ones
 * to dilate. A constant border is zero. */
KERNEL(erode_bits, 128)
(GLOBAL const u32 *RESTRICT in, GLOBAL u32 *RESTRICT out, const mv_frame frame,
 GLOBAL const mv_chord *RESTRICT chords, int chord_count, u32 flip, GLOBAL const u32 *levels) {
    const int words = MV_ROW_WORDS(frame.nx), plane = words * frame.ny, first = 4 * (int)ITEM;
    if (first >= plane || (levels && !MV_IS_MASK(levels)))
        return;
    const int word = first % words, y = first / words, z = GROUP_Z + frame.shift;
    const int to_left = word == 0 ? 0 : -1, to_right = word + 4 == words ? 0 : 4;
    const u32 outside = frame.border == MV_BORDER_CONSTANT ? flip : ~0U;
    GLOBAL const u32 *own = in + (i64)z * plane + first;
    u32 least[6], beyond[6];
    UNROLL
    for (int i = 0; i < 6; i++) {
        const int inside = word + i == 0 ? 0 : clamp(frame.nx - 32 * (word + i - 1), 0, 32);
        beyond[i] = inside == 32 ? 0 : ~0U << inside;
        least[i] = ~0U;
    }
    int half_width = chords[0].half_width;
    for (int next = 0; next <= chord_count; next++) {
        const mv_chord chord = chords[min(next, chord_count - 1)];
        for (; half_width > (next < chord_count ? chord.half_width : 0); half_width--) {
            u32 before[8] = {0};
            UNROLL
            for (int i = 0; i < 6; i++)
                before[i + 1] = (least[i] & ~beyond[i]) | (outside & beyond[i]);
            UNROLL
            for (int i = 1; i <= 6; i++)
                least[i - 1] = before[i] & (before[i] << 1 | before[i - 1] >> 31) &
                               (before[i] >> 1 | before[i + 1] << 31);
        }
        const bool inside = (u32)(y + chord.dy) < (u32)frame.ny && (u32)(z + chord.dz) < (u32)frame.nz;
        if (inside && next < chord_count) {
            GLOBAL const u32 *row = own + ((i64)chord.dz * plane + chord.dy * words);
            const quad middle = *(GLOBAL const quad *)row;
            UNROLL
            for (int i = 0; i < 6; i++)
                least[i] &= (i == 0 ? row[to_left] : i == 5 ? row[to_right] : middle.v[(i + 3) % 4]) ^ flip;
        } else if (!inside) {
            UNROLL
            for (int i = 0; i < 6; i++)
                least[i] &= outside;
        }
    }
    quad result;
    UNROLL
    for (int i = 0; i < 4; i++)
        result.v[i] = least[i + 1] ^ flip;
    *(GLOBAL quad *)(out + (i64)GROUP_Z * plane + first) = result;
}

KERNEL(unpack, 256)
(GLOBAL const u32 *RESTRICT bits, GLOBAL u8 *RESTRICT out, int nx, i64 count, GLOBAL const u32 *levels) {
    if (!levels || MV_IS_MASK(levels))
        unpack_bits(bits, MV_ROW_WORDS(nx), out, nx, count, levels ? *levels & 0xFF : 1);
}
