/* How an image is sampled at points, for C and for kernels. */
#ifndef MV_SURFACE_PROBE_H
#define MV_SURFACE_PROBE_H

#include "surface/voxels.h"

typedef struct mv_probe {
    mv_matrix to_voxels;
    int size[3], type, order;
    f32 outside;
} mv_probe;

#endif
