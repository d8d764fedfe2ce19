/* The features of a matrix of grey levels and sizes, which runs, zones and dependences share. */
#ifndef MV_MEASURE_SIZES_H
#define MV_MEASURE_SIZES_H

#include "measure/radiomics/region.h"

enum {
    MV_LEVEL_UNEVENNESS,
    MV_LEVEL_UNEVENNESS_NORMALISED,
    MV_LEVEL_VARIANCE,
    MV_SIZE_UNEVENNESS,
    MV_SIZE_UNEVENNESS_NORMALISED,
    MV_SIZE_VARIANCE,
    MV_SIZE_ENTROPY,
    MV_SIZE_PERCENTAGE,
    MV_LOW,
    MV_HIGH,
    MV_SMALL,
    MV_LARGE,
    MV_SMALL_LOW,
    MV_SMALL_HIGH,
    MV_LARGE_LOW,
    MV_LARGE_HIGH,
    MV_SIZE_FEATURES
};

/* Start from {region, a zeroed number for each level from 0}. */
typedef struct mv_size_tally {
    const mv_region *region;
    double *by_level;
    double total, size, of_size, size_sum, sums[MV_SIZE_FEATURES];
} mv_size_tally;

/* Each entry of the matrix once, by rising size. */
void mv_tally_size(mv_size_tally *tally, int level, double size, double count);
/* All of a matrix whose rows are the sizes from 1, and which it empties. */
void mv_tally_sizes(mv_size_tally *tally, u32 *counts, int64_t sizes);
/* Adds each feature, times `weight`, to that of the region in `places`; one whose place is 0 is left out. It
 * leaves the tally as it started. */
void mv_finish_tally(mv_size_tally *tally, const int places[MV_SIZE_FEATURES], double weight);

#endif
