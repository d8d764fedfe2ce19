#include "ops/watershed/minima.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/sorting.h"

static double height_of(u32 key) {
    const u32 bits = key >> 31 ? key ^ 0x80000000U : (0x80000000U - key) | 0x80000000U;
    f32 height;
    memcpy(&height, &bits, sizeof height);
    return height;
}

static u32 find(u32 *sets, u32 at) {
    while (sets[at] != at)
        at = sets[at] = sets[sets[at]];
    return at;
}

static bool is_deeper(const mv_basin *a, const mv_basin *b) {
    return a->floor != b->floor ? a->floor < b->floor : a->floor_voxel < b->floor_voxel;
}

/* The basins that have a pass, from the lowest pass up, in the low halves of `order`. */
static u32 sort_passes(const mv_basin *basins, u32 count, u64 *order, u64 *spare, u32 *by_edge) {
    u32 passes = 0;
    for (u32 i = 0; i < count; i++)
        if (basins[i].pass.edge != MV_NO_PASS)
            order[passes++] = (u64)basins[i].pass.edge << 32 | i;
    mv_sort_keys(order, spare, passes);
    for (u32 i = 0; i < passes; i++) {
        by_edge[i] = (u32)order[i];
        order[i] = (u64)basins[by_edge[i]].pass.height << 32 | i;
    }
    mv_sort_keys(order, spare, passes);
    for (u32 i = 0; i < passes; i++)
        order[i] = by_edge[(u32)order[i]];
    return passes;
}

/* Joins the basins as the water rises, each set under its deepest. The first round marks the minima that are
 * deep when they meet a deeper one, and the second never joins two marked sets. */
static void flood(const mv_basin *basins, u32 count, const u64 *order, u32 passes, double depth, u32 *sets,
                  u32 *marks) {
    for (int round = 0; round < 2; round++) {
        for (u32 i = 0; i < count; i++) {
            sets[i] = i;
            marks[i] = round ? marks[i] : 1;
        }
        for (u32 i = 0; i < passes; i++) {
            const mv_basin *over = &basins[order[i]];
            const u32 a = find(sets, over->joins[0]), b = find(sets, over->joins[1]);
            const u32 kept = (round ? marks[a] : is_deeper(&basins[a], &basins[b])) ? a : b,
                      lost = a ^ b ^ kept;
            if (!round)
                marks[lost] = height_of(over->pass.height) - height_of(basins[lost].floor) > depth;
            if (!round || !marks[lost])
                sets[lost] = kept;
        }
    }
}

mivox_status mv_flood_from_minima(const mv_basin *basins, u32 count, double depth, u32 *numbers) {
    u64 *order = mv_alloc(((size_t)count + 1) * (2 * sizeof(u64) + sizeof(u32)));
    if (!order)
        return MIVOX_ERROR_MEMORY;
    u64 *spare = order + count;
    u32 *sets = (u32 *)(spare + count), marked = 0;
    flood(basins, count, order, sort_passes(basins, count, order, spare, sets), depth, sets, numbers);
    for (u32 i = 0; i < count; i++)
        if (numbers[i])
            order[marked++] = (u64)basins[i].floor_voxel << 32 | i;
    mv_sort_keys(order, spare, marked);
    for (u32 i = 0; i < marked; i++)
        numbers[(u32)order[i]] = i + 1;
    for (u32 i = 0; i < count; i++)
        numbers[i] = numbers[find(sets, i)];
    mv_free(order);
    return MIVOX_OK;
}
