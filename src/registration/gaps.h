/* Images that are padded where the other shows anatomy: a slab on a whole head's grid, or a brain alone. */
#ifndef MV_REGISTRATION_GAPS_H
#define MV_REGISTRATION_GAPS_H

#include "registration/linear.h"

enum { MV_NEITHER = -1 };

/* Of the scaled values: from here on a voxel shows anatomy. */
#define MV_BRIGHT 0.15

/* Gives MV_FIXED or MV_MOVING if that image has such gaps under the linear map, and else MV_NEITHER. */
mivox_status mv_find_padded(const mv_scan scans[2], const mv_affine *map, int *padded);

#endif
