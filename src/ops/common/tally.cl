// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#include "ops/common/exact_type.inc"
#include "ops/common/tally_bins.h"

#define PACKED (16 / BYTES(IN))
DEFINE_PACK(pack, IN, PACKED);

DEVICE u64 key_of(IN value) {
#if IS_FLOAT(IN)
    return mv_key(JOIN(IN, _bits)(value), BYTES(IN), 1, 1);
#else
    return (u32)((u32)value - (u32)LOWEST(IN));
#endif
}

DEVICE void add(GLOBAL u32 *table, LOCAL u32 *near, int entries, int bin, u32 count) {
    if (bin >= 0 && entries <= MV_SHARED_BINS)
        atomic_add(near + bin, count);
    else if (bin >= 0)
        atomic_add(table + bin, count);
}

/* Counts by digit if `bits` is set, and otherwise into even bins. A thread adds a run of equal bins at
 * once, since a plain background would make all threads queue for one counter. */
KERNEL(tally, 256)
(GLOBAL const IN *RESTRICT in, i64 count, GLOBAL const u32 *RESTRICT regions, GLOBAL u32 *table, int entries,
 GLOBAL const u64 *RESTRICT prefixes, int shift, int bits, REAL low, REAL scale) {
    SHARED u32 near[MV_SHARED_BINS];
    const int near_entries = entries <= MV_SHARED_BINS ? entries : 0;
    for (int i = THREAD_X; i < near_entries; i += 256)
        near[i] = 0;
    BARRIER();
    int run_bin = -1;
    u32 run = 0;
    for (i64 first = ITEM * PACKED; first < count; first += (i64)GROUPS_X * 256 * PACKED) {
        pack loaded;
        if (first + PACKED <= count) {
            loaded = *(GLOBAL const pack *)(in + first);
        } else {
            UNROLL
            for (int i = 0; i < PACKED; i++)
                loaded.v[i] = first + i < count ? in[first + i] : 0;
        }
        UNROLL
        for (int i = 0; i < PACKED; i++) {
            const REAL value = loaded.v[i];
            const int region = first + i >= count ? -1 : regions ? (int)regions[first + i] - 1 : 0;
            if (region < 0 || (IS_FLOAT(IN) && !isfinite(value)))
                continue;
            int bin = bits ? mv_digit_bin(key_of(loaded.v[i]), prefixes + MV_RANKS * region, shift, bits)
                           : MV_EVEN_BIN(value, low, scale, (REAL)(entries - 1));
            bin += bin < 0 ? 0 : MV_RANKS * region << bits;
            if (bin != run_bin) {
                add(table, near, entries, run_bin, run);
                run_bin = bin;
                run = 0;
            }
            run++;
        }
    }
    add(table, near, entries, run_bin, run);
    BARRIER();
    for (int i = THREAD_X; i < near_entries; i += 256)
        if (near[i])
            atomic_add(table + i, near[i]);
}
