// variants: WORD=u8|u16|u32|u64
#include "ops/common/bits/replace.inc"
#include "ops/random_cut/draws.h"

/* A bit for each of the 8 blocks from number 8 * `call` on: 1 if it is cut. */
DEVICE u32 draw_cuts(const mv_cut *cut, u64 call) {
    u32 words[4] = {(u32)call, (u32)(call >> 32), (u32)cut->chunk.offset[3], 0};
    UNROLL
    for (u32 round = 0; round < MV_PHILOX_ROUNDS; round++) {
        const u64 of_0 = (u64)words[0] * MV_PHILOX_FACTOR_0, of_2 = (u64)words[2] * MV_PHILOX_FACTOR_1;
        words[0] = (u32)(of_2 >> 32) ^ words[1] ^ (cut->key[0] + round * MV_PHILOX_KEY_STEP_0);
        words[2] = (u32)(of_0 >> 32) ^ words[3] ^ (cut->key[1] + round * MV_PHILOX_KEY_STEP_1);
        words[1] = (u32)of_2;
        words[3] = (u32)of_0;
    }
    u32 bits = 0;
    UNROLL
    for (int i = 3; i >= 0; i--) { /* a draw below the limit leaves the sign bit set */
        bits = bits << 1 | ((words[i] >> 16) - cut->limit) >> 31;
        bits = bits << 1 | ((words[i] & 0xFFFF) - cut->limit) >> 31;
    }
    return bits;
}

/* For voxels that are consecutive blocks, from number `first` on. */
KERNEL(cut_voxels, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, i64 count, WORD value, mv_cut cut, i64 first) {
    const u64 call = (first >> 3) + ITEM * (REPLACED / 8);
    u32 bits = draw_cuts(&cut, call);
    if (REPLACED == 16)
        bits |= draw_cuts(&cut, call + 1) << 8;
    if (first & 7)
        bits = (bits | draw_cuts(&cut, call + REPLACED / 8) << REPLACED) >> (first & 7);
    replace(in, out, count, bits, value);
}

KERNEL(cut_blocks, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, i64 count, WORD value, mv_cut cut, int nx,
 int ny) {
    i64 row = ITEM * REPLACED / nx, block = 0, call = -1;
    int x = ITEM * REPLACED - row * nx, within = 0;
    u32 bits = 0, drawn = 0;
    NO_UNROLL
    for (int i = 0; i < (int)REPLACED; i++) {
        if (i == 0 || x == 0) {
            const u32 column = cut.chunk.offset[0] + x;
            block = mv_first_block(&cut, row % ny, row / ny) + column / cut.block[0];
            within = column % cut.block[0];
        }
        if (block >> 3 != call)
            drawn = draw_cuts(&cut, call = block >> 3);
        bits |= (drawn >> (block & 7) & 1) << i;
        if (++within == cut.block[0])
            within = 0, block++;
        if (++x == nx)
            x = 0, row++;
    }
    replace(in, out, count, bits, value);
}
