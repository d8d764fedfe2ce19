/* Deformable registration: greedy steps up the local correlation, from coarse to fine. */
#ifndef MV_REGISTRATION_DEFORMABLE_H
#define MV_REGISTRATION_DEFORMABLE_H

#include "registration/linear.h"

/* A displacement in voxels along each axis of a grid. */
typedef struct mv_field {
    mv_volume along[3];
} mv_field;

#define MV_FIELD(field) MV_VOXELS((field).along[0]), MV_VOXELS((field).along[1]), MV_VOXELS((field).along[2])

static inline mv_field mv_new_field(mv_scope *scope, const mivox_geometry *geometry) {
    return (mv_field){
        {mv_new_floats(scope, geometry), mv_new_floats(scope, geometry), mv_new_floats(scope, geometry)}};
}

static inline mv_grid mv_grid_over(const mivox_geometry *geometry) {
    return mv_grid_3d(geometry->size[0], geometry->size[1], geometry->size[2]);
}

/* Fills `field`, on the fixed grid, so that voxel x matches the moving image at linear(x + field(x)). */
mivox_status mv_fit_deformable(mv_scope *scope, const mv_level natives[2], const mv_linear_fit *linear,
                               double smoothness, const mv_field *field);

#endif
