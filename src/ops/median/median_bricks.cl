// variants: T=u8|u16|u32|f32|f64
/* Prepares the search of bricks.h, and does it for the footprints that outgrow a group's registers. */
#include "ops/median/bricks.inc"

#define SIDE (BYTES(T) == 8 ? 32 : 8 * BYTES(T)) /* of the squares of bits that are turned over */

/* In each square that the words hold side by side, swaps rows for columns. */
DEVICE void transpose(u32 words[SIDE]) {
    UNROLL
    for (int step = SIDE / 2; step > 0; step /= 2) {
        const u32 lower = 0xFFFFFFFFU / ((1U << step) + 1);
        UNROLL
        for (int i = 0; i < SIDE; i++)
            if (!(i & step)) {
                const u32 swapped = (words[i] >> step ^ words[i | step]) & lower;
                words[i] ^= swapped << step;
                words[i | step] ^= swapped;
            }
    }
}

/* The keys of a brick whose first voxel is at (x, y, z) in the input. Its shape must be constants. */
DEVICE void load_keys(KEY keys[32], GLOBAL const BITS *RESTRICT in, const mv_frame frame, int x, int y, int z,
                      int width, KEY outside, KEY flip) {
    int columns[8], rows[4];
    UNROLL
    for (int i = 0; i < width; i++)
        columns[i] = mv_border_index(x + i, frame.nx, frame.border);
    UNROLL
    for (int j = 0; j < 4; j++)
        rows[j] = mv_border_index(y + j, frame.ny, frame.border);
    UNROLL
    for (int k = 0; k < 8 / width; k++) {
        const int index = mv_border_index(z + k, frame.nz, frame.border);
        GLOBAL const BITS *plane = in + (i64)index * (frame.nx * frame.ny);
        UNROLL
        for (int n = 0; n < 4 * width; n++) {
            const int column = columns[n % width], row = rows[n / width];
            keys[4 * width * k + n] =
                key_of((column | row | index) < 0 ? outside : plane[row * frame.nx + column], flip);
        }
    }
}

KERNEL(pack_bricks, 256)
(GLOBAL const BITS *RESTRICT in, GLOBAL uint4 *RESTRICT packed, const mv_frame frame, const mv_bricks bricks,
 GLOBAL const BITS *RESTRICT ends, u64 outside, u64 flip) {
    if (VOXEL_X >= bricks.across || VOXEL_Y >= bricks.down)
        return;
    const key_span span = find_span(ends, frame, outside, flip);
    const int x = VOXEL_X * bricks.width - bricks.radius[0], y = VOXEL_Y * 4 - bricks.radius[1];
    const int z = VOXEL_Z * bricks.depth - bricks.radius[2] + frame.shift;
    KEY keys[32];
    if (bricks.depth == 1)
        load_keys(keys, in, frame, x, y, z, 8, (KEY)outside, (KEY)flip);
    else
        load_keys(keys, in, frame, x, y, z, 4, (KEY)outside, (KEY)flip);
    packed += ((i64)VOXEL_Z * bricks.down + VOXEL_Y) * bricks.across + VOXEL_X;
    UNROLL
    for (int first = 0; first < 8 * BYTES(T); first += SIDE) {
        u32 words[SIDE] = {0};
        UNROLL
        for (int i = 0; i < 32; i++)
            words[i % SIDE] |= (u32)((keys[i] - span.least) >> first) << (i / SIDE * SIDE);
        transpose(words);
        UNROLL
        for (int bit = 0; bit < SIDE; bit += 4)
            if (first + bit < span.bits)
                packed[(first + bit) / 4 * bricks.count] =
                    make_uint4(words[bit], words[bit + 1], words[bit + 2], words[bit + 3]);
    }
}

/* For each word of a footprint, its voxels in each lane's window, and how far its brick is from the first.
 * Words beyond the footprint hold no voxel. */
KERNEL(list_words, 32)(GLOBAL u32 *RESTRICT windows, GLOBAL u32 *RESTRICT offsets, const mv_bricks bricks) {
    const int word = min(GROUP_X, bricks.words - 1), row = word / bricks.footprint[0];
    const int i = word % bricks.footprint[0], j = row % bricks.footprint[1], k = row / bricks.footprint[1];
    windows[ITEM] =
        GROUP_X > word ? 0
                       : within_reach(bricks, 0, i) & within_reach(bricks, 1, j) & within_reach(bricks, 2, k);
    if (LANE == 0)
        offsets[GROUP_X] = ((u32)k * bricks.down + j) * bricks.across + i;
}

/* The bricks, one under the other, that a thread compares at once. */
#define ABREAST 4

/* Counts the voxels of `windows` that are below the guess, judging by the quads from `first` up to `end`.
 * Only the first `wanted` bricks exist. */
DEVICE int count_below(GLOBAL const uint4 *RESTRICT brick, const mv_bricks bricks, int wanted,
                       const u32 *windows, KEY guess, int first, int end) {
    u32 below[ABREAST] = {0};
    NO_UNROLL
    for (int quad = first; quad < end; quad++) {
        const int digit = (int)(guess >> 4 * quad);
        UNROLL
        for (int j = 0; j < ABREAST; j++) {
            const uint4 four =
                STRIDED(const uint4, brick + quad * bricks.count, min(j, wanted - 1) * 16, bricks.across);
            const u32 words[4] = {four.x, four.y, four.z, four.w};
            UNROLL
            for (int i = 0; i < 4; i++) {
                const u32 ones = 0 - (u32)(digit >> i & 1);
                below[j] = (ones & ~words[i]) | (below[j] & (ones | ~words[i]));
            }
        }
    }
    int count = 0;
    UNROLL
    for (int j = 0; j < ABREAST; j++)
        count += popcount(below[j] & windows[j]);
    return count;
}

/* Remembers no candidates, so it compares all the bits that are known, again for each new one. */
KERNEL(search_afresh, 256)
(GLOBAL const uint4 *RESTRICT packed, GLOBAL BITS *RESTRICT out, const mv_frame frame, const mv_bricks bricks,
 GLOBAL const BITS *RESTRICT ends, u64 outside, u64 flip) {
    const int across = (int)(ITEM / 32);
    if (across * bricks.width >= frame.nx)
        return;
    const key_span span = find_span(ends, frame, outside, flip);
    packed += first_brick(bricks, across);
    KEY median = 0;
    for (int bit = span.bits - 1; bit >= 0; bit--) {
        const KEY guess = median | (KEY)1 << bit;
        int below = 0;
        for (int i = 0; i < bricks.footprint[0]; i++)
            for (int top = 0; top < bricks.footprint[1]; top += ABREAST) {
                u32 columns[ABREAST], windows[ABREAST];
                UNROLL
                for (int j = 0; j < ABREAST; j++)
                    columns[j] = within_reach(bricks, 0, i) & within_reach(bricks, 1, top + j);
                for (int k = 0; k < bricks.footprint[2]; k++) {
                    const u32 planes =
                        k > 0 && k + 1 < bricks.footprint[2] ? ~0U : within_reach(bricks, 2, k);
                    UNROLL
                    for (int j = 0; j < ABREAST; j++)
                        windows[j] = columns[j] & planes;
                    below +=
                        count_below(packed + ((i64)k * bricks.down + top) * bricks.across + i, bricks,
                                    bricks.footprint[1] - top, windows, guess, bit / 4, (span.bits + 3) / 4);
                }
            }
        median = below <= bricks.rank ? guess : median;
    }
    store_median(out, frame, bricks, across, span.least + median, flip);
}
