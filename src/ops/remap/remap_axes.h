/* How output voxels find their input voxels, for C and for kernels. */
#ifndef MV_OPS_REMAP_AXES_H
#define MV_OPS_REMAP_AXES_H

#include "ops/common/border_index.h"

/* One axis of the output, and the input axis that it follows. */
typedef struct mv_remap_axis {
    i64 out_stride, in_stride;
    int out_size, in_size;
    int start, step;
} mv_remap_axis;

/* The share of this axis in a voxel's input offset, or -1 for the constant. */
DEVICE i64 mv_remap_offset(mv_remap_axis axis, int index, int rule) {
    const int source = mv_border_index(axis.start + index * axis.step, axis.in_size, rule);
    return source < 0 ? -1 : source * axis.in_stride;
}

#endif
