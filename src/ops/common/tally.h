/* Histograms and exact order statistics of a volume's finite voxels, the same on every device. */
#ifndef MV_OPS_TALLY_H
#define MV_OPS_TALLY_H

#include "engine/op.h"
#include "ops/common/tally_bins.h"

typedef struct mv_population {
    const mivox_context *context;
    mv_device *device; /* NULL on the CPU. A device takes up to 2^31 voxels */
    mv_volume values;
    const mv_volume *regions; /* u32: a voxel's region from 1, or 0 for none. NULL for one region of all */
    int64_t region_count;
} mv_population;

static inline mv_population mv_population_of(const mv_task *task) {
    return (mv_population){task->context, task->device, task->in, NULL, 1};
}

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

/* Counts the voxels of a single region, all at least `low`, in bins that are 1 / `scale` wide. */
mivox_status mv_histogram(const mv_population *population, double low, double scale, int bins, u64 *counts);

/* Adds to `table` what the voxels from `first` up to `end` contribute. */
typedef void (*mv_tally_fn)(const void *shared, int64_t first, int64_t end, u64 *table);
/* Sets `table` to the sum over `count` voxels. */
mivox_status mv_tally(const mivox_context *context, int64_t count, mv_tally_fn add, const void *shared,
                      int64_t entries, u64 *table);
/* Fetches a table of 32-bit counts. */
mivox_status mv_download_counts(mv_device *device, mv_mem *counts, int64_t entries, u64 *table);

#endif
