/* The way through the airway to a target. */
#ifndef MV_TRACK_GUIDE_H
#define MV_TRACK_GUIDE_H

#include "apps/track/airway/airway.h"

typedef struct mv_guide {
    const mivox_airway *airway;
    mv_point target;
    int goal;   /* the node nearest to it */
    int *ahead; /* for each node on the route, the next; else -1. Free it with free(), which frees `route` too
                 */
    mv_point *route;
    int length;
} mv_guide;

/* `target` is "X,Y,Z". */
mivox_status mv_guide_create(const mivox_airway *airway, const char *target, bool is_ras, mv_guide *guide);
/* Sets the estimate's way left and next turn, for a tip at this node. */
void mv_guide_from(const mv_guide *guide, const mv_airway_node *node, mivox_estimate *estimate);
mivox_status mv_guide_write(const mv_guide *guide, const char *path);

#endif
