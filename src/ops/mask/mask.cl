// variants: WORD=u8|u16|u32|u64
#include "ops/common/bits/replace.inc"

/* Without bits, all voxels are alike, and `otherwise` says whether they are kept. */
KERNEL(mask, 256)
(GLOBAL const WORD *RESTRICT in, GLOBAL WORD *RESTRICT out, i64 count, GLOBAL const u32 *RESTRICT kept,
 u32 otherwise, WORD value) {
    const i64 first = ITEM * REPLACED;
    if (first < count)
        replace(in, out, count, ~(kept ? kept[first >> 5] >> (first & 31) : otherwise), value);
}
