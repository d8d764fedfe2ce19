#include "core/vector.h"
#include "ops/random_cut/random_cut.h"

/* Each round waits for the one before, so two vectors take turns. */
enum { LANES = MV_LANES(u64), ABREAST = 2 };

/* Each 32-bit word of Philox has a 64-bit lane, whose upper half is ignored. */
MV_INLINE vu64 wide_product(vu64 word, u32 factor) {
#ifdef __x86_64__
    return (vu64)MV_X86(_mul_epu32)((MV_X86_INTEGERS)word, (MV_X86_INTEGERS)MV_SPLAT(vu64, (u64)factor));
#elif defined(__aarch64__)
    return vmull_n_u32(vmovn_u64(word), factor);
#else
    return (word & UINT32_MAX) * factor;
#endif
}

/* A flag for each draw of the words a, b, c and d of each lane in turn. */
MV_INLINE vu8 flags_of(const vu64 words[4], u16 last_cut) {
    const vi16 first = (vu16)((words[0] & UINT32_MAX) | words[1] << 32) <= last_cut;
    const vi16 second = (vu16)((words[2] & UINT32_MAX) | words[3] << 32) <= last_cut;
#ifdef __x86_64__
    return (vu8)MV_X86(_shuffle_epi32)(MV_X86(_packs_epi16)((MV_X86_INTEGERS)first, (MV_X86_INTEGERS)second),
                                       0xD8);
#else
    vu8 flags;
    for (int i = 0; i < MV_LANES(u8); i++)
        flags[i] = (u8)(i & 4 ? second : first)[i / 8 * 4 + i % 4];
    return flags;
#endif
}

/* For counters with the same upper word, which makes much of the first rounds a constant. */
static void draw_calls(u8 *flags, const mv_cut *shared, i64 first, i64 calls, mv_lookahead ahead[2]) {
    const mv_cut cut = *shared;
    mv_lookahead in = ahead[0], out = ahead[1];
    vu64 counter;
    for (int i = 0; i < LANES; i++)
        counter[i] = (u64)(first + i);
    for (i64 call = 0; call < calls; call += (i64)ABREAST * LANES) {
        vu64 words[ABREAST][4] = {0};
        for (int i = 0; i < ABREAST; i++, counter += LANES) {
            words[i][0] = counter;
            words[i][1] += (u64)first >> 32;
            words[i][2] += (u64)cut.chunk.offset[3];
        }
        MV_UNROLL
        for (u32 round = 0; round < MV_PHILOX_ROUNDS; round++)
            for (int i = 0; i < ABREAST; i++) {
                vu64 *word = words[i];
                const vu64 of_a = wide_product(word[0], MV_PHILOX_FACTOR_0),
                           of_c = wide_product(word[2], MV_PHILOX_FACTOR_1);
                word[0] = of_c >> 32 ^ (word[1] ^ (cut.key[0] + round * MV_PHILOX_KEY_STEP_0));
                word[2] = of_a >> 32 ^ (word[3] ^ (cut.key[1] + round * MV_PHILOX_KEY_STEP_1));
                word[1] = of_c;
                word[3] = of_a;
            }
        for (i64 i = 0; i < ABREAST; i++)
            MV_AT(vu8, flags + 8 * (call + i * LANES)) = flags_of(words[i], (u16)(cut.limit - 1));
        mv_look_ahead(&in, ABREAST * MV_VECTOR_BYTES);
        mv_look_ahead(&out, ABREAST * MV_VECTOR_BYTES);
    }
}

const u8 *MV_SIMD(mv_draw_cuts)(u8 room[MV_DRAW_ROOM], const mv_cut *cut, i64 first, i64 count,
                                mv_lookahead ahead[2]) {
    if (cut->limit == 0)
        return __builtin_memset(room, 0, (size_t)count);
    for (i64 call = first / 8, end = mv_ceil_div(first + count, 8), next; call < end; call = next) {
        next = mv_min(end, (call | UINT32_MAX) + 1);
        draw_calls(room + 8 * (call - first / 8), cut, call, next - call, ahead);
    }
    return room + first % 8;
}
