/* Rows of labels as runs of equal voxels, for C and for kernels. A word has a bit for each of 32 voxels at
 * which a run starts, and each row starts a new word. */
#ifndef MV_OPS_PART_SHAPE_H
#define MV_OPS_PART_SHAPE_H

#include "device/qualifiers.h"

typedef struct mv_part_shape {
    int nx, ny, nz, pitch;
    u32 words;
    int reach;     /* the most axes along which neighbours differ */
    int flat_axis; /* along which nothing touches, not even the outside; or -1 */
    int with_zero; /* the background has parts too */
} mv_part_shape;

#define MV_OUTSIDE 0xFFFFFFFFU

#endif
