/* The run lengths along each direction, whose features are averaged. */
#include "measure/radiomics/sizes.h"

static const int places[MV_SIZE_FEATURES] = {MV_glrlm_GrayLevelNonUniformity,
                                             MV_glrlm_GrayLevelNonUniformityNormalized,
                                             MV_glrlm_GrayLevelVariance,
                                             MV_glrlm_RunLengthNonUniformity,
                                             MV_glrlm_RunLengthNonUniformityNormalized,
                                             MV_glrlm_RunVariance,
                                             MV_glrlm_RunEntropy,
                                             MV_glrlm_RunPercentage,
                                             MV_glrlm_LowGrayLevelRunEmphasis,
                                             MV_glrlm_HighGrayLevelRunEmphasis,
                                             MV_glrlm_ShortRunEmphasis,
                                             MV_glrlm_LongRunEmphasis,
                                             MV_glrlm_ShortRunLowGrayLevelEmphasis,
                                             MV_glrlm_ShortRunHighGrayLevelEmphasis,
                                             MV_glrlm_LongRunLowGrayLevelEmphasis,
                                             MV_glrlm_LongRunHighGrayLevelEmphasis};

/* PyRadiomics leaves out a direction in which no line meets two voxels, as across a single slice. */
static bool has_two_in_line(const mv_region *region, int direction) {
    const int64_t *size = region->size, step = region->steps[direction];
    const int along[3] = {(14 + direction) % 3 - 1, (14 + direction) / 3 % 3 - 1, (14 + direction) / 9 - 1};
    for (int64_t i = 0; i < region->count; i++) {
        const int64_t place = region->places[i],
                      at[3] = {place % size[0], place / size[0] % size[1], place / size[0] / size[1]};
        int64_t room = INT32_MAX;
        for (int axis = 0; axis < 3; axis++)
            room = along[axis] ? mv_min(room, along[axis] > 0 ? size[axis] - 1 - at[axis] : at[axis]) : room;
        for (int64_t k = 1; k < room; k++)
            if (region->grid[place + k * step])
                return true;
    }
    return false;
}

mivox_status mv_run_features(const mv_region *region) {
    const int64_t *size = region->size, side = region->levels + 1;
    u32 *counts =
        mv_region_alloc(region, side * (mv_max(size[0], mv_max(size[1], size[2])) + 1), sizeof *counts);
    u32 *lengths =
        mv_region_alloc(region, size[0] * size[1] * size[2], sizeof *lengths); /* of a run up to each voxel */
    mv_size_tally tally = {region, .by_level = mv_region_alloc(region, side, sizeof(double))};
    MV_TRY(mv_scope_status(region->scratch));
    bool counts_in[MV_DIRECTIONS];
    int directions = 0;
    for (int direction = 0; direction < MV_DIRECTIONS; direction++)
        directions += counts_in[direction] = has_two_in_line(region, direction);
    for (int direction = 0; direction < MV_DIRECTIONS; direction++) {
        const int64_t step = region->steps[direction];
        u32 longest = 0;
        if (!counts_in[direction])
            continue;
        for (int64_t i = 0; i < region->count; i++) {
            const int64_t place = region->places[i];
            const u16 level = region->grid[place];
            const u32 before = lengths[place - step] & -(u32)(region->grid[place - step] == level);
            lengths[place] = before + 1;
            longest = before < longest ? longest : before + 1;
            counts[before * side + level] += region->grid[place + step] != level;
        }
        mv_tally_sizes(&tally, counts, longest);
        mv_finish_tally(&tally, places, 1.0 / directions);
    }
    return MIVOX_OK;
}
