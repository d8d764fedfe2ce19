/* What distance.c tells distance.cl. */
#ifndef MV_OPS_DISTANCE_NEAR_H
#define MV_OPS_DISTANCE_NEAR_H

#define MV_NEAR_REACH 20 /* how far beyond its own places a thread looks, before it gives up */

typedef struct mv_near_gaps {
    float lengths[MV_NEAR_REACH + 8], squares[MV_NEAR_REACH + 8]; /* of 0, 1, 2 and more voxels */
    float hopeless;                                               /* a square far beyond those */
} mv_near_gaps;

#endif
