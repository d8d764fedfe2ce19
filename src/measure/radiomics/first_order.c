#include "core/sorting.h"
#include "measure/radiomics/region.h"

static double percentile(const u64 *sorted, int64_t count, double share) {
    const double place = share * (double)(count - 1);
    const int64_t below = (int64_t)place;
    const double low = mv_number_of_key(sorted[below]);
    return low + (mv_number_of_key(sorted[mv_min(below + 1, count - 1)]) - low) * (place - (double)below);
}

/* Of the values from `low` to `high`: their mean, and the mean distance from it. */
static double mean_deviation(const double *values, int64_t count, double low, double high, double *mean) {
    double sum = 0, kept = 0, gaps = 0;
    for (int64_t i = 0; i < count; i++) {
        const bool is_within = (values[i] >= low) & (values[i] <= high);
        sum += is_within ? values[i] : 0;
        kept += is_within;
    }
    *mean = sum / kept;
    for (int64_t i = 0; i < count; i++)
        gaps += (values[i] >= low) & (values[i] <= high) ? fabs(values[i] - *mean) : 0;
    return gaps / kept;
}

/* Bins of a width lie at its multiples. The edges decide, as NumPy rounds them. */
static mivox_status find_levels(mv_region *region, const double *values, double width, int levels) {
    double *f = region->features;
    const double least = f[MV_firstorder_Minimum], range = f[MV_firstorder_Range], rest = fmod(least, width);
    const double start = !levels ? least - (rest < 0 ? rest + width : rest) : range > 0 ? least : least - 0.5;
    width = levels ? (range > 0 ? range : 1) / levels : width;
    const double span = floor((f[MV_firstorder_Maximum] - start) / width) + 1;
    if (!levels && !(span < MV_MOST_GREY_LEVELS))
        return mv_fail(MIVOX_ERROR_DATA,
                       "its values span %.0f bins, and the limit is %d: give a larger bin-width, or levels",
                       span, MV_MOST_GREY_LEVELS - 1);
    u32 *counts = mv_region_alloc(region, MV_MOST_GREY_LEVELS + 1, sizeof *counts);
    MV_TRY(mv_scope_status(region->scratch));
    const double per_width = 1 / width;
    for (int64_t i = 0; i < region->count; i++) {
        int level = (int)fmin((values[i] - start) * per_width, MV_MOST_GREY_LEVELS);
        level += (values[i] >= start + (level + 1) * width) - (values[i] < start + level * width);
        level = (int)mv_clamp(level + 1, 1, levels ? levels : MV_MOST_GREY_LEVELS);
        counts[region->grid[region->places[i]] = (u16)level]++;
        region->levels = level > region->levels ? level : region->levels;
    }
    f[MV_firstorder_Entropy] = f[MV_firstorder_Uniformity] = 0;
    for (int level = 1; level <= region->levels; level++) {
        const double share = counts[level] / (double)region->count;
        f[MV_firstorder_Entropy] += mv_surprise(share);
        f[MV_firstorder_Uniformity] += share * share;
    }
    return MIVOX_OK;
}

mivox_status mv_first_order_features(mv_region *region, const double *values, double bin_width, int levels) {
    const int64_t count = region->count;
    double *f = region->features, mean, moments[3] = {0}, energy = 0;
    u64 *sorted = mv_scope_alloc(region->scratch, 2 * (size_t)count * sizeof *sorted).host;
    MV_TRY(mv_scope_status(region->scratch));
    for (int64_t i = 0; i < count; i++)
        sorted[i] = mv_key_of_number(values[i]);
    mv_sort_keys(sorted, sorted + count, count);
    f[MV_firstorder_Minimum] = percentile(sorted, count, 0);
    f[MV_firstorder_10Percentile] = percentile(sorted, count, 0.1);
    f[MV_firstorder_Median] = percentile(sorted, count, 0.5);
    f[MV_firstorder_90Percentile] = percentile(sorted, count, 0.9);
    f[MV_firstorder_Maximum] = percentile(sorted, count, 1);
    f[MV_firstorder_InterquartileRange] = percentile(sorted, count, 0.75) - percentile(sorted, count, 0.25);
    f[MV_firstorder_Range] = f[MV_firstorder_Maximum] - f[MV_firstorder_Minimum];
    f[MV_firstorder_RobustMeanAbsoluteDeviation] =
        mean_deviation(values, count, f[MV_firstorder_10Percentile], f[MV_firstorder_90Percentile], &mean);
    f[MV_firstorder_MeanAbsoluteDeviation] = mean_deviation(values, count, -INFINITY, INFINITY, &mean);
    f[MV_firstorder_Mean] = mean = f[MV_firstorder_Range] > 0 ? mean : values[0];
    for (int64_t i = 0; i < count; i++) {
        const double gap = values[i] - mean;
        moments[0] += gap * gap;
        moments[1] += gap * gap * gap;
        moments[2] += gap * gap * gap * gap;
        energy += values[i] * values[i];
    }
    const double variance = f[MV_firstorder_Variance] = moments[0] / (double)count;
    f[MV_firstorder_Skewness] = variance > 0 ? moments[1] / (double)count / pow(variance, 1.5) : 0;
    f[MV_firstorder_Kurtosis] = variance > 0 ? moments[2] / (double)count / (variance * variance) : 0;
    f[MV_firstorder_Energy] = energy;
    f[MV_firstorder_TotalEnergy] = energy * region->spacing[0] * region->spacing[1] * region->spacing[2];
    f[MV_firstorder_RootMeanSquared] = sqrt(energy / (double)count);
    return find_levels(region, values, bin_width, levels);
}
