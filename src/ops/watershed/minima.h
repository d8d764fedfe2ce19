/* The watershed from the deep minima, on the tree of basins and passes. */
#ifndef MV_OPS_MINIMA_H
#define MV_OPS_MINIMA_H

#include "core/error.h"
#include "ops/watershed/basins.h"

typedef struct mv_basin {
    u32 floor, floor_voxel; /* a key, and where it lies */
    mv_pass_out pass;       /* one of the tree's; its edge is MV_NO_PASS for none */
    u32 joins[2];           /* the basins on its two sides */
} mv_basin;

/* Numbers the minima that lie more than `depth` below their way to a lower one, from 1 in the order of their
 * voxels, and gives each basin the number that floods it. */
mivox_status mv_flood_from_minima(const mv_basin *basins, u32 count, double depth, u32 *numbers);

#endif
