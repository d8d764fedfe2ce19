/* What watershed.c and its kernels share. */
#ifndef MV_OPS_BASINS_H
#define MV_OPS_BASINS_H

#include "device/qualifiers.h"

/* A set of voxels is the number of a basin; or MV_MARKED and a marker's voxel; or MV_UNFLOODED. */
#define MV_MARKED 0x40000000U
#define MV_UNFLOODED 0x7FFFFFFFU
#define MV_NO_PASS 0xFFFFFFFFU

typedef struct mv_relief {
    int nx, ny, nz;
    int marker_type, mask_type;
} mv_relief;

/* The lowest way out of a set. Of those as high, that with the least `edge` counts. */
typedef struct mv_pass_out {
    u32 height; /* a key, in the order of the relief */
    u32 edge;   /* 3 * its first voxel + its axis */
} mv_pass_out;

DEVICE u32 mv_edge_end(mv_relief relief, u32 edge) {
    return edge / 3 + (edge % 3 == 0 ? 1 : edge % 3 == 1 ? (u32)relief.nx : (u32)relief.nx * (u32)relief.ny);
}

#endif
