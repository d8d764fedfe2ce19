/* Following a chain of transforms, for the voxels of a grid or for points. */
#ifndef MV_OPS_CHAIN_H
#define MV_OPS_CHAIN_H

#include "core/transform.h"
#include "engine/volume.h"
#include "ops/resample/vector_grid.h"

static inline mv_map mv_map_of(mv_affine affine) {
    mv_map map;
    for (int i = 0; i < 12; i++)
        map.m[i / 4][i % 4] = (f32)affine.m[i / 4][i % 4];
    return map;
}

/* The grid of a link's vectors. A bare array lies wherever a partner of its size does. */
mivox_geometry mv_link_grid(const mv_link *link, const mivox_geometry *partner);
/* The product of the matrices among the links from `first` up to `end`. */
mv_affine mv_matrices_of(const mivox_transform *transform, int first, int end);

/* Fills `field` so that the chain, which must have a warp, takes the point p of each voxel to `linear`(p)
 * plus its vector. Its floats are the more exact, the nearer `linear` is to the chain. */
void mv_follow_chain(mv_scope *scope, const mivox_transform *transform, const mivox_geometry *grid,
                     const mv_affine *linear, int components, mv_array field);

#endif
