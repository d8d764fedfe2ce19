#ifndef MV_MEASURE_MEASURE_H
#define MV_MEASURE_MEASURE_H

#include "core/text.h"
#include "engine/job.h"
#include "measure/sums.h"
#include "ops/common/statistics/quantiles.h"

enum { MV_CONTRAST, MV_HOMOGENEITY, MV_ENERGY, MV_CORRELATION, MV_ENTROPY, MV_FEATURE_COUNT };

/* A label image with its labels numbered from 1 in rising order. */
typedef struct mv_regions {
    mivox_image *numbers; /* u32; 0 where the label is 0 */
    int64_t *labels, count;
} mv_regions;

mivox_status mv_regions_create(const mivox_context *context, mivox_image *labels, int64_t volume,
                               mv_regions *regions);
void mv_regions_destroy(mv_regions *regions);

/* The features of each region, from each voxel's grey level. They are NaN for a region with no pair. */
mivox_status mv_texture(mv_scope *scope, const mv_population *population, mv_array levels, int level_count,
                        double (*features)[MV_FEATURE_COUNT]);

mivox_status mv_check_measure_options(const mivox_options *options);

/* Each appends a comma and its cell. NaN is an empty one, and an input that is not given has none. */
void mv_number_cell(mv_text *csv, double number);
void mv_input_cell(mv_text *csv, const mv_value *input);
/* NaN if the geometry does not tell. */
double mv_voxel_ml(const mivox_geometry *geometry);

#endif
