#include "measure/radiomics/sizes.h"

void mv_tally_size(mv_size_tally *tally, int level, double size, double count) {
    const double high = (double)level * level, large = size * size;
    double *sums = tally->sums;
    if (size != tally->size) {
        sums[MV_SIZE_UNEVENNESS] += tally->of_size * tally->of_size;
        tally->of_size = 0;
        tally->size = size;
    }
    tally->of_size += count;
    tally->total += count;
    tally->size_sum += count * size;
    tally->by_level[level] += count;
    sums[MV_SIZE_ENTROPY] += mv_surprise(count);
    sums[MV_LOW] += count / high;
    sums[MV_HIGH] += count * high;
    sums[MV_SMALL] += count / large;
    sums[MV_LARGE] += count * large;
    sums[MV_SMALL_LOW] += count / large / high;
    sums[MV_SMALL_HIGH] += count / large * high;
    sums[MV_LARGE_LOW] += count * large / high;
    sums[MV_LARGE_HIGH] += count * large * high;
}

void mv_tally_sizes(mv_size_tally *tally, u32 *counts, int64_t sizes) {
    for (int64_t size = 1; size <= sizes; size++)
        for (int level = 0; level <= tally->region->levels; level++, *counts++ = 0)
            if (*counts)
                mv_tally_size(tally, level, (double)size, *counts);
}

void mv_finish_tally(mv_size_tally *tally, const int places[MV_SIZE_FEATURES], double weight) {
    const mv_region *region = tally->region;
    const double total = tally->total, mean_size = tally->size_sum / total;
    double *sums = tally->sums, mean = 0;
    sums[MV_SIZE_UNEVENNESS] += tally->of_size * tally->of_size;
    for (int level = 1; level <= region->levels; level++)
        mean += level * tally->by_level[level] / total;
    for (int level = 1; level <= region->levels; tally->by_level[level++] = 0) {
        sums[MV_LEVEL_UNEVENNESS] += tally->by_level[level] * tally->by_level[level];
        sums[MV_LEVEL_VARIANCE] += tally->by_level[level] * (level - mean) * (level - mean);
    }
    for (int i = 0; i < MV_SIZE_FEATURES; i++)
        sums[i] /= total;
    sums[MV_LEVEL_UNEVENNESS_NORMALISED] = sums[MV_LEVEL_UNEVENNESS] / total;
    sums[MV_SIZE_UNEVENNESS_NORMALISED] = sums[MV_SIZE_UNEVENNESS] / total;
    sums[MV_SIZE_VARIANCE] = fmax(sums[MV_LARGE] - mean_size * mean_size, 0);
    sums[MV_SIZE_ENTROPY] = fmax(sums[MV_SIZE_ENTROPY] + log2(total), 0);
    sums[MV_SIZE_PERCENTAGE] = total / (double)region->count;
    for (int i = 0; i < MV_SIZE_FEATURES; i++) {
        double *feature = &region->features[places[i]];
        if (places[i])
            *feature = (isnan(*feature) ? 0 : *feature) + weight * sums[i];
    }
    *tally = (mv_size_tally){.region = region, .by_level = tally->by_level};
}
