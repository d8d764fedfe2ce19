/* What the search for components is given, for C and for kernels. */
#ifndef MV_OPS_LABEL_SHAPE_H
#define MV_OPS_LABEL_SHAPE_H

#include "device/qualifiers.h"

enum {
    MV_NUMBER_COMPONENTS, /* u32, from 1 in the order of their first voxels */
    MV_KEEP_LARGEST,      /* u8 */
    MV_FILL_HOLES         /* u8; the components are those of the zero voxels */
};

typedef struct mv_run_shape {
    int nx, ny, nz, pitch;
    int goal;
    int reach;    /* the most axes along which neighbours differ: 1, 2 or 3 for 6, 18 or 26 of them */
    int by_slice; /* planes do not touch each other, nor the outside with their faces */
} mv_run_shape;

#endif
