/* One region, cut out with an empty voxel all round. */
#ifndef MV_MEASURE_REGION_H
#define MV_MEASURE_REGION_H

#include <math.h>

#include "measure/radiomics/radiomics.h"

enum { MV_DIRECTIONS = 13 };

typedef struct mv_region {
    mv_scope *scratch; /* on the CPU */
    int64_t size[3];
    const double *spacing;
    u16 *grid;   /* 1 inside, and later the grey level from 1 */
    u32 *places; /* in the grid, of its voxels in order */
    int64_t count;
    int levels;                   /* the highest */
    int64_t steps[MV_DIRECTIONS]; /* to the neighbours that come later */
    double *features;
} mv_region;

/* Zeroed. NULL after a failure, which sticks in the scratch scope. */
static inline void *mv_region_alloc(const mv_region *region, int64_t count, size_t size) {
    return mv_scope_zeros(region->scratch, (size_t)count * size + 1).host;
}

/* A share's part of an entropy in bits. */
static inline double mv_surprise(double share) {
    return share > 0 ? -share * log2(share) : 0;
}

/* For each case of marching cubes, how many cubes have it, and the sum of their indices. */
typedef struct mv_cube_census {
    double counts[256], places[256][3];
} mv_cube_census;

void mv_mesh_features(const mv_region *region, const mv_cube_census *census);

/* Each sets its class of features. */
mivox_status mv_shape_features(const mv_region *region);
/* It also turns the grid into grey levels. */
mivox_status mv_first_order_features(mv_region *region, const double *values, double bin_width, int levels);
mivox_status mv_cooccurrence_features(const mv_region *region);
mivox_status mv_run_features(const mv_region *region);
/* Both the dependences and the grey-tone differences. */
mivox_status mv_neighbourhood_features(const mv_region *region);
/* It empties the grid. */
mivox_status mv_zone_features(const mv_region *region);

#endif
