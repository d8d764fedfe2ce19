/* What the host and the kernels of mutual information agree on. */
#ifndef MV_REGISTRATION_INFORMATION_SHAPE_H
#define MV_REGISTRATION_INFORMATION_SHAPE_H

#include "registration/grid.h"

#define MV_BINS 32
#define MV_COLUMNS (MV_BINS + 3) /* of the joint histogram: a cubic window reaches beyond the last bin */
#define MV_CELLS (MV_BINS * MV_COLUMNS)
#define MV_CHUNK 1024 /* samples in a group */
#define MV_SAMPLE_WEIGHT                                                                                     \
    4096 /* what a sample adds to the histogram, whose integers sum alike in any order                       \
          */

/* The search scores so many samples, in so many bins, and one more for what is hidden. */
#define MV_SEARCH_SAMPLES 1024
#define MV_SEARCH_BINS 8

/* A place in the sampled image, with its value and its slope there. */
typedef struct mv_sample_point {
    f32 place[3], value, slope[3];
} mv_sample_point;

typedef struct mv_bin_edges {
    f32 at[MV_SEARCH_BINS - 1];
} mv_bin_edges;

#endif
