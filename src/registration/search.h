/* Finding where to start: many poses are scored coarsely, and the best are bred for a few rounds. */
#ifndef MV_REGISTRATION_SEARCH_H
#define MV_REGISTRATION_SEARCH_H

#include "registration/information.h"

typedef struct mv_search {
    const mv_samples *own, *other; /* of the sampled image, and of the one that it is laid onto */
    const mivox_geometry *geometry;
    mv_volume values; /* of the other, with NaN where it is hidden */
    double coarseness;
    bool is_flat, scales;
    int effort; /* multiplies the number of poses */
} mv_search;

/* Gives up to `*count` distinct poses about own->centre, the best first. */
mivox_status mv_search_poses(mv_scope *scope, const mv_search *search, mv_affine *poses, int *count);

/* How far apart two poses put the samples, as a root mean square. */
double mv_pose_distance(const mv_affine *a, const mv_affine *b, const mv_samples *samples);

#endif
