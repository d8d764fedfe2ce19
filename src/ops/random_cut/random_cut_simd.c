#include "core/vector.h"
#include "ops/random_cut/random_cut.h"

/* Each round waits for the one before, so several vectors take turns. */
enum { LANES = MV_LANES(u64), ABREAST = 2, MOST_CALLS = MV_MOST_DRAWS / 8 + ABREAST * LANES };

/* Each 32-bit word of Philox has a 64-bit lane, whose upper half is ignored. */
MV_INLINE vu64 wide_product(vu64 word, u32 factor) {
#ifdef __x86_64__
    return (vu64)MV_X86(_mul_epu32)((MV_X86_INTEGERS)word, (MV_X86_INTEGERS)MV_SPLAT(vu64, (u64)factor));
#else
    return (word & UINT32_MAX) * factor;
#endif
}

void MV_SIMD(mv_draw_cuts)(u8 *restrict flags, const mv_cut *cut, i64 first, i64 count) {
    const i64 calls = mv_ceil_div(first % 8 + count, 8);
    const mv_cut own = *cut;
    u64 lows[MOST_CALLS], highs[MOST_CALLS];
    vu64 counter;
    for (int i = 0; i < LANES; i++)
        counter[i] = (u64)(first / 8 + i);
    for (i64 call = 0; call < calls; call += (i64)ABREAST * LANES) {
        vu64 a[ABREAST], b[ABREAST], c[ABREAST], d[ABREAST] = {0};
        for (int i = 0; i < ABREAST; i++, counter += LANES) {
            a[i] = counter;
            b[i] = counter >> 32;
            c[i] = MV_SPLAT(vu64, (u64)own.chunk.offset[3]);
        }
        MV_UNROLL
        for (u32 round = 0; round < MV_PHILOX_ROUNDS; round++)
            for (int i = 0; i < ABREAST; i++) {
                const vu64 of_a = wide_product(a[i], MV_PHILOX_FACTOR_0),
                           of_c = wide_product(c[i], MV_PHILOX_FACTOR_1);
                a[i] = of_c >> 32 ^ b[i] ^ (own.key[0] + round * MV_PHILOX_KEY_STEP_0);
                c[i] = of_a >> 32 ^ d[i] ^ (own.key[1] + round * MV_PHILOX_KEY_STEP_1);
                b[i] = of_c;
                d[i] = of_a;
            }
        for (i64 i = 0; i < ABREAST; i++) {
            MV_AT(vu64, lows + call + i * LANES) = (a[i] & UINT32_MAX) | b[i] << 32;
            MV_AT(vu64, highs + call + i * LANES) = (c[i] & UINT32_MAX) | d[i] << 32;
        }
    }
    union {
        u64 words[2 * MOST_CALLS];
        u16 draws[8 * MOST_CALLS];
    } all;
    for (i64 call = 0; call < mv_round_up(calls, LANES); call++) {
        all.words[2 * call] = lows[call];
        all.words[2 * call + 1] = highs[call];
    }
    const u16 last_cut = (u16)(own.limit - 1);
    const u8 any = own.limit > 0;
    for (i64 i = 0; i < count; i++)
        flags[i] = (all.draws[first % 8 + i] <= last_cut) & any;
}
