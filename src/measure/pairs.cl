#include "measure/sums.h"

/* A small table is counted in the group's memory first. */
KERNEL(count_pairs, 256)
(GLOBAL const u16 *RESTRICT levels, GLOBAL const u32 *RESTRICT regions, GLOBAL u32 *table, mv_pairing of) {
    SHARED u32 near[MV_PAIR_SHARED_BINS];
    const int entries = of.region_count * of.levels * of.levels;
    const int near_entries = entries <= MV_PAIR_SHARED_BINS ? entries : 0;
    for (int i = THREAD_X; i < near_entries; i += 256)
        near[i] = 0;
    BARRIER();
    for (i64 at = ITEM; at < (i64)of.nx * of.ny * of.nz; at += GROUPS_X * 256) {
        const u32 row = (u32)at / of.nx, z = row / of.ny;
        UNROLL
        for (int neighbour = 0; neighbour < 13; neighbour++) {
            const int bin =
                mv_pair_bin(levels, regions, of, (u32)at - row * of.nx, row - z * of.ny, z, neighbour);
            if (bin >= 0 && near_entries)
                atomic_add(near + bin, 1);
            else if (bin >= 0)
                atomic_add(table + bin, 1);
        }
    }
    BARRIER();
    for (int i = THREAD_X; i < near_entries; i += 256)
        if (near[i])
            atomic_add(table + i, near[i]);
}
