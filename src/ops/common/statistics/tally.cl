// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#if BYTES(IN) <= 4
#define MV_KEY u32
#endif
#include "ops/common/exact_type.inc"
#include "ops/common/statistics/sweep.inc"
#include "ops/common/statistics/tally_bins.h"

/* A small table is counted in the group's memory first. A thread adds a run of equal bins at once, since
 * a plain background would make all threads queue for one counter. */
typedef struct tally {
    GLOBAL u32 *table;
    LOCAL u32 *near;
    int near_entries, bin;
    u32 run;
} tally;

DEVICE tally begin_tally(GLOBAL u32 *table, LOCAL u32 *near, int entries) {
    const tally self = {table, near, entries <= MV_SHARED_BINS ? entries : 0, -1, 0};
    for (int i = THREAD_X; i < self.near_entries; i += 256)
        near[i] = 0;
    BARRIER();
    return self;
}

/* Bin -1 counts nowhere. */
DEVICE void add_to_bin(tally *self, int bin) {
    if (bin != self->bin) {
        if (self->bin >= 0 && self->near_entries)
            atomic_add(self->near + self->bin, self->run);
        else if (self->bin >= 0)
            atomic_add(self->table + self->bin, self->run);
        self->bin = bin;
        self->run = 0;
    }
    self->run++;
}

DEVICE void end_tally(tally *self) {
    add_to_bin(self, -1);
    BARRIER();
    for (int i = THREAD_X; i < self->near_entries; i += 256)
        if (self->near[i])
            atomic_add(self->table + i, self->near[i]);
}

KERNEL(count_evenly, 256)
(GLOBAL const IN *RESTRICT in, i64 count, GLOBAL u32 *table, int entries, REAL low, REAL scale) {
    SHARED u32 near[MV_SHARED_BINS];
    tally own = begin_tally(table, near, entries);
    const REAL last = (REAL)(entries - 1);
#define COUNT_EVENLY(value, index) add_to_bin(&own, MV_EVEN_BIN((REAL)(value), low, scale, last))
    FOR_EACH_VOXEL(in, count, COUNT_EVENLY);
    end_tally(&own);
}

DEVICE MV_KEY key_of(IN value) {
#if IS_FLOAT(IN)
    return (MV_KEY)mv_key(JOIN(IN, _bits)(value), BYTES(IN), 1, 1);
#else
    return (u32)value - (u32)LOWEST(IN);
#endif
}

/* The prefixes of the latest region, which seldom changes from one voxel to the next. */
typedef struct known_digits {
    int region;
    MV_KEY prefixes[MV_RANKS];
} known_digits;

DEVICE int digit_bin(known_digits *known, IN value, int region, GLOBAL const u64 *prefixes, int shift,
                     int bits) {
    if (region < 0)
        return -1;
    if (region != known->region) {
        known->region = region;
        UNROLL
        for (int rank = 0; rank < MV_RANKS; rank++)
            known->prefixes[rank] = (MV_KEY)prefixes[MV_RANKS * region + rank];
    }
    const int bin = mv_digit_bin(key_of(value), known->prefixes, shift, bits);
    return bin < 0 ? -1 : bin + (MV_RANKS * region << bits);
}

KERNEL(count_digits, 256)
(GLOBAL const IN *RESTRICT in, i64 count, GLOBAL const u32 *RESTRICT regions, GLOBAL u32 *table, int entries,
 GLOBAL const u64 *RESTRICT prefixes, int shift, int bits) {
    SHARED u32 near[MV_SHARED_BINS];
    tally own = begin_tally(table, near, entries);
    known_digits known = {-1, {0}};
#define COUNT_DIGIT(value, index)                                                                            \
    add_to_bin(&own, digit_bin(&known, value, regions ? (int)regions[index] - 1 : 0, prefixes, shift, bits))
    FOR_EACH_VOXEL(in, count, COUNT_DIGIT);
    end_tally(&own);
}
