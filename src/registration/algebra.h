/* What the parts of registration share on the host. */
#ifndef MV_REGISTRATION_ALGEBRA_H
#define MV_REGISTRATION_ALGEBRA_H

#include "io/voxels/axes.h"
#include "ops/resample/chain.h"
#include "registration/grid.h"

static inline mv_size mv_size_of(const mivox_geometry *geometry) {
    return (mv_size){(int)geometry->size[0], (int)geometry->size[1], (int)geometry->size[2]};
}

#endif
