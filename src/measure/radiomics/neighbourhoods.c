/* What each voxel's 26 neighbours give: how many share its level, and how far their mean lies from it. */
#include "measure/radiomics/sizes.h"

enum { BLOCK = 64 };

static const int places[MV_SIZE_FEATURES] = {MV_gldm_GrayLevelNonUniformity,
                                             0,
                                             MV_gldm_GrayLevelVariance,
                                             MV_gldm_DependenceNonUniformity,
                                             MV_gldm_DependenceNonUniformityNormalized,
                                             MV_gldm_DependenceVariance,
                                             MV_gldm_DependenceEntropy,
                                             0,
                                             MV_gldm_LowGrayLevelEmphasis,
                                             MV_gldm_HighGrayLevelEmphasis,
                                             MV_gldm_SmallDependenceEmphasis,
                                             MV_gldm_LargeDependenceEmphasis,
                                             MV_gldm_SmallDependenceLowGrayLevelEmphasis,
                                             MV_gldm_SmallDependenceHighGrayLevelEmphasis,
                                             MV_gldm_LargeDependenceLowGrayLevelEmphasis,
                                             MV_gldm_LargeDependenceHighGrayLevelEmphasis};

/* For voxels that follow each other in a row. The sum of 13 levels fits 16 bits. */
static void visit(const mv_region *region, const u16 *own, int length, u32 *dependences, double *voxels,
                  double *gaps) {
    u16 alike[BLOCK] = {0}, present[BLOCK] = {0}, after[BLOCK] = {0}, before[BLOCK] = {0};
    for (int direction = 0; direction < MV_DIRECTIONS; direction++) {
        const u16 *a = own + region->steps[direction], *b = own - region->steps[direction];
        for (int i = 0; i < length; i++) {
            alike[i] += (a[i] == own[i]) + (b[i] == own[i]);
            present[i] += (a[i] != 0) + (b[i] != 0);
            after[i] += a[i];
            before[i] += b[i];
        }
    }
    for (int i = 0; i < length; i++) {
        dependences[alike[i] * (region->levels + 1) + own[i]]++;
        voxels[own[i]]++;
        gaps[own[i]] += present[i] ? fabs(own[i] - (double)(after[i] + before[i]) / present[i]) : 0;
    }
}

static void find_differences(const mv_region *region, const double *voxels, const double *gaps) {
    const double total = (double)region->count;
    double *f = region->features, all_gaps = 0, weighted = 0, present = 0, contrast = 0, change = 0,
           complexity = 0, strength = 0;
    for (int i = 1; i <= region->levels; i++) {
        const double p = voxels[i] / total;
        all_gaps += gaps[i];
        weighted += p * gaps[i];
        present += p > 0;
        for (int j = 1; j < i && p > 0; j++) {
            const double q = voxels[j] / total, apart = i - j;
            if (q == 0)
                continue;
            contrast += 2 * p * q * apart * apart;
            change += 2 * fabs(i * p - j * q);
            complexity += 2 * apart * (p * gaps[i] + q * gaps[j]) / (p + q);
            strength += 2 * (p + q) * apart * apart;
        }
    }
    f[MV_ngtdm_Coarseness] = weighted > 0 ? 1 / weighted : 1e6;
    f[MV_ngtdm_Contrast] = present > 1 ? contrast * all_gaps / total / (present * (present - 1)) : 0;
    f[MV_ngtdm_Busyness] = change > 0 ? weighted / change : 0;
    f[MV_ngtdm_Complexity] = complexity / total;
    f[MV_ngtdm_Strength] = all_gaps > 0 ? strength / all_gaps : 0;
}

mivox_status mv_neighbourhood_features(const mv_region *region) {
    const int64_t side = region->levels + 1, sizes = 2 * MV_DIRECTIONS + 1;
    u32 *dependences = mv_region_alloc(region, sizes * side, sizeof *dependences);
    double *voxels = mv_region_alloc(region, side, sizeof *voxels),
           *gaps = mv_region_alloc(region, side, sizeof *gaps);
    mv_size_tally tally = {region, .by_level = mv_region_alloc(region, side, sizeof(double))};
    MV_TRY(mv_scope_status(region->scratch));
    for (int64_t first = 0, end; first < region->count; first = end) {
        for (end = first + 1; end < mv_min(region->count, first + BLOCK) &&
                              region->places[end] == region->places[end - 1] + 1;)
            end++;
        visit(region, region->grid + region->places[first], (int)(end - first), dependences, voxels, gaps);
    }
    mv_tally_sizes(&tally, dependences, sizes);
    mv_finish_tally(&tally, places, 1);
    find_differences(region, voxels, gaps);
    return MIVOX_OK;
}
