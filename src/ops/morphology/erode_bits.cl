/* Morphology on masks, with 32 voxels in a word. Each row starts a new word. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/morphology/chord.h"

/* Packs the voxels, and gathers the levels that say whether they are a mask. */
KERNEL(pack, 256)
(GLOBAL const u32 *RESTRICT in, GLOBAL u32 *RESTRICT bits, int nx, i64 rows, GLOBAL u32 *levels) {
    const u32 words = (nx + 31) / 32;
    if (ITEM >= rows * words)
        return;
    const u32 row = (u32)ITEM / words, x = (u32)ITEM % words * 32;
    const i64 start = (i64)row * nx + x;
    const int count = min(nx - (int)x, 32), skew = (int)(start & 3);
    u32 loaded[9], packed = 0, any = 0, missing = 0;
    UNROLL
    for (int i = 0; i < 9; i++)
        loaded[i] = 4 * i < count + skew ? in[start / 4 + i] : 0;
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
    bits[ITEM] = packed;
    any |= any >> 16;
    missing |= missing >> 16;
    any = (any | any >> 8) & 0xFF;
    missing = (missing | missing >> 8) & 0xFF;
    if (any & ~levels[0]) /* a stale look only costs a needless atomic */
        atomic_or(levels, any);
    if (missing & ~levels[1])
        atomic_or(levels + 1, missing);
}

/* As the general path for a ball, on the thread's word and its two neighbours. `flip` is all ones to
 * dilate. A constant border is zero. */
KERNEL(erode_bits, 256)
(GLOBAL const u32 *RESTRICT in, GLOBAL u32 *RESTRICT out, const mv_frame frame,
 GLOBAL const mv_chord *RESTRICT chords, int chord_count, u32 flip, GLOBAL const u32 *levels) {
    const int words = (frame.nx + 31) / 32, plane = words * frame.ny, item = (int)ITEM;
    if (item >= plane || !MV_IS_MASK(levels))
        return;
    const int word = item % words, y = item / words, z = GROUP_Z + frame.shift;
    const u32 outside = frame.border == MV_BORDER_CONSTANT ? flip : ~0U,
              tail = frame.nx % 32 ? ~0U << frame.nx % 32 : 0;
    const u32 off_left = word == 0 ? ~0U : 0, off_middle = word == words - 1 ? tail : 0;
    const u32 off_right = word == words - 1 ? ~0U : word == words - 2 ? tail : 0;
    const int to_left = word == 0 ? 0 : -1, to_right = word == words - 1 ? 0 : 1;
    GLOBAL const u32 *own = in + (i64)z * plane + item;
    u32 left = ~0U, middle = ~0U, right = ~0U;
    for (int i = 0, half_width = chords[0].half_width; half_width >= 0; half_width--) {
        for (; i < chord_count && chords[i].half_width == half_width; i++) {
            const int dy = chords[i].dy, dz = chords[i].dz;
            const bool inside = (u32)(y + dy) < (u32)frame.ny && (u32)(z + dz) < (u32)frame.nz;
            GLOBAL const u32 *row = own + (inside ? (i64)dz * plane + dy * words : 0);
            left &= row[to_left] ^ flip;
            middle &= (row[0] ^ flip) & (inside ? ~0U : outside);
            right &= row[to_right] ^ flip;
        }
        left = (left & ~off_left) | (outside & off_left);
        middle = (middle & ~off_middle) | (outside & off_middle);
        right = (right & ~off_right) | (outside & off_right);
        if (half_width) {
            const u32 centre = middle;
            middle &= (middle << 1 | left >> 31) & (middle >> 1 | right << 31);
            left &= (left << 1) & (left >> 1 | centre << 31);
            right &= (right << 1 | centre >> 31) & (right >> 1);
        }
    }
    out[(i64)GROUP_Z * plane + item] = middle ^ flip;
}

DEFINE_PACK(sixteen, u32, 4);

/* A thread writes 16 voxels, which may run over into later rows. */
KERNEL(unpack, 256)
(GLOBAL const u32 *RESTRICT bits, GLOBAL u8 *RESTRICT out, int nx, i64 count, GLOBAL const u32 *levels) {
    const i64 first = 16 * ITEM;
    if (first >= count || !MV_IS_MASK(levels))
        return;
    const int words = (nx + 31) / 32, wanted = (int)min(count - first, (i64)16);
    u32 row = count >> 32 ? (u32)(first / nx) : (u32)first / (u32)nx, gathered = 0;
    for (int x = (int)(first - (i64)row * nx), have = 0; have < wanted;) {
        const int taken = min(min(16 - have, 32 - x % 32), nx - x);
        gathered |= (bits[(i64)row * words + x / 32] >> x % 32 & ((1U << taken) - 1)) << have;
        have += taken;
        x += taken;
        row += x == nx;
        x = x == nx ? 0 : x;
    }
    if (wanted == 16) {
        sixteen voxels;
        UNROLL
        for (int i = 0; i < 4; i++)
            voxels.v[i] = ((gathered >> (4 * i) & 15) * 0x00204081 & 0x01010101) * levels[0];
        ((GLOBAL sixteen *)out)[ITEM] = voxels;
    }
    for (int i = 0; i < wanted && wanted < 16; i++)
        out[first + i] = (u8)((gathered >> i & 1) * levels[0]);
}
