/* Where a bias field is sampled, for C and for kernels. */
#ifndef MV_OPS_LATTICE_H
#define MV_OPS_LATTICE_H

#include "device/qualifiers.h"

#define MV_COSINES 8 /* along each axis */

/* Along each axis, `count` points spread over `length` voxels from `first`. */
typedef struct mv_lattice {
    int first[3], length[3], count[3];
} mv_lattice;

DEVICE int mv_lattice_voxel(const mv_lattice *lattice, int axis, int index) {
    return lattice->first[axis] +
           (int)((i64)(2 * index + 1) * lattice->length[axis] / (2 * lattice->count[axis]));
}

#endif
