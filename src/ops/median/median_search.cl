// variants: T=u8|u16|u32|f32|f64 WORDS=6|12|18|28|36|48|60|80|120|180
/* The search of bricks.h. Each of a group's eight warps keeps the candidates of WORDS words in registers. */
#include "ops/median/bricks.inc"

#define WARP (THREAD_X / 32)
#define PITCH ((WORDS + 3) / 4 * 4)
#define FETCHES ((WORDS + 31) / 32)
DEFINE_PACK(quad, u32, 4);

/* Drops the candidates whose `earlier` bit is `unwanted`, and counts those left that have a 0 in `plane`. */
DEVICE int count_zeros(u32 candidates[WORDS], LOCAL const quad *earlier, u32 unwanted,
                       LOCAL const quad *plane) {
    u32 zeros[WORDS];
    int ones = 0, twos = 0;
    quad before, now;
    UNROLL
    for (int word = 0; word < WORDS; word++) {
        if (word % 4 == 0) {
            before = earlier[word / 4];
            now = plane[word / 4];
        }
        candidates[word] &= before.v[word % 4] ^ unwanted;
        zeros[word] = candidates[word] & ~now.v[word % 4];
        if (word % 3 == 2) { /* counting bits is slow, so three words are first added into two */
            const u32 a = zeros[word - 2], b = zeros[word - 1], c = zeros[word];
            ones += popcount(a ^ b ^ c);
            twos += popcount((a & b) | (c & (a | b)));
        } else if (word >= WORDS / 3 * 3) {
            ones += popcount(zeros[word]);
        }
    }
    return ones + 2 * twos;
}

KERNEL(search, 256)
(GLOBAL const uint4 *RESTRICT packed, GLOBAL BITS *RESTRICT out, const mv_frame frame, const mv_bricks bricks,
 GLOBAL const BITS *RESTRICT ends, u64 outside, u64 flip, GLOBAL const u32 *RESTRICT windows,
 GLOBAL const u32 *RESTRICT offsets) {
    SHARED u32 all_planes[8][5][PITCH] ALIGNED(16); /* four bits, and the one above them */
    SHARED int shares[2][256];
    LOCAL u32(*planes)[PITCH] = all_planes[WARP];
    const key_span span = find_span(ends, frame, outside, flip);
    const int part = WARP & (bricks.parts - 1), across = (GROUP_X * 8 + WARP) >> (31 - clz(bricks.parts));
    packed += first_brick(bricks, across * bricks.width < frame.nx ? across : 0);
    windows += 32 * WORDS * part + LANE;
    offsets += WORDS * part;
    u32 candidates[WORDS], unwanted = ~0U; /* at first nobody drops out, as all bits above the span are 0 */
    UNROLL
    for (int word = 0; word < WORDS; word++)
        candidates[word] = windows[32 * word];
    int rank = bricks.rank;
    KEY median = 0;
    for (int lowest = (span.bits - 1) & ~3; lowest >= 0; lowest -= 4) {
        UNROLL
        for (int i = 0; i < FETCHES; i++) {
            const int word = LANE + 32 * i;
            if (word >= PITCH)
                break;
            const uint4 four = packed[lowest / 4 * bricks.count + offsets[min(word, WORDS - 1)]];
            planes[4][word] = lowest + 4 < span.bits ? planes[0][word] : 0;
            planes[3][word] = four.w;
            planes[2][word] = four.z;
            planes[1][word] = four.y;
            planes[0][word] = four.x;
        }
        BARRIER();
        NO_UNROLL
        for (int bit = min(span.bits - 1 - lowest, 3); bit >= 0; bit--) {
            int zeros = count_zeros(candidates, (LOCAL const quad *)planes[bit + 1], unwanted,
                                    (LOCAL const quad *)planes[bit]);
            if (bricks.parts > 1) {
                shares[bit & 1][THREAD_X] = zeros;
                BARRIER();
                for (int other = 1; other < bricks.parts; other++)
                    zeros += shares[bit & 1][THREAD_X ^ 32 * other];
            }
            const bool is_set = zeros <= rank;
            rank -= is_set ? zeros : 0;
            unwanted = is_set ? 0 : ~0U;
            median = 2 * median + is_set;
        }
        BARRIER();
    }
    if (part == 0)
        store_median(out, frame, bricks, across, span.least + median, flip);
}
