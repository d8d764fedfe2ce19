/* Histograms of a volume's finite voxels, the same on every device. */
#ifndef MV_OPS_TALLY_H
#define MV_OPS_TALLY_H

#include "engine/op.h"
#include "ops/common/statistics/tally_bins.h"

typedef struct mv_population {
    mv_scope *scope; /* a device takes up to 2^31 voxels */
    mv_volume values;
    const mv_volume *regions; /* u32: a voxel's region from 1, or 0 for none. NULL for one region of all */
    int64_t region_count;
} mv_population;

static inline mv_population mv_population_of(const mv_task *task) {
    return (mv_population){task->scope, task->in, NULL, 1};
}

/* Counts each region's keys by the digit of `bits` bits above `shift`, in a table for each of its MV_RANKS
 * prefixes: see mv_digit_bin. */
mivox_status mv_count_digits(const mv_population *population, const u64 *prefixes, int shift, int bits,
                             u64 *table);

/* Counts the voxels of a single region, all at least `low`, in bins that are 1 / `scale` wide. */
mivox_status mv_histogram(const mv_population *population, double low, double scale, int bins, u64 *counts);

/* Adds to `table` what the voxels from `first` up to `end` contribute. */
typedef void (*mv_tally_fn)(const void *shared, int64_t first, int64_t end, u64 *table);
/* Sets `table` to the sum over `count` voxels. */
mivox_status mv_tally(const mivox_context *context, int64_t count, mv_tally_fn add, const void *shared,
                      int64_t entries, u64 *table);
/* Fetches a table of 32-bit counts. */
mivox_status mv_download_counts(mv_scope *scope, mv_mem *counts, int64_t entries, u64 *table);

#endif
