/* The zones: sets of one grey level that are connected, with 26 neighbours. */
#include "core/sorting.h"
#include "measure/radiomics/sizes.h"

static const int places[MV_SIZE_FEATURES] = {MV_glszm_GrayLevelNonUniformity,
                                             MV_glszm_GrayLevelNonUniformityNormalized,
                                             MV_glszm_GrayLevelVariance,
                                             MV_glszm_SizeZoneNonUniformity,
                                             MV_glszm_SizeZoneNonUniformityNormalized,
                                             MV_glszm_ZoneVariance,
                                             MV_glszm_ZoneEntropy,
                                             MV_glszm_ZonePercentage,
                                             MV_glszm_LowGrayLevelZoneEmphasis,
                                             MV_glszm_HighGrayLevelZoneEmphasis,
                                             MV_glszm_SmallAreaEmphasis,
                                             MV_glszm_LargeAreaEmphasis,
                                             MV_glszm_SmallAreaLowGrayLevelEmphasis,
                                             MV_glszm_SmallAreaHighGrayLevelEmphasis,
                                             MV_glszm_LargeAreaLowGrayLevelEmphasis,
                                             MV_glszm_LargeAreaHighGrayLevelEmphasis};

/* Takes a zone out of the grid, and gives its size. */
static u64 take_zone(const mv_region *region, u32 seed, u32 *queue) {
    u16 *grid = region->grid;
    const u16 level = grid[seed];
    u64 count = 1;
    queue[0] = seed;
    grid[seed] = 0;
    for (u64 next = 0; next < count; next++) {
        u16 *at = grid + queue[next];
        u32 alike = 0;
        for (int i = 0; i < MV_DIRECTIONS; i++)
            alike |= (u32)((at[region->steps[i]] == level) | (at[-region->steps[i]] == level) << 1) << 2 * i;
        for (; alike; alike &= alike - 1) {
            const int which = __builtin_ctz(alike);
            u16 *near = at + (which % 2 ? -1 : 1) * region->steps[which / 2];
            *near = 0;
            queue[count++] = (u32)(near - grid);
        }
    }
    return count;
}

mivox_status mv_zone_features(const mv_region *region) {
    u64 *zones = mv_scope_alloc(region->scratch, 2 * (size_t)region->count * sizeof *zones).host;
    mv_size_tally tally = {region, .by_level = mv_region_alloc(region, region->levels + 1, sizeof(double))};
    MV_TRY(mv_scope_status(region->scratch));
    u64 *spare = zones + region->count;
    int64_t count = 0;
    for (int64_t i = 0; i < region->count; i++) {
        const u16 level = region->grid[region->places[i]];
        if (level)
            zones[count++] = take_zone(region, region->places[i], (u32 *)spare) << 16 | level;
    }
    mv_sort_keys(zones, spare, count);
    for (int64_t first = 0, end = 0; first < count; first = end) {
        while (end < count && zones[end] == zones[first])
            end++;
        mv_tally_size(&tally, (u16)zones[first], (double)(zones[first] >> 16), (double)(end - first));
    }
    mv_finish_tally(&tally, places, 1);
    return MIVOX_OK;
}
