/* Exact order statistics of a volume's finite voxels, the same on every device. */
#ifndef MV_OPS_QUANTILES_H
#define MV_OPS_QUANTILES_H

#include "ops/common/statistics/tally.h"

/* The values are NaN if the count is 0. */
typedef struct mv_quantiles {
    int64_t count;
    double at[2];            /* interpolated between ranks, as NumPy does */
    double ranked[MV_RANKS]; /* the values that they lie between */
} mv_quantiles;

/* Two quantiles, given as shares from 0 to 1, of each region. With `and_range`, the first is not wanted,
 * and ranked[0] and ranked[1] are the least and the greatest value. */
mivox_status mv_find_quantiles(const mv_population *population, double first, double second, bool and_range,
                               mv_quantiles *regions);

#endif
